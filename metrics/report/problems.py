"""Errors, for a page that may be shared."""

import os
import re
from pathlib import Path

from ..columns import Row


def named_problem(row: Row) -> str:
    """Why a row failed, with its file's name if the error lacks it."""
    problem, name = without_folders(row["status"], row["file"]), Path(row["file"]).name
    return problem if name in problem else f"{name}: {problem}"


def without_folders(problem: str, file: str) -> str:
    """An error may name the file, a skeleton beside it or any other by its absolute path."""
    for folder in sorted({str(Path(file).absolute().parent), str(Path(file).resolve().parent)}, key=len, reverse=True):
        problem = problem.replace(" ".join(folder.split()) + os.sep, "")
    return re.sub(r"""(?<![^\s'"(])(?:/(?:[^/\s]+/)+|(?:[A-Za-z]:|\\)[\\/]+(?:[^\\/:'"]+[\\/]+)*)""", "", problem)
