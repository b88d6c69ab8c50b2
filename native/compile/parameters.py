"""What each world may have of its own: `Parameters` of native/src/model/state.h, filled by field name."""

from functools import lru_cache

import numpy as np

from ..model.description import RigDescription
from ..model.proportions import Proportions, proportions_of
from ..rotations import to_matrix
from .shapes import resized_shapes, shapes_of
from .tables import without_free_joint
from .weights import inverse_weights


@lru_cache(512)
def parameters_of(rig: RigDescription, record: np.dtype) -> np.ndarray:
    """One world's shape, masses and ground, at full strength and friction, unpushed. It is read-only."""
    bodies, own = without_free_joint(rig), np.zeros((), record)
    _fill(own, rig, proportions_of(rig))
    own["anchor"] = [joint.pos for body in bodies for joint in body.joints]
    if geoms := [geom for body in bodies for geom in body.geoms]:
        for name, values in shapes_of(geoms).items():
            own["shape"][name] = values
    own["strength"] = own["friction"] = own["stiffness"] = own["damping"] = 1
    if own["body_weight"].size:
        own["body_weight"], own["dof_weight"] = inverse_weights(bodies)
    own.flags.writeable = False
    return own


def resized_parameters(rig: RigDescription, proportions: Proportions, record: np.dtype) -> np.ndarray:
    """`parameters_of` the rig with each of these proportions: one with rigid contacts, spheres, capsules and boxes."""
    own = np.full(np.shape(proportions.ground), parameters_of(rig, record))
    _fill(own, rig, proportions)
    boxes = np.array([geom.kind == "box" for body in rig.bodies for geom in body.geoms])
    for name, values in resized_shapes(boxes, proportions).items():
        own["shape"][name] = values
    return own


def _fill(own: np.ndarray, rig: RigDescription, proportions: Proportions) -> None:
    moved = slice(int(rig.floating), None)  # a free root's place is in its `qpos`
    own["offset"][..., moved, :], own["ground"] = proportions.offsets[..., moved, :], proportions.ground[..., None]
    axes, inertia = to_matrix(proportions.principal_axes), own["inertia"]
    tensors = axes * proportions.moments[..., None, :] @ axes.mT
    inertia["mass"], inertia["centre"] = proportions.masses, proportions.centres
    for entry in ("xx", "yy", "zz", "xy", "xz", "yz"):
        inertia["about_centre"][entry] = tensors[..., *map("xyz".index, entry)]


def scale_masses(inertias: np.ndarray, original: np.ndarray, scales: np.ndarray) -> None:
    """Makes (worlds, bodies) records multiples of the original ones, and leaves their centres alone."""
    inertias["mass"] = original["mass"] * scales
    for entry in original["about_centre"].dtype.names or ():
        inertias["about_centre"][entry] = original["about_centre"][entry] * scales
