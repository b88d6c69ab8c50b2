"""The page, with all that it runs: the solver, the robot's tables and shapes, and the policy's controller."""

import base64
import gzip
import json
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ...envs.adapters.steering import Steering
from ...envs.core.config import EnvConfig
from ...envs.core.resets import TERRAIN_ROUNDS
from ...native import Simulator
from ...native.util.extras import import_extra
from ...native.wasm import pack_model, pack_module
from ...view.web.page import render_page
from ..runs.export.controller import write_controller
from ..runs.policy import Policy
from .program import pack_program
from .shapes import pack_shapes

SENSED = {"angular_velocity", "gravity", "command", "joint_positions", "joint_velocities", "state"}  # by robot.js


def robot_page(policy: Policy, title: str, **options: Any) -> str:
    """`options` are the task's, as for `Policy.make_envs`. The robot is the nominal one, with nothing randomised."""
    if options.get("engine", "surefoot") != "surefoot":
        raise ValueError(f"engine is {options['engine']!r}, but a page has only Surefoot's solver. Leave it out.")
    with closing(policy.make_envs(1, 1, **options)) as envs:
        envs.reset(seed=0)
        if (ranges := Steering(envs).ranges) is None:
            raise ValueError(
                f"A page steers a policy by velocity commands, but this one, of {policy.env_id}, has learned none. "
                "Train one with `surefoot train Velocity`, or film this one with `surefoot replay`."
            )
        page = {"controller": pack_program(_controller_of(policy, envs)), "ranges": ranges.T.tolist()}
        config = envs.unwrapped._episodes.config
    if unknown := sorted(page["controller"]["inputs"].keys() - SENSED):
        raise ValueError(f"The policy's controller reads {', '.join(unknown)}, which a page does not sense.")
    page |= {
        "robot": _pack_robot(config),
        "scene": pack_shapes(config.rig, config.anatomy.height),
        "module": pack_module(),
    }
    packed = base64.b64encode(gzip.compress(json.dumps(page).encode(), 6, mtime=0)).decode()
    return render_page(__name__, "robot.html", title, packed=packed)


def _controller_of(policy: Policy, envs: Any) -> Any:
    """The very file that `surefoot export --controller` writes."""
    onnx = import_extra("onnx", "web")
    with tempfile.TemporaryDirectory() as folder:
        try:
            write_controller(policy.network, envs, {}, file := Path(folder, "controller.onnx"))
        except ValueError as error:
            raise ValueError(f"A page runs a policy's controller. {str(error).partition(' Without')[0]}") from error
        return onnx.load_from_string(file.read_bytes())


def _pack_robot(config: EnvConfig) -> dict[str, Any]:
    rig = config.rig
    return {
        "model": pack_model(Simulator(rig, 1, config.physics_dt, threads=1)),
        "substeps": config.substeps,
        "angles": [rig.qpos_slices[own.joint].start for own in rig.actuators],
        "speeds": [rig.qvel_slices[own.joint].start for own in rig.actuators],
        "centres": [list(body.inertial.pos) for body in rig.bodies],
        "mass": rig.mass,
        "height": config.anatomy.height,
        "starts": _starts(config),
    }


def _starts(config: EnvConfig) -> list[dict[str, Any]]:
    """The home pose, just clear of the ground, on each tile of a terrain. The first level is always flat."""
    anatomy, terrain = config.anatomy, getattr(config.options, "ground", None)
    tiles = list(np.ndindex(terrain.origins.shape[:2])) if terrain and terrain.shapes else [(0, 0)]
    qpos = np.tile(anatomy.home, (len(tiles), 1))
    if terrain:
        qpos[:, :3] = [terrain.origins[tile] + (0, 0, anatomy.height) for tile in tiles]
    sim = Simulator(config.rig, len(tiles), config.physics_dt, threads=1)
    for _ in range(TERRAIN_ROUNDS):
        sim.set(qpos)
        qpos[:, 2] += 0.01 * anatomy.height - sim.measure().clearances.min(axis=1)
    sim.set(qpos)
    starts = {
        (terrain.kinds[column].replace("_", " ") if terrain else "", level): own
        for (level, column), own in zip(tiles, sim.qpos.tolist(), strict=True)
    }
    return [{"kind": kind, "level": level, "qpos": own} for (kind, level), own in starts.items()]
