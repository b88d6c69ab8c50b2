# pyright: reportAttributeAccessIssue=false
"""A compiled model's explicit pairs, excludes and equalities."""

from collections.abc import Iterator

import mujoco
import numpy as np

from ...model.parts import Connect, Coupling, Pair
from .compiled import Compiled, softness, vector, word


def read_pairs(compiled: Compiled) -> Iterator[Pair]:
    model, names = compiled.model, compiled.names["geom"]
    for index in range(model.npair) if compiled.enabled("CONTACT", "CONSTRAINT") else ():
        first, second = model.pair_geom1[index], model.pair_geom2[index]
        if compiled.owner(model.geom_bodyid[first]) != compiled.owner(model.geom_bodyid[second]):
            yield Pair(
                names[first],
                names[second],
                int(model.pair_dim[index]),
                vector(model.pair_friction[index]),
                softness(model.pair_solref[index], model.pair_solimp[index], model.pair_margin[index]),
                compiled.given["pair"][index],
            )


def read_excludes(compiled: Compiled, touching: np.ndarray) -> Iterator[tuple[str, str]]:
    model, names = compiled.model, compiled.names["body"]
    for signature in model.exclude_signature.tolist():
        bodies = [signature >> 16 & 0xFFFF, signature & 0xFFFF]
        if compiled.in_rig[bodies].all():
            yield names[bodies[0]], names[bodies[1]]
        elif len(set(model.body_weldid[bodies])) > 1 and compiled.in_rig[bodies].any():
            masks = np.stack([model.geom_contype, model.geom_conaffinity])
            one, other = (np.bitwise_or.reduce(masks[:, touching & (model.geom_bodyid == own)], 1) for own in bodies)
            if (one & other[::-1]).any():
                raise ValueError(
                    f"The exclude of {names[bodies[0]]!r} and {names[bodies[1]]!r} names a static body, which is not "
                    "supported. Keep their geoms apart with contype and conaffinity."
                )


def read_equalities(compiled: Compiled) -> Iterator[Connect | Coupling]:
    model = compiled.model
    for index in np.flatnonzero(model.eq_active0) if compiled.enabled("EQUALITY", "CONSTRAINT") else ():
        kind, name = word(mujoco.mjtEq, model.eq_type[index]), compiled.given["equality"][index]
        ids, data = (int(model.eq_obj1id[index]), int(model.eq_obj2id[index])), model.eq_data[index]
        soft = softness(model.eq_solref[index], model.eq_solimp[index])
        if kind == "joint":
            joints = compiled.names["joint"]
            yield Coupling(name, joints[ids[0]], joints[ids[1]] if ids[1] >= 0 else None, vector(data[:5]), soft)
        elif kind == "connect":
            ends = list(zip(ids, (data[:3], data[3:6]), strict=True))
            if model.eq_objtype[index] == int(mujoco.mjtObj.mjOBJ_SITE):
                ends = [(int(model.site_bodyid[site]), model.site_pos[site]) for site in ids]
            ends.sort(key=lambda end: not compiled.in_rig[end[0]])
            first, second = (compiled.owner(body) for body, _ in ends)
            if first != second:
                anchors = [compiled.placed(body, anchor, np.eye(4)[0])[0] for body, anchor in ends]
                yield Connect(name, first, second, anchors[0], anchors[1], soft)
        else:
            advice = "Make one body the other's child, or use" if kind == "weld" else "Remove it, or use"
            raise ValueError(
                f"The equality {compiled.names['equality'][index]!r} is a {kind}, which is not supported. "
                f"{advice} connect and joint equalities."
            )
