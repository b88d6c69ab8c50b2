"""Where the clips of one file are written."""

import re
from collections.abc import Sequence
from pathlib import Path


def clip_outputs(out: Path, names: Sequence[str | None]) -> list[Path]:
    """Several go into a folder of the output's name."""
    if len(names) == 1:
        return [out]
    plain = [re.sub(r"[^\w -]+", "_", str(name))[:100] for name in names]
    is_device = re.compile(r"(aux|con|nul|prn|com\d|lpt\d) *", re.IGNORECASE).fullmatch  # on Windows
    if len(set(map(str.casefold, plain))) < len(plain) or any(map(is_device, plain)):
        plain = [f"{index}_{name}" for index, name in enumerate(plain)]
    return [out.with_suffix("") / f"{name}{out.suffix}" for name in plain]
