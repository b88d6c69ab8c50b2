"""A run's log, as progress.csv and as TensorBoard's events."""

import csv
import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ...native.util.files import replacing

LOG = "progress.csv"
Row = dict[str, float]


class Log:
    def __init__(self, folder: Path, updates: int) -> None:
        """It goes on after that many updates. A damaged file is kept under another name."""
        self._file = folder / LOG
        rows, damaged = parse_log(folder)
        if damaged:
            kept = self._file.with_name(f"{LOG}.damaged")
            kept.write_bytes(self._file.read_bytes())
            warnings.warn(f"{self._file} is damaged. Going on with its good rows; it is kept as {kept}.", stacklevel=1)
        self.rows = [row for row in rows if row["updates"] <= updates]
        self._rewrite()
        self._events = _Events(folder / "tensorboard") if find_spec("tensorboard") else None

    def add(self, row: Row) -> None:
        same_columns = bool(self.rows) and list(row) == list(self.rows[0])
        self.rows.append(row)
        if same_columns:
            self._unwritten.append(row)
            # On Windows a spreadsheet locks the file that it shows. The rows then wait.
            with suppress(PermissionError), self._file.open("a", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(own.values() for own in self._unwritten)
                self._unwritten = []
        else:
            self._rewrite()
        if self._events:
            self._events.add(row, int(row["samples"]))

    def _rewrite(self) -> None:
        self._unwritten: list[Row] = []
        with replacing(self._file) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list({name: None for row in self.rows for name in row}))
            if self.rows:
                writer.writeheader()
            writer.writerows(self.rows)


class _Events:
    """Written at once. TensorBoard's own writer has a thread, whose queue a Ctrl-C can leave locked for ever."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._file = folder / f"events.out.tfevents.{time.time():.6f}"

    def add(self, scalars: Mapping[str, float], step: int) -> None:
        from tensorboard.compat.proto import event_pb2
        from tensorboard.summary.writer.record_writer import RecordWriter

        summary = {"value": [{"tag": name, "simple_value": value} for name, value in scalars.items()]}
        event = event_pb2.Event(wall_time=time.time(), step=step, summary=summary)  # pyright: ignore[reportAttributeAccessIssue]
        with self._file.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())


def parse_log(folder: Path) -> tuple[list[Row], bool]:
    """The good rows, and whether there was anything else. A last line without its end was cut short."""
    file = folder / LOG
    text = file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    *lines, rest = text.split("\n")
    header, *lines = [line for line in lines if line.strip(",; \t")] or [""]
    rows, delimiter = [], next((own for own in ";\t" if own in header), ",")
    for line in lines:
        with suppress(ValueError, KeyError, csv.Error):
            names, values = csv.reader([header, line], delimiter=delimiter)
            row = {name: float(value or "nan") for name, value in zip(names, values, strict=True)}
            if row["samples"] >= row["updates"] > 0:
                rows.append(row)
    return rows, bool(rest) or len(rows) < len(lines)
