"""An MJCF file as one XML tree, with its includes in place."""

import os
import re
import xml.etree.ElementTree as ET
from pathlib import Path

MAX_BYTES = 8 << 20  # of all the files together
MAX_INCLUDES = 128
MAX_ELEMENTS = 65_536
COMMENT = re.compile(rb"<!--.*?(-->|\Z)", re.DOTALL)


def parse(data: str | bytes, origin: str) -> ET.Element:
    if len(data) > MAX_BYTES:
        raise ValueError(f"{origin} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    parser = ET.XMLParser(target=_Builder(), encoding="utf-8" if isinstance(data, str) else None)
    data = data.encode() if isinstance(data, str) else data
    # MuJoCo takes comments that XML forbids, such as rules of dashes. Their lines stay, for the messages.
    data = COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), data)
    try:
        return _bounded(ET.fromstring(data.lstrip(), parser))
    except (ET.ParseError, LookupError) as error:
        raise ValueError(f"{origin} is not well-formed XML: {error}.") from None


def _bounded(root: ET.Element) -> ET.Element:
    if (count := sum(1 for _ in root.iter())) > MAX_ELEMENTS:
        raise ValueError(f"The model has {count} elements, but at most {MAX_ELEMENTS} are supported.")
    return root


class _Builder(ET.TreeBuilder):
    def doctype(self, name: str, pubid: str, system: str) -> None:
        raise ValueError("MJCF has no DOCTYPE, but this file declares one. Remove it.")


def load(path: Path) -> ET.Element:
    """As in MuJoCo, an include is looked for beside the main file and then beside the file that names it."""
    seen: set[Path] = set()
    budget = MAX_BYTES

    def read(file: Path) -> ET.Element:
        nonlocal budget
        if file.resolve() in seen:
            raise ValueError(f"{file.name} is included more than once.")
        seen.add(file.resolve())
        budget -= file.stat().st_size
        if budget < 0 or len(seen) > MAX_INCLUDES:
            raise ValueError(f"The model is past the limit of {MAX_BYTES >> 20} MiB in {MAX_INCLUDES} files.")
        root = parse(file.read_bytes(), file.name)
        for parent in [element for element in root.iter() if element.find("include") is not None]:
            parent[:] = [new for old in parent for new in (included(old, file) if old.tag == "include" else [old])]
        return root

    def included(element: ET.Element, includer: Path) -> ET.Element:
        if len(element):
            raise ValueError(f"An <include> in {includer.name} has children, but must be empty.")
        name = element.get("file", "").replace("\\", "/")
        for folder in (path.parent, includer.parent):
            if os.path.isfile(folder / name):  # noqa: PTH113 (Path.is_file raises if the name is too long)
                return read(folder / name)
        raise ValueError(f"{includer.name} includes {name!r}, which does not exist.")

    return _bounded(read(path))
