"""The rig that an exported policy carries: all that decides how it moves, and no mesh that is only drawn."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....native import Rig
from ..inputs import input_checksums, record_origin
from ..stored_options import Options, paths_in, temporary_file

MOST_CHARACTERS = 16 << 20


def packed_rig(options: Options) -> dict[str, Any] | None:
    """None for a built-in rig, for a file that is not there, and for one that is past the limit."""
    path = dict(paths_in(options)).get("rig")
    if not (path and Path(path).is_file()):
        return None
    text = Rig.load(path).to_mjcf()
    return {"mjcf": text, "checksums": input_checksums({"rig": path})} if len(text) <= MOST_CHARACTERS else None


def with_packed_rig(options: Options, packed: Mapping[str, Any] | None) -> dict[str, Any]:
    """Where the rig's own file was not found, the options name a temporary one."""
    if not packed or Path(options["rig"]).is_absolute():
        return dict(options)
    copy = temporary_file(Path(options["rig"]).name, packed["mjcf"])
    record_origin(copy, packed["checksums"], [copy])
    return {**options, "rig": str(copy)}
