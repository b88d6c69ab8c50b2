"""Finding the parts that sensors name."""

import numpy as np

from ..model.description import RigDescription
from ..model.sensors import Sensor, Target

WORLD = -1  # the index of the body that holds the ground and the terrain
# MuJoCo's order. A contact's first geom is of the earlier kind.
GEOM_ORDER = ("plane", "hfield", "sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh")


class Parts:
    """Geoms are numbered as in `rig.geoms`, where the `static_geoms` come first."""

    def __init__(self, rig: RigDescription) -> None:
        self.rig = rig
        self.bodies = {"world": WORLD} | {name: index for index, name in enumerate(rig.body_names)}
        self.joints = {joint.name: joint for joint in rig.joints}
        self.actuators = {actuator.name: index for index, actuator in enumerate(rig.actuators)}
        self.sites = {site.name: (WORLD, site) for site in rig.world_sites}
        self.sites |= {site.name: (index, site) for index, body in enumerate(rig.bodies) for site in body.sites}
        self.geoms = {geom.name: index for index, geom in enumerate(rig.geoms)}
        owners = [index for index, body in enumerate(rig.bodies) for _ in body.geoms]
        self.static_geoms = len(rig.geoms) - len(owners)
        self.geom_bodies = np.array([WORLD] * self.static_geoms + owners, int)
        self.geom_kinds = np.array([GEOM_ORDER.index(geom.kind) for geom in rig.geoms], int)

    def subtree(self, name: str) -> range:
        """A body and its descendants, which follow it."""
        first, bodies = self.bodies[name], self.rig.bodies
        return range(
            first, next((own for own in range(first + 1, len(bodies)) if bodies[own].parent < first), len(bodies))
        )

    def holds(self, target: Target | None, geoms: np.ndarray) -> np.ndarray:
        """Which of these geoms belong to a contact sensor's object. A site, or no object, admits all."""
        if not target or target[0] == "site":
            return np.ones(len(geoms), bool)
        kind, name = target
        if kind == "geom":
            return geoms == self.geoms[name]
        bodies = self.geom_bodies[geoms]
        if kind == "body":
            return bodies == self.bodies[name]
        subtree = self.subtree(name)
        return (subtree.start <= bodies) & (bodies < subtree.stop)


def object_name(sensor: Sensor) -> str:
    return sensor.object[1] if sensor.object else ""
