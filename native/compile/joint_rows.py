"""The tables of the rows that every step has: dry friction and equalities."""

from collections.abc import Iterator

from ..model.description import RigDescription
from ..model.parts import Connect, Coupling, Joint
from .collision_pairs import last_dofs
from .softness import Record, softness_record


def dry_friction(rig: RigDescription, dt: float) -> Iterator[Record]:
    """Three degrees of freedom to a record, from the leaves inward."""
    rows = []
    for joint in rig.joints:
        if joint.frictionloss:
            softness = softness_record(joint.friction_softness, dt, rig.option.refsafe)
            law = joint.frictionloss * dt, (1 - softness["near"]) / softness["near"], softness["damping"]
            rows += [(rig.qvel_slices[joint.name].start + place, *law) for place in range(joint.nv)]
    rows = rows[::-1] + [(-1, 0.0, 0.0, 0.0)] * (-len(rows) % 3)
    for first in range(0, len(rows), 3):
        yield dict(
            zip(("dof", "bound", "compliance", "damping"), zip(*rows[first : first + 3], strict=True), strict=True)
        )


def connects(rig: RigDescription, dt: float) -> Iterator[Record]:
    index_of = {name: index for index, name in enumerate(rig.body_names)} | {"world": -1}
    last = [*last_dofs(rig), -1]
    for own in rig.equalities:
        if isinstance(own, Connect):
            body, other = index_of[own.first], index_of[own.second]
            yield {
                "body": body,
                "other_body": other,
                "dof": last[body],
                "other_dof": last[other],
                "anchor": own.first_anchor,
                "other_anchor": own.second_anchor,
                "softness": softness_record(own.softness, dt, rig.option.refsafe),
            }


def couplings(rig: RigDescription, joints: list[Joint], dt: float) -> Iterator[Record]:
    """`joints` are the solver's, in which a free joint is four."""
    index_of = {joint.name: index for index, joint in enumerate(joints)}
    for own in rig.equalities:
        if isinstance(own, Coupling):
            yield {
                "joint": index_of[own.first],
                "other_joint": -1 if own.second is None else index_of[own.second],
                "polynomial": own.polycoef,
                "softness": softness_record(own.softness, dt, rig.option.refsafe),
            }
