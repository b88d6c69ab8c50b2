"""JSON: DeepMimic's frames, or the lists and dicts that any other container of arrays could hold."""

import json
import re
from pathlib import Path

from ..clip import Clip, Options
from . import deepmimic, keys, values
from .files import damaged, decode, read_bytes

SUFFIXES = (".json",)
_KEYS = ("frames", "rh", *keys.POSE, *keys.ROOT, *keys.BODY, *keys.TRANSLATION, *keys.MOTION)
_MOTION = re.compile(rf'^\[\[\[[-\d]|"({"|".join(_KEYS)})":\[\[|"({"|".join(keys.ROOT)}|poses)":\[[-\d]'.encode())


def claims(path: Path) -> bool:
    """Most JSON files near motions are settings."""
    return deepmimic.claims(path, _MOTION)


def read(path: Path, options: Options) -> list[Clip]:
    text = decode(read_bytes(path))
    with damaged("JSON", ValueError):
        document = json.loads(text)
    if isinstance(document, dict):
        frames = next((value for key, value in document.items() if key.lower() == "frames"), None)
        if isinstance(frames, list) and all(isinstance(row, list) for row in frames[:1]):
            return deepmimic.read_document(document)
    return values.read_value(document, options)
