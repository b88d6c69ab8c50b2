"""MJCF's <worldbody> as a rig's bodies and its ground."""

import operator
import xml.etree.ElementTree as ET
from dataclasses import replace
from functools import reduce

from ..model.inertia import combine, scaled
from ..model.parts import UNLIMITED, Body, Geom, Inertial, Joint, Vector
from .bodies import geom_kind, masks, read_geom, read_inertial, read_joint
from .defaults import Defaults, Names
from .element import Element, describe
from .frames import Frame, contents

Placed = tuple[ET.Element, Frame]

JOINTS = ("joint", "freejoint")
IN_BODIES = ("body", "geom", "inertial", *JOINTS)


class Tree:
    def __init__(
        self, root: ET.Element, compiler: Element, defaults: Defaults, names: Names, contacts: bool, limits: bool
    ) -> None:
        self._compiler, self._defaults, self._names = compiler, defaults, names
        self._contacts, self._limits = contacts, limits
        self.joint_force_limits: dict[str, Vector] = {}
        roots, fixtures = self._split_world(root)
        members = self._members(roots)
        geoms = [(child, frame) for *_, children in members for child, frame in children if child.tag == "geom"]
        every_mask = [masks(defaults.resolve(child, frame.childclass)) for child, frame in (*geoms, *fixtures)]
        self._own_masks, self._all_masks = _union(every_mask[: len(geoms)]), _union(every_mask)
        self.bodies = self._with_total_mass([self._body(*member) for member in members])
        self.ground = self._ground(fixtures)

    def _split_world(self, root: ET.Element) -> tuple[list[Placed], list[Placed]]:
        """The bodies at the top, and the geoms that never move. A body with no joint in it is only scenery."""
        placed = [
            child
            for world in root.findall("worldbody")
            for child in contents(world, Frame(), self._defaults, ("body", "geom"))
        ]
        roots = [(body, frame) for body, frame in placed if any(part.tag in JOINTS for part in body.iter())]
        roots = roots or [(body, frame) for body, frame in placed if body.tag == "body"][:1]
        fixtures, stack = [], [child for child in reversed(placed) if child not in roots[:2]]
        if len(roots) > 1:
            raise ValueError(f"{describe(roots[1][0])} is a second root, but a rig is one tree.")
        while stack:
            element, frame = stack.pop()
            if element.tag == "geom":
                fixtures.append((element, frame))
            elif element.tag == "body":
                if self._compiler.number("settotalmass") > 0:
                    raise ValueError(f"settotalmass would count {describe(element)}, which is no part of the rig.")
                element.attrib.pop("mocap", None)  # nothing here moves it
                inner = frame.enter(element, self._defaults)
                stack += reversed(list(contents(element, inner, self._defaults, IN_BODIES)))
        return roots, fixtures

    def _members(self, roots: list[Placed]) -> list[tuple[ET.Element, int, Frame, list[Placed]]]:
        """Each body, depth first, with its parent, its pose there and its children."""
        members, stack = [], [(body, frame, -1) for body, frame in roots]
        while stack:
            body, frame, parent = stack.pop()
            pose = frame.enter(body, self._defaults)
            children = list(contents(body, Frame(pose.childclass), self._defaults, IN_BODIES))
            stack += [(child, frame, len(members)) for child, frame in reversed(children) if child.tag == "body"]
            members.append((body, parent, pose, children))
        return members

    def _collides(self, geom: Element, others: tuple[int, int]) -> bool:
        contype, conaffinity = masks(geom)
        return self._contacts and bool(contype & others[1] or conaffinity & others[0])

    def _ground(self, fixtures: list[Placed]) -> Geom | None:
        """The plane that the rig can touch or, failing that, the first."""
        planes, touched = [], False
        for child, frame in fixtures:
            element = self._defaults.resolve(child, frame.childclass)
            is_plane, collides = geom_kind(element) == "plane", self._collides(element, self._own_masks)
            if collides and (touched or not is_plane):
                raise element.error("is part of the world, where only one plane can collide")
            if is_plane and (collides or not planes):
                planes.append(read_geom(element, self._names.of(child, "geom"), frame, collides, weighed=False)[0])
            touched |= collides
        return planes[-1] if planes and self._contacts else None

    def _body(self, body: ET.Element, parent: int, pose: Frame, children: list[Placed]) -> Body:
        stated = [read_inertial(self._defaults.resolve(child)) for child, _ in children if child.tag == "inertial"]
        if len(stated) > 1:
            raise ValueError(f"{describe(body)} has more than one <inertial>.")
        source = self._compiler.choice("inertiafromgeom", "auto", "true", "false")
        from_geoms = source == "true" or (source == "auto" and not stated)
        solids = [self._geom(child, frame, from_geoms) for child, frame in children if child.tag == "geom"]
        inertial = combine([share for _, share in solids])
        if not inertial.mass:  # where MuJoCo puts the mass that `boundmass` gives to an empty body
            inertial = stated[0] if stated else Inertial(0.0, pose.pos, pose.quat)
        joints = tuple(self._joint(child, frame) for child, frame in children if child.tag in JOINTS)
        geoms = tuple(geom for geom, _ in solids if geom)
        return Body(self._names.of(body, "body"), parent, pose.pos, pose.quat, self._bounded(inertial), joints, geoms)

    def _geom(self, child: ET.Element, frame: Frame, weighed: bool) -> tuple[Geom | None, Inertial]:
        element = self._defaults.resolve(child, frame.childclass)
        if geom_kind(element) == "plane":
            raise element.error("is a plane inside a body of the rig, which is not supported: put it in <worldbody>")
        low, high = self._compiler.numbers("inertiagrouprange", (0, 5))
        weighed = weighed and low <= element.integer("group") <= high
        collides = self._collides(element, self._all_masks)
        geom, share = read_geom(element, self._names.of(child, "geom"), frame, collides, weighed)
        return replace(geom, contype=0, conaffinity=0) if geom and not self._contacts else geom, share

    def _joint(self, child: ET.Element, frame: Frame) -> Joint:
        name, element = self._names.of(child, "joint"), self._defaults.resolve(child, frame.childclass)
        if child.tag == "freejoint":
            return Joint(name, "free")
        joint = read_joint(element, name, frame)
        if joint.nv == 1:
            self.joint_force_limits[name] = element.range("actuatorfrcrange", "actuatorfrclimited")
        return joint if self._limits else replace(joint, range=UNLIMITED)

    def _bounded(self, inertial: Inertial) -> Inertial:
        if min(inertial.mass, *inertial.moments) < 0:
            return inertial  # for the rig to refuse
        moments = tuple(max(moment, self._compiler.number("boundinertia")) for moment in inertial.moments)
        if 2 * max(moments) > sum(moments) and self._compiler.choice("balanceinertia", "false", "true") == "true":
            moments = (sum(moments) / 3,) * 3
        mass = max(inertial.mass, self._compiler.number("boundmass"))
        return replace(inertial, mass=mass, moments=moments) if mass or any(moments) else Inertial()

    def _with_total_mass(self, bodies: list[Body]) -> tuple[Body, ...]:
        total, wanted = sum(body.inertial.mass for body in bodies), self._compiler.number("settotalmass")
        if wanted > 0 and total > 0:
            return tuple(replace(body, inertial=scaled(body.inertial, wanted / total)) for body in bodies)
        return tuple(bodies)


def _union(all_masks: list[tuple[int, int]]) -> tuple[int, int]:
    contype, conaffinity = (reduce(operator.or_, (pair[side] for pair in all_masks), 0) for side in (0, 1))
    return contype, conaffinity
