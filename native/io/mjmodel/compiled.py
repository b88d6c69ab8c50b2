# pyright: reportAttributeAccessIssue=false
"""A compiled model as its readers see it: which bodies are the rig, what things are called, and where they stand."""

from typing import Any

import mujoco
import numpy as np

from ...model.parts import UNLIMITED, Softness, Vector
from ...rotations import multiply, rotate
from ..names import PREFIX
from ..spec.assets import Assets

FAR = 1e14
KINDS = {"body": "nbody", "joint": "njnt", "geom": "ngeom", "site": "nsite", "camera": "ncam", "key": "nkey"}
KINDS |= {"actuator": "nactuator", "sensor": "nsensor", "tendon": "ntendon", "equality": "neq", "pair": "npair"}
KINDS |= {"mesh": "nmesh", "text": "ntext"}


def word(enum: Any, value: Any) -> str:
    """As "hinge" for mjJNT_HINGE."""
    return enum(int(value)).name.partition("_")[2].lower()


def vector(values: np.ndarray) -> Vector:
    return tuple(values.tolist())


def limits(limited: Any, ends: np.ndarray) -> Vector:
    """Files say that there is no limit with numbers such as 1e16."""
    near = ends.clip(-FAR, FAR)
    return vector(near) if limited and vector(near) != (-FAR, FAR) else UNLIMITED


def softness(solref: np.ndarray, solimp: np.ndarray, margin: float = 0.0) -> Softness:
    return Softness(vector(solref), vector(solimp), float(margin))


class Compiled:
    def __init__(self, model: mujoco.MjModel, assets: Assets) -> None:
        self.model, self.assets = model, assets
        self.given = {kind: self._given(kind, getattr(model, count)) for kind, count in KINDS.items()}
        roots = np.unique(model.body_rootid[model.jnt_bodyid])
        self.root = int(roots[0]) if len(roots) else 1
        self.in_rig: np.ndarray = model.body_rootid == self.root
        self.names = {kind: self._completed(kind) for kind in KINDS}
        if len(roots) > 1:
            first, second = (self.names["body"][root] for root in roots[:2])
            raise ValueError(
                f"The body {second!r} is a second moving object beside {first!r}, but a rig is one tree. "
                "Remove it, or remove its joints to make it terrain."
            )
        self.texts = {
            name.removeprefix(PREFIX): bytes(model.text_data[start : start + size - 1]).decode(errors="replace")
            for name, start, size in zip(self.given["text"], model.text_adr, model.text_size, strict=True)
            if name.startswith(PREFIX)
        }
        self._static = self._static_frames()

    def enabled(self, *flags: str) -> bool:
        """Whether none of these is among the disabled features."""
        return not any(
            self.model.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{own}")) for own in flags
        )

    def owner(self, body: int) -> str:
        """Static bodies beside the rig are all the world."""
        return self.names["body"][body] if self.in_rig[body] else "world"

    def placed(self, body: int, pos: np.ndarray, quat: np.ndarray) -> tuple[Vector, Vector]:
        """A pose on a body, in the frame of its `owner`."""
        if body in self._static:
            origin, turn = self._static[body]
            pos, quat = origin + rotate(turn, pos), multiply(turn, quat)
        return vector(pos), vector(quat)

    def _static_frames(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        model, frames = self.model, {}
        for body in np.flatnonzero(~self.in_rig)[1:].tolist():
            pos, quat = model.body_pos[body], model.body_quat[body]
            if (parent := int(model.body_parentid[body])) in frames:
                origin, turn = frames[parent]
                pos, quat = origin + rotate(turn, pos), multiply(turn, quat)
            frames[body] = pos, quat
        return frames

    def _given(self, kind: str, count: int) -> list[str]:
        code = getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}")
        return [mujoco.mj_id2name(self.model, code, index) or "" for index in range(count)]

    def _completed(self, kind: str) -> list[str]:
        """An unnamed part is called after its kind, as in "geom_3". The rig's own parts are counted first."""
        names, number = self.given[kind].copy(), 0
        taken = set(names)
        bodies = {"body": np.arange(self.model.nbody), "geom": self.model.geom_bodyid}.get(kind)
        for index in range(len(names)) if bodies is None else np.argsort(~self.in_rig[bodies], kind="stable"):
            while not names[index]:
                number += 1
                names[index] = "" if (made := f"{kind}_{number}") in taken else made
        return names
