"""The walk as AMC, DeepMimic, glTF and FBX files, written without the product's help."""

import base64
import json
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from surefoot.motion import JOINT_NAMES, PARENTS

from .bodies import FPS, REST, walk_parameters

ASF_UNIT = 0.0254 / 0.45
_ASF_NAMES = {"hip": "femur", "knee": "tibia", "ankle": "foot", "foot": "toes", "collar": "clavicle"}
_ASF_NAMES |= {"shoulder": "humerus", "elbow": "radius", "wrist": "wrist"}


def acclaim(frames=24):
    """An ASF and an AMC text. Every bone has axes of its own, and spacers lead to the joints at a fork."""
    vectors, travel = walk_parameters(frames)
    names = ["root", *(name[0] + _ASF_NAMES[name.split("_")[1]] if "_" in name else name for name in JOINT_NAMES[1:])]
    asf = [":version 1.10", ":units", "length 0.45", "angle deg", ":root", "order TX TY TZ RX RY RZ", "axis XYZ"]
    asf += ["position 0 0 0", "orientation 0 0 0", ":bonedata"]
    links, angles = [], {}

    def bone(name, parent, span, axes, moves):
        size = np.linalg.norm(span)
        asf.extend(["begin", f"name {name}", "direction {} {} {}".format(*span / size), f"length {size / ASF_UNIT}"])
        asf.extend(
            ["axis {} {} {} XYZ".format(*axes), *["dof rx ry rz", "limits (-180 180)", "(-90 90)"] * moves, "end"]
        )
        links.append(f"{parent} {name}")

    for joint, parent in enumerate(PARENTS[1:], start=1):
        above = names[parent]
        if parent == 0 or PARENTS.index(parent) != joint:
            if parent:  # a bone can only begin where another ends, so go back from the end of the fork's own
                above, start = names[parent], REST[PARENTS.index(parent)]
            else:
                start = REST[0]
            bone(f"spacer{joint}", above, REST[joint] - start, (0, 0, 0), False)
            above = f"spacer{joint}"
        span = REST[PARENTS.index(joint)] - REST[joint] if joint in PARENTS else np.array([0, 0.001, 0.02])
        bone(names[joint], above, span, (10, -3 * joint, 20), True)
        axes = Rotation.from_euler("xyz", (10, -3 * joint, 20), degrees=True)
        angles[names[joint]] = (axes.inv() * Rotation.from_rotvec(vectors[:, joint]) * axes).as_euler("xyz", True)
    root = np.hstack([travel / ASF_UNIT, Rotation.from_rotvec(vectors[:, 0]).as_euler("xyz", True)])
    amc = ["# a walk", ":FULLY-SPECIFIED", ":DEGREES"]
    for frame in range(frames):
        amc.append(str(frame + 1))
        amc += [" ".join([name, *(f"{x:.6f}" for x in rows[frame])]) for name, rows in {"root": root, **angles}.items()]
    return "\n".join([*asf, ":hierarchy", "begin", *links, "end", ""]), "\n".join([*amc, ""])


def deepmimic(durations=(0.05,) * 5 + (0,), loop="wrap"):
    """Facing +X, at 1 m/s, with the right knee bent back by a right angle and the left elbow forwards by one."""
    still = [1, 0, 0, 0]
    right, left = [*still, -np.pi / 2, *still, *still, 0], [*still, 0, *still, *still, np.pi / 2]
    times = np.cumsum([0, *durations[:-1]])
    frames = [
        [seconds, time, 0.88, 0, *still * 3, *right, *left] for seconds, time in zip(durations, times, strict=True)
    ]
    return json.dumps({"Loop": loop, "Frames": frames}, indent=1)


