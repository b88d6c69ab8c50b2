"""The table of commands, and how every one of them ends.

A command's module imports what it needs inside the function, so that `--help` loads no numpy.
"""

import io
import sys

import typer

from .bench import bench
from .check import check
from .compare import compare
from .convert import convert
from .correct import correct
from .demo import demo
from .evaluate import evaluate
from .evaluate_scorer import evaluate_scorer
from .export import export
from .filter import filter_
from .info import info
from .label import label
from .moves import moves
from .rate import rate
from .replay import replay
from .score import score
from .serve import serve
from .train import train
from .train_scorer import train_scorer
from .view import view
from .watch import watch

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def surefoot() -> None:
    """Teach simulated bodies to move, and tell how physical a motion is."""


COMMANDS = (
    demo,
    score,
    compare,
    correct,
    filter_,
    label,
    rate,
    train_scorer,
    evaluate_scorer,
    moves,
    info,
    convert,
    view,
    train,
    evaluate,
    watch,
    replay,
    export,
    serve,
    check,
    bench,
)
for command in COMMANDS:
    app.command(command.__name__.strip("_").replace("_", "-"))(command)


def _take_any_text(stream: object) -> None:
    """Redirected output is as the files are: UTF-8, with its own line ends. Windows would give it a code page."""
    if isinstance(stream, io.TextIOWrapper):
        errors = "backslashreplace" if stream.errors == "strict" else stream.errors
        stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors=errors, newline="\n")


def main() -> None:
    """Exit with 0 on success, 1 on bad input or a failed check, 2 on bad usage and 130 on Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        _take_any_text(stream)
    try:
        app(prog_name="surefoot")
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
