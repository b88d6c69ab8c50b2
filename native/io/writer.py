"""A rig as MJCF. Numbers are written in full, so that reading the text gives an equal rig."""

import xml.etree.ElementTree as ET
from typing import Any

import numpy as np

from ..model.description import RigDescription
from ..model.parts import (
    IDENTITY,
    UNLIMITED,
    ZERO,
    Actuator,
    Body,
    Connect,
    Coupling,
    Geom,
    Joint,
    Option,
    Site,
    Softness,
)
from ..model.sensors import DATA, REDUCTIONS, Sensor
from .heights import spanning
from .names import ANCHOR, FIELD, PREFIX, UNREADABLE
from .spec.document import lines_of

# MJCF's defaults, which need not be written.
DEFAULTS = {
    **dict.fromkeys(("pos", "wind"), ZERO),
    **dict.fromkeys(("range", "ctrlrange", "forcerange", "actrange", "actuatorfrcrange"), UNLIMITED),
    **dict.fromkeys(("ref", "springref", "stiffness", "damping", "armature", "margin", "priority", "group"), 0),
    **dict.fromkeys(("density", "viscosity", "frictionloss", "gravcomp", "cutoff"), 0),
    **dict.fromkeys(("contype", "conaffinity", "dynprm", "impratio"), 1),
    **dict.fromkeys(("solref", "solreflimit", "solreffriction"), Softness.solref),
    **dict.fromkeys(("solimp", "solimplimit", "solimpfriction"), Softness.solimp),
    **{name: getattr(Option, name) for name in ("cone", "fricmix", "solmix")},
    "friction": (Geom.friction, Geom.spin_friction, Geom.roll_friction),
    "magnetic": RigDescription.magnetic,
    "integrator": "Euler",
    "quat": IDENTITY,
    "axis": Joint.axis,
    "condim": 3,
    "rgba": Geom.rgba,
    "dyntype": "none",
    "name": "",
}
SECTIONS = ("asset", "worldbody", "contact", "equality", "actuator", "sensor", "keyframe", "custom")


def write_text(rig: RigDescription) -> str:
    return lines_of(_Document(rig).root)[0]


class _Document:
    def __init__(self, rig: RigDescription) -> None:
        self.root = ET.Element("mujoco", model=rig.name)
        _add(self.root, "compiler", angle="radian", inertiafromgeom="false")
        _add_option(self.root, rig)
        self._sections = sections = {name: ET.Element(name) for name in SECTIONS}
        self._assets: dict[Any, str] = {}
        self._bodies = {"world": sections["worldbody"]}
        self._add_shapes(sections["worldbody"], (*filter(None, [rig.ground]), *rig.terrain), rig.world_sites)
        for body in rig.bodies:
            self._add_body(self._bodies[rig.bodies[body.parent].name if body.parent >= 0 else "world"], body)
        for pair in rig.pairs:
            geoms = {"geom1": pair.first, "geom2": pair.second}
            _add(sections["contact"], "pair", **_of(pair, "name condim friction"), **geoms, **vars(pair.softness))
        for first, second in rig.excludes:
            _add(sections["contact"], "exclude", body1=first, body2=second)
        for index, equality in enumerate(rig.equalities):
            self._add_equality(equality, index)
        for actuator in rig.actuators:
            _add_actuator(sections["actuator"], actuator)
        for sensor in rig.sensors:
            self._add_sensor(sensor)
        _add_keyframes(sections["keyframe"], rig)
        own = _of(rig, "contact_model task_dt task_actions") | {
            "integrator": rig.integrator == "momentum" and "momentum"
        }
        for name in filter(own.get, own):
            self._add_text(PREFIX + name, own[name])
        self.root.extend(section for section in sections.values() if len(section))

    def _add_text(self, name: str, data: Any) -> None:
        _add(self._sections["custom"], "text", name=name, data=data)

    def _add_body(self, parent: ET.Element, body: Body) -> None:
        self._bodies[body.name] = element = _add(parent, "body", **_of(body, "name pos quat gravcomp"))
        _add(element, "inertial", **_of(body.inertial, "pos quat mass"), diaginertia=body.inertial.moments)
        for joint in body.joints:
            _add(
                element,
                "joint",
                **_of(joint, "name pos axis range ref springref stiffness damping armature frictionloss"),
                type=joint.kind,
                actuatorfrcrange=joint.forcerange,
                solreflimit=joint.softness.solref,
                solimplimit=joint.softness.solimp,
                margin=joint.softness.margin,
                solreffriction=joint.friction_softness.solref,
                solimpfriction=joint.friction_softness.solimp,
            )
        self._add_shapes(element, body.geoms, body.sites)

    def _add_shapes(self, parent: ET.Element, geoms: tuple[Geom, ...], sites: tuple[Site, ...]) -> None:
        for geom in geoms:
            shape: dict[str, Any] = {"size": geom.size or (0, 0, 1)}
            if geom.kind == "mesh":
                shape = {"mesh": self._asset("mesh", geom.vertices, geom.name, lambda own=geom: _vertices(own))}
            elif geom.field:
                original, geom = geom, spanning(geom)
                if geom is not original:
                    self._add_text(FIELD + geom.name, (*original.pos, *original.size))
                key = original.field, geom.size
                shape = {"hfield": self._asset("hfield", key, geom.name, lambda a=original, b=geom: _heights(a, b))}
            friction = (geom.friction, geom.spin_friction, geom.roll_friction)
            same = _of(geom, "name pos quat condim contype conaffinity priority rgba group")
            _add(parent, "geom", **same, type=geom.kind, **shape, friction=friction, **vars(geom.softness))
        for site in sites:
            _add(parent, "site", **_of(site, "name pos quat size"), type=site.kind)

    def _asset(self, tag: str, key: Any, name: str, attributes: Any) -> str:
        """Geoms of one shape share an asset, which is named after the first."""
        if self._assets.setdefault(key, name) == name:
            _add(self._sections["asset"], tag, name=name, **attributes())
        return self._assets[key]

    def _add_equality(self, equality: Connect | Coupling, index: int) -> None:
        same = {"name": equality.name, **vars(equality.softness)}
        if isinstance(equality, Coupling):
            joints = {"joint1": equality.first, "joint2": equality.second}
            _add(self._sections["equality"], "joint", **same, **joints, polycoef=equality.polycoef)
            return
        sites = {f"site{end}": f"{ANCHOR}{index}/{end}" for end in (1, 2)}  # only sites give both anchors freely
        _add(self._bodies[equality.first], "site", name=sites["site1"], pos=equality.first_anchor, group=4)
        _add(self._bodies[equality.second], "site", name=sites["site2"], pos=equality.second_anchor, group=4)
        _add(self._sections["equality"], "connect", **same, **sites)

    def _add_sensor(self, sensor: Sensor) -> None:
        if sensor.unreadable:  # it keeps its place in MuJoCo's sensordata
            _add(self._sections["sensor"], "user", name=sensor.name, dim=sensor.size)
            self._add_text(UNREADABLE + sensor.name, f"{sensor.kind}: {sensor.unreadable}")
        else:
            _add(self._sections["sensor"], sensor.kind, **_of(sensor, "name cutoff"), **_sensor_attributes(sensor))