class Gltf:
    """A rig as nodes below a scaled armature, as Mixamo's are, with one animation of linear keys."""

    def __init__(self, rig):
        self.data = b""
        self.document = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "animations": []}
        self.rig, count = rig.transformed(np.eye(3), 100), len(rig.names)
        nodes = [{"name": name, "translation": self.rig.local(at)[0].tolist()} for at, name in enumerate(rig.names)]
        nodes.append({"name": "Armature", "matrix": np.diag([0.01, 0.01, 0.01, 1]).ravel().tolist()})
        for joint, parent in enumerate(rig.parents):
            nodes[parent].setdefault("children", []).append(joint)
        self.document |= {"nodes": nodes, "skins": [{"joints": list(range(count))}]}

    def accessor(self, values, dtype="<f4", **more):
        values = np.asarray(values).reshape(len(values), -1)
        stored = (values if dtype == "<f4" else np.round(values * np.iinfo(dtype).max)).astype(dtype)
        padded = np.pad(stored, ((0, 0), (0, 4)))  # so that every view has a stride
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": padded.nbytes, "byteStride": padded.strides[0]}
        self.data += padded.tobytes()
        accessor = {"bufferView": len(self.document["bufferViews"]), "count": len(values), "normalized": dtype != "<f4"}
        accessor |= {"componentType": {"<f4": 5126, "<i2": 5122, "<i1": 5120}[dtype]}
        accessor |= {"type": {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[values.shape[1]], **more}
        self.document["bufferViews"].append(view)
        self.document["accessors"].append(accessor)
        return len(self.document["accessors"]) - 1

    def animate(self, name, tracks):
        """`tracks` is {(node, path): (times, output accessor, interpolation)}."""
        samplers = [{"input": self.accessor(t), "output": out, "interpolation": how} for t, out, how in tracks.values()]
        channels = [{"sampler": at, "target": {"node": node, "path": path}} for at, (node, path) in enumerate(tracks)]
        self.document["animations"].append({"name": name, "samplers": samplers, "channels": channels})
        return self

    def walk(self, name="Walk", dtype="<f4", interpolation="LINEAR", frames=slice(None)):
        times, tracks = (np.arange(len(self.rig.points)) / FPS)[frames], {}
        for joint in range(len(self.rig.names)):
            offset, shifts, turns = self.rig.local(joint)
            tracks[joint, "rotation"] = (times, self.accessor(turns.as_quat()[frames], dtype), interpolation)
            if np.abs(shifts - offset).max() > 1e-6:
                tracks[joint, "translation"] = (times, self.accessor(shifts[frames]), interpolation)
        return self.animate(name, tracks)

    def set(self, keys, value):
        place = self.document
        for key in keys[:-1]:
            place = place[key]
        place[keys[-1]] = value

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps(self.document | {"buffers": [{"uri": uri, "byteLength": len(self.data)}]})


class Fbx:
    """An ASCII FBX of a rig, in centimetres with Z up, with one take that lasts from 0 to `stop` seconds."""

    TICKS = 46186158000  # in a second
    STEP, LINEAR, EASED = 0x2, 0x4, 0x408  # the last is cubic, with the flat tangents that follow

    def __init__(self, rig, stop=9, time_mode=6):
        self.rig, self.time_mode = rig.transformed([[1, 0, 0], [0, 0, -1], [0, 1, 0]], 100), time_mode
        self.objects, self.links, self.models = [], [], {}
        self.take = self.add("AnimationStack", "AnimStack::Walk", LocalStart=0, LocalStop=stop * self.TICKS)
        self.layer = self.add_layer("Base")
        for joint, name in enumerate(rig.names):
            rest = {"Lcl Translation": "{},{},{}".format(*self.rig.local(joint)[0])}
            self.models[joint] = self.add("Model", f"Model::{name}", "LimbNode", **rest)
            self.link(self.models[joint], self.models.get(rig.parents[joint], 0))

    def add(self, kind, name, subtype="", body="", **properties):
        self.objects.append(f'{kind}: {len(self.objects) + 1}, "{name}", "{subtype}" {{\n{body}{_block(properties)}}}')
        return len(self.objects)

    def link(self, child, parent, slot=None):
        self.links.append(f'C: "OP",{child},{parent}, "{slot}"' if slot else f'C: "OO",{child},{parent}')

    def add_layer(self, name, **properties):
        self.link(layer := self.add("AnimationLayer", f"AnimLayer::{name}", **properties), self.take)
        return layer

    def animate(self, joint, path, times, keys, flags=LINEAR, more=""):
        node = self.add("AnimationCurveNode", f"AnimCurveNode::{path[0]}")
        self.link(node, self.layer), self.link(node, self.models[joint], f"Lcl {path}")
        for axis, values in zip("XYZ", np.transpose(keys), strict=True):
            arrays = {"KeyTime": [round(time * self.TICKS) for time in times], "KeyValueFloat": values.round(6)}
            arrays |= {"KeyAttrFlags": [flags], "KeyAttrDataFloat": [0] * 4, "KeyAttrRefCount": [len(values)]}
            body = "".join(f"{key}: *{len(row)} {{\na: {','.join(map(str, row))}\n}}\n" for key, row in arrays.items())
            self.link(self.add("AnimationCurve", "AnimCurve::", body=body + more), node, f"d|{axis}")
        return self

    def walk(self, start=2.0, fps=FPS, joints=None):
        times = start + np.arange(len(self.rig.points)) / fps
        for joint in self.models if joints is None else joints:
            _, translations, rotations = self.rig.local(joint)
            self.animate(joint, "Translation", times, translations)
            self.animate(joint, "Rotation", times, rotations.as_euler("xyz", True))
        return self

    def text(self):
        settings = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1, "CoordAxis": 0, "UnitScaleFactor": 1}
        header = "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}\n"
        header += f"GlobalSettings: {{\n{_block(settings | {'TimeMode': self.time_mode})}}}"
        return "\n".join([header, "Objects: {", *self.objects, "}", "Connections: {", *self.links, "}", ""])


def _block(properties):
    rows = "".join(f'P: "{key}", "", "", "A",{value}\n' for key, value in properties.items())
    return f"Properties70: {{\n{rows}}}\n"


def two_people(rig):
    """The rig twice under one root: Ann, and Bob 2 m to her left."""
    count, aside = len(rig.names), np.array([2, 0, 0])
    origin, still = np.zeros_like(rig.points[:, :1]), np.broadcast_to(np.eye(3), rig.turns[:, :1].shape)
    return replace(
        rig,
        names=["Stage", "Ann", *rig.names[1:], "Bob", *rig.names[1:]],
        parents=[-1, *(0 if parent < 0 else parent + first for first in (1, 1 + count) for parent in rig.parents)],
        rest=np.concatenate([origin[0], rig.rest, rig.rest + aside]),
        points=np.concatenate([origin, rig.points, rig.points + aside], axis=1),
        turns=np.concatenate([still, rig.turns, rig.turns], axis=1),
    )
