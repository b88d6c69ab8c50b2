"""Importing the packages that come with an extra."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f'This needs {module}. In Surefoot\'s folder, run: pip install ".[{extra}]"') from error
