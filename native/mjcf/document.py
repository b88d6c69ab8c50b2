"""An MJCF file as one XML tree, with its includes in place."""

import xml.etree.ElementTree as ET
from pathlib import Path

MAX_BYTES = 8 << 20  # of all the files together
MAX_INCLUDES = 256


def parse(data: str | bytes, origin: str) -> ET.Element:
    if len(data) > MAX_BYTES:
        raise ValueError(f"{origin} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    try:
        return ET.fromstring(data.lstrip(), ET.XMLParser(target=_Builder()))
    except (ET.ParseError, LookupError) as error:
        raise ValueError(f"{origin} is not well-formed XML: {error}.") from None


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
        name = element.get("file", "").replace("\\", "/")
        for folder in (path.parent, includer.parent):
            if (folder / name).is_file():
                return read(folder / name)
        raise ValueError(f"{includer.name} includes {name!r}, which does not exist.")

    return read(path)
