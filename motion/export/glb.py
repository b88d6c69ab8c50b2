"""Writing GLB: the skeleton, one animation, and a body skinned to it so that any viewer shows something."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ...native.rotations import inverse, rotate
from ..body.data import MotionData
from ..body.joints import Array, direction
from ..body.skeleton import Skeleton
from .rigging import export_skeleton
from .skin import Mesh, skinned_mannequin

GENERATOR, VERSION = "Surefoot", 1
COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"
_FLOAT, _SHORT = 5126, 5123
_VERTICES, _INDICES = 34962, 34963


class _Buffer:
    def __init__(self) -> None:
        self.data = bytearray()
        self.views: list[dict[str, Any]] = []
        self.accessors: list[dict[str, Any]] = []

    def add(self, values: np.ndarray, component: int = _FLOAT, target: int | None = None) -> int:
        """Store (count, width) values, and give their accessor's index."""
        table = np.ascontiguousarray(values, COMPONENTS[component]).reshape(len(values), -1)
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": table.nbytes}
        self.data += table.tobytes() + bytes(-table.nbytes % 4)
        self.accessors.append(
            {
                "bufferView": len(self.views),
                "componentType": component,
                "count": len(table),
                "type": next(name for name, width in WIDTHS.items() if width == table.shape[1]),
                "min": table.min(axis=0).tolist(),
                "max": table.max(axis=0).tolist(),
            }
        )
        self.views.append(view | ({"target": target} if target else {}))
        return len(self.accessors) - 1


def write(motion: MotionData, path: Path) -> None:
    skeleton, landmarks = export_skeleton(motion)
    buffer, joints = _Buffer(), len(skeleton.names)
    document = {
        "asset": {"version": "2.0", "generator": GENERATOR},
        "scene": 0,
        "scenes": [{"nodes": [0, joints]}],
        "nodes": [*_nodes(skeleton), {"name": "Body", "mesh": 0, "skin": 0}],
        "skins": [{"joints": list(range(joints)), "inverseBindMatrices": buffer.add(_inverse_binds(skeleton))}],
        "meshes": [{"name": "Body", "primitives": [_primitive(skinned_mannequin(skeleton, landmarks), buffer)]}],
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0}}],
        "animations": [_animation(motion, skeleton, buffer)],
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": [{"byteLength": len(buffer.data)}],
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    chunks = {JSON_CHUNK: text + b" " * (-len(text) % 4), BINARY_CHUNK: buffer.data}
    body = b"".join(struct.pack("<I4s", len(data), kind) + data for kind, data in chunks.items())
    path.write_bytes(struct.pack("<4sII", MAGIC, 2, 12 + len(body)) + body)


def _xyzw(rotations: Array) -> Array:
    return np.roll(direction(rotations), -1, axis=-1)


def _nodes(skeleton: Skeleton) -> list[dict[str, Any]]:
    rest = zip(skeleton.names, skeleton.offsets.tolist(), _xyzw(skeleton.at_rest().rotations[0]).tolist(), strict=True)
    nodes = [{"name": name, "translation": offset, "rotation": rotation} for name, offset, rotation in rest]
    for joint, parent in enumerate(skeleton.parents[1:], start=1):
        nodes[parent].setdefault("children", []).append(joint)
    return nodes


def _inverse_binds(skeleton: Skeleton) -> Array:
    """From the world to each joint at rest, column by column."""
    positions_world, rotations_world = (frames[0] for frames in skeleton.at_rest().world())
    to_local = inverse(rotations_world)
    matrices = np.tile(np.eye(4), (len(positions_world), 1, 1))
    matrices[:, :3, :3], matrices[:, 3, :3] = (
        rotate(to_local[:, None], np.eye(3)),
        rotate(to_local, -positions_world),
    )
    return matrices


def _primitive(mesh: Mesh, buffer: _Buffer) -> dict[str, Any]:
    only_first = np.tile([1, 0, 0, 0], (len(mesh.joints), 1))
    attributes = {
        "POSITION": buffer.add(mesh.vertices, target=_VERTICES),
        "NORMAL": buffer.add(mesh.normals, target=_VERTICES),
        "COLOR_0": buffer.add(mesh.colours, target=_VERTICES),
        "JOINTS_0": buffer.add(mesh.joints[:, None] * only_first, _SHORT, _VERTICES),
        "WEIGHTS_0": buffer.add(only_first, target=_VERTICES),
    }
    return {"attributes": attributes, "indices": buffer.add(mesh.triangles.ravel(), _SHORT, _INDICES), "material": 0}


def _animation(motion: MotionData, skeleton: Skeleton, buffer: _Buffer) -> dict[str, Any]:
    rotations = _xyzw(skeleton.rotations)
    flips = np.where(np.sum(rotations[1:] * rotations[:-1], axis=-1, keepdims=True) < 0, -1, 1)
    rotations[1:] *= np.cumprod(flips, axis=0)  # some importers interpolate the components as they stand
    tracks = {(joint, "rotation"): rotations[:, joint] for joint in range(len(skeleton.names))}
    tracks |= {(joint, "translation"): values for joint, values in skeleton.translations.items()}
    times = buffer.add(np.arange(len(rotations)) / motion.fps)
    metadata = {
        "version": VERSION,
        "fps": motion.fps,
        "loop": motion.loop,
        "floor": motion.floor,
        "prompt": motion.prompt,
    }
    return {
        "name": motion.name,
        "samplers": [{"input": times, "output": buffer.add(values)} for values in tracks.values()],
        "channels": [{"sampler": at, "target": {"node": node, "path": path}} for at, (node, path) in enumerate(tracks)],
        "extras": {"surefoot": {key: value for key, value in metadata.items() if value is not None}},
    }
