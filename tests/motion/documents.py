"""The walk as AMC, DeepMimic, glTF and FBX files, written without the product's help."""

import base64
import json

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

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps(self.document | {"buffers": [{"uri": uri, "byteLength": len(self.data)}]})


def fbx(rig, start=2.0):
    """An ASCII FBX in centimetres with Z up, whose take begins `start` seconds before its first key."""
    rig, tick = rig.transformed([[1, 0, 0], [0, 0, -1], [0, 1, 0]], 100), 46186158000
    times = ",".join(str(round((start + frame / FPS) * tick)) for frame in range(len(rig.points)))
    span = f'P: "LocalStart", "KTime", "", "",0\nP: "LocalStop", "KTime", "", "",{9 * tick}'
    objects = [
        f'AnimationStack: 1, "AnimStack::Walk", "" {{\nProperties70: {{\n{span}\n}}\n}}',
        'AnimationLayer: 2, "AnimLayer::Base", "" {\n}',
    ]
    links = ['C: "OO",2,1']
    for joint, name in enumerate(rig.names):
        offset, shifts, turns = rig.local(joint)
        model = 100 * (joint + 1)
        rest = 'P: "Lcl Translation", "Lcl Translation", "", "A",{},{},{}'.format(*offset)
        objects.append(f'Model: {model}, "Model::{name}", "LimbNode" {{\nProperties70: {{\n{rest}\n}}\n}}')
        links.append(f'C: "OO",{model},{100 * (rig.parents[joint] + 1)}')
        for node, path, keys in (
            (model + 10, "Translation", shifts),
            (model + 20, "Rotation", turns.as_euler("xyz", True)),
        ):
            objects.append(f'AnimationCurveNode: {node}, "AnimCurveNode::{path[0]}", "" {{\n}}')
            links += [f'C: "OO",{node},2', f'C: "OP",{node},{model}, "Lcl {path}"']
            for curve, axis, values in zip(range(node + 1, node + 4), "XYZ", keys.T, strict=True):
                arrays = {"KeyTime": times, "KeyValueFloat": ",".join(f"{value:.6f}" for value in values)}
                arrays |= {"KeyAttrFlags": "4", "KeyAttrDataFloat": "0,0,0,0", "KeyAttrRefCount": str(len(values))}
                body = "".join(f"{key}: *{text.count(',') + 1} {{\na: {text}\n}}\n" for key, text in arrays.items())
                objects.append(f'AnimationCurve: {curve}, "AnimCurve::", "" {{\n{body}}}')
                links.append(f'C: "OP",{curve},{node}, "d|{axis}"')
    settings = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1, "CoordAxis": 0, "UnitScaleFactor": 1, "TimeMode": 6}
    settings = "\n".join(f'P: "{key}", "int", "Integer", "",{value}' for key, value in settings.items())
    header = "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}\n"
    header += f"GlobalSettings: {{\nProperties70: {{\n{settings}\n}}\n}}"
    return "\n".join([header, "Objects: {", *objects, "}", "Connections: {", *links, "}", ""])
