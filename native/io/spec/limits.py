"""What a model may ask of the compiler, judged from its XML and from the first bytes of its assets."""

import contextlib
import math
import struct
import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path

from ...model.validation import (
    MAX_ACTUATORS,
    MAX_BODIES,
    MAX_DOFS,
    MAX_EQUALITIES,
    MAX_EXPLICIT_PAIRS,
    MAX_GEOMS,
    MAX_SENSORS,
    MAX_TERRAIN,
)

MAX_MESH_BYTES = 64 << 20
MAX_MESHES_BYTES = 256 << 20  # of those that collide or weigh
MAX_MESH_VERTICES = 1 << 20  # of one that is written in the XML
MAX_COPIES = 4096  # of one <replicate>, whose cost grows with their square
MOST = {
    "body": 32_768,  # static ones too
    "geom": MAX_TERRAIN + 4 * MAX_GEOMS,  # some are only drawn
    "dof": MAX_DOFS,
    "site": 16_384,
    "camera": 1024,
    "frame": 32_768,
    "replicate": 1024,
    "attach": 1024,
    "default": 4096,
    "asset": 16_384,
    "actuator": MAX_ACTUATORS,
    "tendon": MAX_ACTUATORS,
    "equality": MAX_EQUALITIES,
    "contact": MAX_EXPLICIT_PAIRS,
    "sensor": MAX_SENSORS,
    "keyframe": 4096,
    "custom": 16_384,
}
MOST_IN_TREE = {"body": MAX_BODIES, "geom": 4 * MAX_GEOMS}
MOST_COPIED = {"reference": 16_384}  # a replicate also copies the sensors, actuators and pairs that name its parts
WORDS = {"dof": "degrees of freedom", "reference": "copies of sensors, actuators or pairs"}
SECTIONS = ("asset", "actuator", "tendon", "equality", "contact", "sensor", "keyframe", "custom")
# Attributes that make the compiler allocate, with the largest product of their numbers.
ALLOCATING = {"nsample": 1024, "actdim": 1024, "dim": 1024, "num": 1024, "resolution": 1 << 26}


def count_elements(root: ET.Element, models: dict[str, Counter[str]]) -> Counter[str]:
    """How many of each kind the model has once it is expanded, or more. `models` are those that it may attach."""
    total: Counter[str] = Counter()
    references: Counter[str | None] = Counter()
    for section in (own for own in root if own.tag in SECTIONS):
        total[section.tag] += len(section)
        references.update(value for own in section.iter() for key, value in own.items() if key != "name")
    total["default"] = sum(1 for _ in root.iter("default"))
    named: dict[str | None, Counter[str]] = {}
    stack = [(world, iter(world), Counter[str]()) for world in reversed(root.findall("worldbody"))]
    while stack:
        element, children, inside = stack[-1]
        for child in children:
            if len(child):
                stack.append((child, iter(child), Counter()))
                break
            inside[child.tag] += 1
            inside["reference"] += references[child.get("name")]
            if child.tag in ("joint", "freejoint"):
                inside["dof"] += {"free": 6, "ball": 3}.get(child.get("type", child.tag.removesuffix("joint")), 1)
            if child.tag == "attach":
                own = named.get(child.get("body") or child.get("frame")) or sum((own for *_, own in stack), total)
                inside.update(models.get(child.get("model", ""), own))
                _check_counts(inside)
        else:
            stack.pop()
            if element.tag == "replicate":
                inside = Counter({kind: count * _copies(element) for kind, count in inside.items()})
                _check_counts(inside, MOST | MOST_COPIED)
            inside[element.tag] += 1
            inside["reference"] += references[element.get("name")]
            named[element.get("name", "")] = inside
            (stack[-1][2] if stack else total).update(inside)
            _check_counts(inside, MOST | MOST_IN_TREE if element.tag == "body" and inside["dof"] else MOST)
    _check_counts(total)
    return total


def check_attributes(root: ET.Element) -> None:
    for element in root.iter():
        for name in ALLOCATING.keys() & element.keys():
            if not math.prod(numbers(element.attrib[name])) <= ALLOCATING[name]:
                raise ValueError(f"A <{element.tag}> has a {name} past the limit of {ALLOCATING[name]:,}.")
    for mesh in root.iterfind("asset/mesh"):
        if max(numbers(mesh.get("params", "")), default=0) > 256:
            raise ValueError(f"The built-in mesh {mesh.get('name')!r} has params past the limit of 256.")
        if len(mesh.get("vertex", "").split(maxsplit=3 * MAX_MESH_VERTICES)) > 3 * MAX_MESH_VERTICES:
            raise ValueError(f"The mesh {mesh.get('name')!r} is past the limit of {MAX_MESH_VERTICES:,} vertices.")


def check_mesh_files(paths: list[Path]) -> None:
    sizes = [path.stat().st_size for path in paths]
    for path, size in zip(paths, sizes, strict=True):
        if size > MAX_MESH_BYTES:
            raise ValueError(f"The mesh {path.name} is past the limit of {MAX_MESH_BYTES >> 20} MiB. Simplify it.")
    if sum(sizes) > MAX_MESHES_BYTES:
        raise ValueError(f"The meshes that collide or weigh are past the limit of {MAX_MESHES_BYTES >> 20} MiB in all.")


def height_count(path: Path) -> int:
    """From the header of a PNG, or of MuJoCo's own format. No format takes over 8 bytes a point, and some room."""
    with path.open("rb") as file:
        header = file.read(24).ljust(24, b"\0")
    sides = struct.unpack(">II", header[16:]) if header.startswith(b"\x89PNG") else struct.unpack("<II", header[:8])
    return max(math.prod(sides), path.stat().st_size // 16)


def numbers(text: str) -> list[float]:
    """Those at its start that can be read. MuJoCo refuses the others, with a better message than ours."""
    values = []
    with contextlib.suppress(ValueError):
        for word in text.split(maxsplit=16)[:16]:
            values.append(abs(float.fromhex(word) if "x" in word.lower() else float(word)))
    return values


def _copies(replicate: ET.Element) -> int:
    count = max(numbers(replicate.get("count", "")), default=1)
    if not count <= MAX_COPIES:
        raise ValueError(
            f"A <replicate> makes {count:,.0f} copies, but at most {MAX_COPIES:,} are supported. Nest two."
        )
    return int(count)


def _check_counts(counts: Counter[str], limits: dict[str, int] = MOST) -> None:
    for kind, count in counts.items():
        if count > (most := limits.get(kind, math.inf)):
            what = WORDS.get(kind, f"{kind} elements")
            raise ValueError(f"The model has {count} {what}, but at most {most} are supported.")
