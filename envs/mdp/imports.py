"""Importing a user's "module:function". A name that came out of a file is not trusted as one that the user typed."""

import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

ALLOW = "SUREFOOT_ALLOW_IMPORT"


class StoredName(str):
    """A name that a policy, a run, a recording or a server gave. It stays marked in whatever options it is put."""


def import_function(name: str) -> Any:
    """The working folder is searched last, so that a file there never hides an installed module."""
    if isinstance(name, StoredName):
        check_allowed(name)
    try:
        with _working_folder_on_path():
            return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"{name!r} cannot be imported: {error}") from error


def is_allowed(module: str) -> bool:
    """Whether the user has named it in the environment variable."""
    return module in os.environ.get(ALLOW, "").replace(",", " ").split()


def check_allowed(name: str) -> None:
    module = name.partition(":")[0]
    if not is_allowed(module) and not local_file(module):
        raise ValueError(
            f"The stored options name {name!r}, but {module!r} is not a file in the working folder, and importing it "
            f"would run its code. If you trust it, allow it with the environment variable {ALLOW}={module}"
        )


def local_file(module: str) -> Path | None:
    """The file that importing the module would run, if it is found from the working folder."""
    file = module_file(module)
    own = Path(*(file.with_suffix("").name,) if file and module == "__main__" else module.split("."))
    places = (Path.cwd() / f"{own}.py", Path.cwd() / own / "__init__.py")
    return file if file and any(file.resolve() == place.resolve() for place in places) else None


def module_file(module: str) -> Path | None:
    """The file that importing the module would run. Nothing is imported to find it."""
    top, *inner = parts = module.split(".")
    if not all(part.isidentifier() for part in parts):
        return None
    if module in sys.modules:
        origin = getattr(sys.modules[module], "__file__", None)
    else:
        with _working_folder_on_path():
            spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else importlib.util.find_spec(top)
            for part in inner:
                spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        origin = spec.origin if spec and spec.has_location else None
    return Path(origin) if origin else None


@contextmanager
def _working_folder_on_path() -> Iterator[None]:
    folder = str(Path.cwd())
    added = folder not in sys.path
    sys.path.extend([folder] * added)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        if added:
            sys.path.remove(folder)
