"""Rows of `Simulator.get_state` as version 1 stored them, in today's layout."""

import numpy as np

from .simulator import Simulator

# Version 1 knew one contact model and one integrator.
VERSION_1_PHYSICS = {"contact_model": "rigid", "integrator": "momentum"}
_POINTS = {"sphere": 1, "capsule": 2, "box": 8}


def state_from_version_1(simulator: Simulator, rows: np.ndarray) -> np.ndarray:
    """For the default solver. Version 1 had fewer slots and no scales of gains, and numbered contacts by point."""
    layouts, geoms = simulator.batch.layouts, [geom for body in simulator.rig.bodies for geom in body.geoms]
    columns = layouts.state.columns
    points = [_POINTS[geoms[index].kind] for index in simulator.batch.tables["grounded"]["first"]]
    keys = np.array([0] + [1 + geom + len(points) * own for geom, count in enumerate(points) for own in range(count)])
    widths = {name: own.stop - own.start for name, own in columns.items()}
    old = {name: widths[name] for name in ("qpos", "qvel", "activation", "actuator_force")}
    old |= {"remainder": 3, "dropped": 1, "diverged": 1, "limit_impulses": min(widths["limit_impulses"], 4 * 96)}
    old |= {"self_impulses": min(widths["self_impulses"], 4 * 48), "ground_impulses": 4 * min(sum(points), 48)}
    *parts, parameters = np.split(rows, np.cumsum(list(old.values())), axis=1)
    if rows.shape[1] - sum(old.values()) not in (0, layouts.parameters.columns["stiffness"].start):
        raise ValueError(f"The state has {rows.shape[1]} numbers for each world, which does not fit this rig.")
    state = np.zeros((len(rows), layouts.state.size), rows.dtype)
    for name, values in zip(old, parts, strict=True):
        state[:, columns[name]][:, : values.shape[1]] = values
    ground_keys = state[:, columns["ground_impulses"]][:, ::4]
    ground_keys[:] = keys.take(ground_keys.astype(int), mode="clip")
    gains = np.ones((len(rows), 2 * simulator.rig.nu if parameters.shape[1] else 0), rows.dtype)
    return np.hstack([state, parameters, gains])
