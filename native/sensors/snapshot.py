"""The present state of a batch, as far as sensors have asked for it. Each pass of the solver runs at most once."""

import weakref
from functools import cached_property

import numpy as np

from ..extension import SolverBatch
from ..measurements import Measurements
from ..model.description import RigDescription
from ..model.parts import IDENTITY
from ..rotations import from_rotation_vector, multiply
from .contact_list import CONTACT_FIELDS, ContactReader, Contacts
from .parts import WORLD, Parts


class Snapshot:
    def __init__(self, rig: RigDescription, batch: SolverBatch) -> None:
        self.rig, self.worlds = rig, batch.count
        self._batch: SolverBatch = weakref.proxy(batch)  # it holds this, and a circle would keep its memory
        self._fields: set[str] = set()  # all that sensors have ever needed of the forward pass
        self._forward: dict[str, np.ndarray] = {}

    def forget(self) -> None:
        """A world has changed."""
        self._forward = {}
        for name in ("kinematics", "contacts", "parameters"):
            vars(self).pop(name, None)

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.rig)

    @cached_property
    def _reader(self) -> ContactReader:
        return ContactReader(self.parts, self._batch.tables)

    @cached_property
    def kinematics(self) -> Measurements:
        """Positions and velocities, which need no constraint solve."""
        return Measurements(**self._batch.measure())

    def forward(self, *names: str) -> list[np.ndarray]:
        """Fields of `SolverBatch.dynamics`."""
        if not self._forward.keys() >= set(names):
            if self._batch.tables["settings"]["xpbd_substeps"].any():
                raise ValueError('Sensors of forces, accelerations and contacts need solver="aba", not "xpbd".')
            self._fields.update(names)
            self._forward = self._batch.dynamics(tuple(sorted(self._fields)))
        return [self._forward[name] for name in names]

    @cached_property
    def contacts(self) -> Contacts:
        return self._reader.read(*self.forward(*CONTACT_FIELDS))

    @property
    def limited_joints(self) -> np.ndarray:
        """The last degree of freedom of each, in the order that their keys count them."""
        return self._batch.tables["limits"]["dof"]

    @cached_property
    def parameters(self) -> np.ndarray:
        """A record of masses and shapes for each world, or one for all."""
        batch = self._batch
        rows = batch.read_parameters(batch.all if batch.varied else batch.all[:1])
        return rows.view(batch.layouts.parameters.record)[:, 0]

    def orientation(self, index: int) -> np.ndarray:
        """A body's quaternion, as the product along its chain: that has MuJoCo's sign, which a matrix has lost."""
        chain, result = [], np.tile(IDENTITY, (self.worlds, 1))
        while index != WORLD:
            chain.append(body := self.rig.bodies[index])
            index = body.parent
        for body in reversed(chain):
            result = multiply(result, body.quat)
            for joint in body.joints:
                own = self.kinematics.qpos[:, self.rig.qpos_slices[joint.name]]
                if joint.kind == "free":
                    result = own[:, 3:]
                elif joint.kind == "ball":
                    result = multiply(result, own)
                elif joint.kind == "hinge":
                    result = multiply(result, from_rotation_vector((own - joint.ref) * joint.axis))
        return result
