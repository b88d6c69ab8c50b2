"""What each world may have of its own: `Parameters` of native/src/model/state.h, filled by field name."""

from functools import lru_cache

import numpy as np

from ..model.description import RigDescription
from ..rotations import to_matrix
from .shapes import shapes_of
from .tables import without_free_joint
from .weights import inverse_weights


@lru_cache(512)
def parameters_of(rig: RigDescription, record: np.dtype) -> np.ndarray:
    """One world's shape, masses and ground, at full strength and friction, unpushed. It is read-only."""
    bodies, own = without_free_joint(rig), np.zeros((), record)
    own["offset"] = [body.pos for body in bodies]
    inertials = np.array([(own.mass, *own.pos, *own.moments, *own.quat) for own in (body.inertial for body in bodies)])
    axes = to_matrix(inertials[:, 7:])
    tensors = axes * inertials[:, None, 4:7] @ axes.swapaxes(1, 2)
    own["inertia"]["mass"], own["inertia"]["centre"] = inertials[:, 0], inertials[:, 1:4]
    for entry in ("xx", "yy", "zz", "xy", "xz", "yz"):
        own["inertia"]["about_centre"][entry] = tensors[:, *map("xyz".index, entry)]
    own["anchor"] = [joint.pos for body in bodies for joint in body.joints]
    if geoms := [geom for body in bodies for geom in body.geoms]:
        for name, values in shapes_of(geoms).items():
            own["shape"][name] = values
    own["ground"] = rig.ground_normal @ rig.ground.pos if rig.ground else 0.0
    own["strength"] = own["friction"] = own["stiffness"] = own["damping"] = 1
    if own["body_weight"].size:
        own["body_weight"], own["dof_weight"] = inverse_weights(bodies)
    own.flags.writeable = False
    return own


def scale_masses(inertias: np.ndarray, original: np.ndarray, scales: np.ndarray) -> None:
    """Makes (worlds, bodies) records multiples of the original ones, and leaves their centres alone."""
    inertias["mass"] = original["mass"] * scales
    for entry in original["about_centre"].dtype.names or ():
        inertias["about_centre"][entry] = original["about_centre"][entry] * scales