def _add(parent: ET.Element, tag: str, **attributes: Any) -> ET.Element:
    element = ET.SubElement(parent, tag)
    for name, value in attributes.items():
        if value is not None and (value != DEFAULTS.get(name) or (tag, name) == ("inertial", "pos")):
            element.set(name, " ".join(map(_word, value if isinstance(value, tuple) else [value])))
    return element


def _of(part: Any, names: str) -> dict[str, Any]:
    return {name: getattr(part, name) for name in names.split()}


def _word(value: str | float) -> str:
    return value if isinstance(value, str) else repr(float(value) + 0.0).removesuffix(".0")


def _vertices(geom: Geom) -> dict[str, Any]:
    return {"vertex": tuple(number for vertex in geom.vertices for number in vertex)}


def _heights(geom: Geom, stretched: Geom) -> dict[str, Any]:
    """MJCF's rows go from the greatest y to the least."""
    assert geom.field
    values, places = np.unique(geom.field.heights[::-1], return_inverse=True)
    elevation = " ".join(np.array([str(value) for value in values], object)[places.ravel()])
    return {"nrow": geom.field.rows, "ncol": geom.field.columns, "size": stretched.size, "elevation": elevation}


def _add_option(root: ET.Element, rig: RigDescription) -> None:
    option = _add(
        root,
        "option",
        timestep=rig.dt,
        integrator=None if rig.integrator == "momentum" else rig.integrator,
        density=rig.air_density,
        **_of(rig, "gravity viscosity wind magnetic"),
        **_of(rig.option, "cone impratio fricmix solmix"),
    )
    flags = _of(rig.option, "eulerdamp refsafe filterparent multiccd")
    if not all(flags.values()):
        _add(option, "flag", **{name: "disable" for name, enabled in flags.items() if not enabled})


def _add_actuator(parent: ET.Element, actuator: Actuator) -> None:
    shared = _of(actuator, "name joint gear ctrlrange forcerange")
    bias = (actuator.bias, -actuator.kp, -actuator.kv)
    if actuator.filter == "none" and actuator.gain == 1 and not any(bias):
        _add(parent, "motor", **shared)
    elif actuator.filter == "none" and actuator.gain == actuator.kp and not actuator.bias:
        _add(parent, "position", **shared, kp=actuator.kp, kv=actuator.kv)
    else:
        affine = {"biastype": "affine", "biasprm": bias} if any(bias) else {}
        dynamics = {"dyntype": actuator.filter, "dynprm": actuator.timeconst, "actrange": actuator.actrange}
        _add(parent, "general", **shared, gainprm=actuator.gain, **affine, **dynamics)


def _add_keyframes(parent: ET.Element, rig: RigDescription) -> None:
    qvel, ctrl, activations = dict(rig.key_qvel), dict(rig.key_ctrl), dict(rig.key_activations)
    for name, qpos in rig.keyframes:
        filtered = zip(activations.get(name, ()), rig.actuators, strict=False)
        act = tuple(value for value, actuator in filtered if actuator.filter != "none")
        _add(parent, "key", name=name, qpos=qpos, qvel=qvel.get(name), ctrl=ctrl.get(name), act=act or None)


def _sensor_attributes(sensor: Sensor) -> dict[str, Any]:
    kind, own, other = sensor.kind, sensor.object, sensor.reference
    attributes: dict[str, Any] = {"data": tuple(sensor.data)} if kind in DATA else {}
    if own and kind == "insidesite" and other:
        return {
            "objtype": own[0],
            "objname": own[1],
            "site": other[1],
            "enclosed": str(sensor.parameters[0] != 0).lower(),
        }
    if kind == "contact":
        attributes |= {"reduce": REDUCTIONS[sensor.parameters[1]], "num": sensor.parameters[2]}
    for role, end, target in (("obj", 1, own), ("ref", 2, other)):
        if not target:
            continue
        type_, name = target
        if kind.startswith("frame"):
            attributes |= {f"{role}type": type_, f"{role}name": name}
        elif kind in ("distance", "normal", "fromto") or (kind == "contact" and type_ != "site"):
            attributes[f"{type_.replace('xbody', 'subtree')}{end}"] = name
        else:
            attributes[type_] = name
    return attributes
