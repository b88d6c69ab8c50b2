"""What a rig's owner should know before any step: what overlaps at home, and what was approximated or left out."""

from typing import NamedTuple

import numpy as np

from ..kinematics import Coordinates
from ..rig import Rig
from ..sensors.reading import refusal
from ..simulator import MAX_CONTACTS, Simulator

NEGLIGIBLE = 1e-4  # m or rad


class Overlap(NamedTuple):
    first: str
    second: str
    depth: float  # m


def overlaps_at_home(rig: Rig) -> list[Overlap]:
    """Each pair of geoms that collide and overlap in the natural pose, the deepest first."""
    sim = Simulator(rig, 1, threads=1, precision="float64", max_contacts=MAX_CONTACTS)
    sim.set(rig.home)
    now, depths = sim.sensors.now(), {}
    for first, second, distance in zip(now.contacts.first, now.contacts.second, now.contacts.distance, strict=True):
        pair = min(first, second), max(first, second)
        depths[pair] = max(depths.get(pair, 0.0), -float(distance))

    def label(index: int) -> str:
        body, name = now.parts.geom_bodies[index], rig.geoms[index].name
        return name if body < 0 or name == rig.bodies[body].name else f"{rig.bodies[body].name}/{name}"

    found = [Overlap(label(first), label(second), depth) for (first, second), depth in depths.items()]
    return sorted((own for own in found if own.depth > NEGLIGIBLE), key=lambda own: -own.depth)


def notes(rig: Rig) -> list[str]:
    """Sentences on what was approximated, and on what the owner may not expect."""
    coordinates, found = Coordinates(rig), list(rig.notes)
    excess = coordinates.difference(rig.home, coordinates.within_limits(rig.home))
    for joint in rig.joints:
        if (past := np.linalg.norm(excess[rig.qvel_slices[joint.name]])) > NEGLIGIBLE:
            unit = "m" if joint.kind == "slide" else "rad"
            found.append(f"At home, the joint {joint.name!r} is {past:.3g} {unit} past its range.")
    if errors := sorted(rig.hull_errors.items(), key=lambda item: -item[1]):
        owners = {geom.name: f"{body.name}/" for body in rig.bodies for geom in body.geoms}
        listed = ", ".join(f"{owners.get(name, '')}{name} {1000 * error:.2g} mm" for name, error in errors)
        found.append(f"These meshes collide as simplified hulls, which they stand out of by at most: {listed}.")
    found += [reason for sensor in rig.sensors if (reason := refusal(sensor))]
    if not rig.actuators:
        found.append("It has no actuators, so both trials are passive.")
    return found
