"""Getting at a file's bytes, within limits."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MOST_BYTES = 2**31


class MissingFileError(FileNotFoundError, ValueError):
    """Both what Python's users expect of a missing file, and what Surefoot's expect of bad input."""


def suffix_of(path: Path) -> str:
    """The suffix that names the format, in lower case and whether or not .gz follows."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unpacked_limit(packed: int) -> int:
    """Motion data packs by a factor of 2 to 20. A file that grows far more than that is made to fill the memory."""
    return min(MOST_BYTES, 2**26 + 100 * packed)


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise MissingFileError(f"{path}: no such file.")
    size = path.stat().st_size
    if size > MOST_BYTES:
        raise ValueError(f"it has {size:,} bytes, and the limit is {MOST_BYTES:,}.")
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    parts, room = [], unpacked_limit(size)
    with damaged("gzip", OSError), gzip.open(path) as file:
        while room >= 0 and (part := file.read(2**22)):
            parts.append(part)
            room -= len(part)
    if room < 0:
        raise ValueError(f"it unpacks to more than {unpacked_limit(size):,} bytes. If that is right, unpack it first.")
    return b"".join(parts)


def check_encoding(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError("its text is in UTF-16. Save it as UTF-8.")
    return data


def decode(data: bytes) -> str:
    return check_encoding(data).decode("utf-8-sig", errors="replace")


@contextmanager
def damaged(kind: str, *also: type[BaseException]) -> Iterator[None]:
    """Report as bad input the errors that come of a file whose parts are missing, or of the wrong type."""
    try:
        yield
    except (
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        EOFError,
        RecursionError,
        zlib.error,
        *also,
    ) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise ValueError(f"this {kind} file is damaged or cut short ({problem[:200]}).") from error


def tidy_rate(fps: float, tolerance: float) -> float:
    """The round rate that a frame time was rounded from: 0.008333 s is 120 frames a second."""
    usual = (round(fps), round(fps * 2) / 2, round(fps * 1.001) / 1.001) if 0 < fps < 1e6 else ()
    return float(next((rate for rate in usual if abs(rate - fps) <= tolerance * fps), fps))
