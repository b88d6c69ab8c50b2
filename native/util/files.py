"""Writing a file so that a failure leaves the earlier one whole, and naming one from a folder."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Windows moves no file that a program has open. A reader or a virus scanner soon lets go, and a spreadsheet does not.
IN_USE = (5, 32)  # its errors for the target and for the draft
PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)  # s


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft's path, with the same suffix, that takes the place of `path` if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        _move(draft, path)
    except OSError as error:
        if error.errno and error.filename in (None, draft, str(draft)):  # name the file that the user knows
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def way_to(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> str:
    """From the folder, with forward slashes. On Windows there is no way to another drive, and the path stays whole."""
    try:
        path = os.path.relpath(path, folder)  # noqa: TID251
    except ValueError:
        path = os.fspath(path)
    return path.replace(os.sep, "/")


def _move(draft: Path, path: Path) -> None:
    for pause in PAUSES:
        try:
            draft.replace(path)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in IN_USE:
                raise
            time.sleep(pause)
    raise PermissionError(f"cannot replace {path}, which is read-only or open in another program. Close it there.")
