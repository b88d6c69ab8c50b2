"""A model's XML as one tree, with its includes in place, and as the text that MuJoCo's parser is given.

Reading the XML here first lets a model that is too large be refused before MuJoCo expands it.
"""

import os
import re
import xml.etree.ElementTree as ET
from pathlib import Path
from xml.parsers import expat

MAX_BYTES = 128 << 20  # of all the files together
MAX_FILES = 128
MAX_ELEMENTS = 1 << 19
MAX_DEPTH = 1100
PARSER_DEPTH = 400  # MuJoCo's parser stops at 500 levels in one file
ESCAPES = str.maketrans({own: f"&#{ord(own)};" for own in "\t\n\r"} | {"&": "&amp;", "<": "&lt;", '"': "&quot;"})


class Element(ET.Element):
    """An element that knows where it was written."""

    file: Path | None = None
    line = 0


class Sources:
    """The files of one model, within the limits, and the lines that were made of them."""

    def __init__(self, main: Path | None = None) -> None:
        self.main = main
        self.texts: dict[str, bytes] = {}  # by name, what MuJoCo reads in place of files
        self._lines: list[ET.Element | None] = [None]
        self.files: list[Path] = []  # those that were read
        self._bytes = self._elements = 0

    def read(self, path: Path) -> Element:
        self.files.append(path)
        if len(self.files) > MAX_FILES:
            raise ValueError(f"The model is past the limit of {MAX_FILES} files.")
        with path.open("rb") as file:
            return self.parse(file.read(MAX_BYTES - self._bytes + 1), path)

    def parse(self, data: str | bytes, file: Path | None = None) -> Element:
        encoding, data = ("utf-8", data.encode()) if isinstance(data, str) else (None, data)
        self._bytes += len(data)
        if self._bytes > MAX_BYTES:
            raise ValueError(f"The model is past the limit of {MAX_BYTES >> 20} MiB of XML.")
        self._elements += data.count(b"<") - data.count(b"</")
        if self._elements > MAX_ELEMENTS:
            raise ValueError(f"The model has {self._elements:,} elements, but at most {MAX_ELEMENTS:,} are supported.")
        data = _strict(data)
        skipped = data[: len(data) - len(data := data.lstrip())].count(b"\n")
        try:
            return _tree(data, encoding, file, skipped)
        except expat.ExpatError as error:
            fault = f"{expat.ErrorString(error.code)}, at line {error.lineno + skipped}"
        except LookupError as error:
            fault = str(error)
        raise ValueError(f"{file.name if file else 'The text'} is not well-formed XML: {fault}.")

    def with_includes(self, root: Element, seen: set[Path] | None = None) -> Element:
        """As in MuJoCo, an include is looked for beside the main file and then beside the file that names it."""
        seen = {root.file.resolve()} if seen is None and root.file else seen or set()
        folders = [path.parent for path in (self.main, root.file) if path]

        def included(element: ET.Element) -> Element:
            name = element.get("file", "")
            if len(element):
                raise ValueError(f"The <include> of {name[:200]!r} has children, but must be empty.")
            if not (path := find_file(name, folders)):
                hint = "" if self.main else " A text has no folder: use Rig.load."
                raise ValueError(f"The model includes {name[:200]!r}, which does not exist.{hint}")
            if path.resolve() in seen:
                raise ValueError(f"{path.name} is included more than once.")
            seen.add(path.resolve())
            return self.with_includes(self.read(path), seen)

        for parent in [element for element in root.iter() if len(element) and element.find("include") is not None]:
            parent[:] = [new for old in parent for new in (included(old) if old.tag == "include" else [old])]
        return root

    def publish(self, root: ET.Element, depth: int = 0) -> str:
        """Put a tree in `texts`, and give its name there. No two of the texts use the same line numbers."""
        deep: list[tuple[ET.Element, ET.Element]] = []
        stack = [(root, 0)]
        while stack:
            element, level = stack.pop()
            if depth + level > MAX_DEPTH or len(deep) + len(self.texts) > MAX_FILES:
                raise ValueError(f"The model's elements are nested too deep: at most {MAX_DEPTH} levels are supported.")
            if level < PARSER_DEPTH:
                stack += [(child, level + 1) for child in element if len(child)]
            else:
                deep.append((element, ET.Element("mujoco")))
        for element, holder in deep:
            holder.extend(element)
            element[:] = [ET.Element("include", file=self.publish(holder, depth + PARSER_DEPTH))]
        padding, (text, elements) = "\n" * (len(self._lines) - 1), lines_of(root)
        self._lines += elements
        self.texts[name := f"surefoot_{len(self.texts)}.xml"] = (padding + text).encode()
        for element, holder in deep:
            element[:] = holder
        return name

    def located(self, message: str) -> str:
        """With the line numbers of `texts` turned into those of the user's files."""

        def place(match: re.Match[str]) -> str:
            own = self._lines[int(match[1])] if int(match[1]) < len(self._lines) else None
            if not isinstance(own, Element):
                return ""
            return f", line {own.line}" + (f" of {own.file.name}" if own.file and own.file != self.main else "")

        return re.sub(r",? line (\d+)", place, message)


def find_file(name: str, folders: list[Path]) -> Path | None:
    paths = (folder / name.replace("\\", "/") for folder in folders)
    return next(filter(os.path.isfile, paths), None)  # Path.is_file raises if the name is too long


def lines_of(root: ET.Element) -> tuple[str, list[ET.Element | None]]:
    """The text, with one tag on each line, and the element that each line opens.

    There is no recursion, since a long chain of bodies is deeper than Python's stack.
    """
    lines: list[str] = []
    elements: list[ET.Element | None] = []
    stack: list[tuple[ET.Element | str, int]] = [(root, 0)]
    while stack:
        element, depth = stack.pop()
        elements.append(None if isinstance(element, str) else element)
        if not isinstance(element, str):
            attributes = "".join(f' {name}="{value.translate(ESCAPES)}"' for name, value in element.items())
            if len(element):
                stack += [(f"</{element.tag}>", depth), *((child, depth + 1) for child in reversed(element))]
            element = f"<{element.tag}{attributes}{'>' if len(element) else ' />'}"
        lines.append("  " * min(depth, 32) + element)
    return "\n".join(lines) + "\n", elements


def _strict(data: bytes) -> bytes:
    """MuJoCo takes what XML forbids: dashes in a comment, a bare &, attributes with no space between them."""
    data = re.sub(rb"(?s)<!--.*?(-->|\Z)", lambda comment: b"\n" * comment[0].count(b"\n"), data)
    if b"\0" in data[:4]:  # UTF-16
        return data
    return re.sub(rb'(="[^"<]*")(?=\w+=)', rb"\1 ", re.sub(rb"&(?!#?\w+;)", b"&amp;", data))


def _tree(data: bytes, encoding: str | None, file: Path | None, skipped: int) -> Element:
    parser, stack = expat.ParserCreate(encoding), [Element("")]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes)
        element.file, element.line = file, parser.CurrentLineNumber + skipped
        stack[-1].append(element)
        stack.append(element)
        if len(stack) > MAX_DEPTH:
            raise ValueError(f"The model's elements are nested too deep: at most {MAX_DEPTH} levels are supported.")

    def entity(name: str, *_: object) -> None:
        raise ValueError(f"The DOCTYPE declares the entity {name!r}, which MuJoCo does not expand. Remove it.")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda tag: stack.pop()
    parser.EntityDeclHandler = parser.AttlistDeclHandler = entity
    parser.Parse(data, True)
    return stack[0][0]  # pyright: ignore[reportReturnType]
