"""The learned scorer. Its modules load torch only where they need it, and this one never does."""

import os
from pathlib import Path

SHIPPED = Path(__file__).with_name("scorer.safetensors")


def weights_file(path: str | os.PathLike[str] | None) -> Path:
    """The file that was named, or else the shipped one."""
    if path is None:
        return SHIPPED
    if not Path(path).is_file():
        raise ValueError(f"{os.fspath(path)}: no such scorer. Name a file that `surefoot train-scorer` wrote.")
    return Path(path).absolute()
