"""Progress, on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import typer

LOG_SECONDS = 20
Show = Callable[[float, str], None]  # the share that is done, and what to say


@contextmanager
def progress(first: str) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    terminal, said = sys.stderr.isatty(), time.monotonic()
    columns = BarColumn(20), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(first, total=1)

    def show(share: float, text: str) -> None:
        nonlocal said
        if terminal:
            bar.update(task, completed=share, description=text)
        elif time.monotonic() > said + LOG_SECONDS:
            said = time.monotonic()
            typer.echo(text, err=True)

    with bar if terminal else ExitStack():
        yield show


def track(steps: Iterable[Any], name: str, total: int) -> Iterator[Any]:
    with progress(name) as show:
        yield from counted(show, steps, name, total)


def counted(show: Show, steps: Iterable[Any], name: str, total: int) -> Iterator[Any]:
    for done, step in enumerate(steps, start=1):
        yield step
        show(done / max(total, 1), f"{name}: {done:,} of {total:,}")
