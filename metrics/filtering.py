"""Which clips of a data set to keep, and why each of the others is dropped."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

from .columns import Row
from .report.comparison import SIMULATED
from .scoring import COLUMNS

_TESTS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_CONDITION = re.compile(r"\s*(\w+)\s*([<>]=?)\s*(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*")
_NUMBERS = [*(column.name for column in COLUMNS if column.kind in ("measure", "part")), "seconds", "fps"]
_FLAGS = [column for column in COLUMNS if column.kind == "flag"]


@dataclass(frozen=True)
class Condition:
    """What a clip must meet. One for which the column is undefined meets it."""

    column: str
    sign: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if not (match := _CONDITION.fullmatch(text.lower())):
            raise ValueError(f"the condition {text!r} is not like 'skating_ratio<0.1', with one of {' '.join(_TESTS)}.")
        if match[1] not in _NUMBERS:
            raise ValueError(f"There is no column {match[1]!r} to filter by. Choose among: {', '.join(_NUMBERS)}.")
        return cls(match[1], match[2], float(match[3]))

    @property
    def needs_simulation(self) -> bool:
        return self.column in SIMULATED

    def failure(self, row: Row) -> str | None:
        if (value := row[self.column]) is None or _TESTS[self.sign](value, self.limit):
            return None
        return f"{self.column} is {value:.4g}, not {self.sign} {self.limit:g}"


def judge(row: Row, conditions: Sequence[Condition], allowed: Sequence[str] = ()) -> Row:
    """The row, with `kept` and every reason against it. `allowed` are the flags that do not drop a clip."""
    reasons = [] if row["status"] == "ok" else [f"not scored: {row['status']}"]
    reasons += [failure for condition in conditions if (failure := condition.failure(row))]
    reasons += [
        f"{flag.name}: {flag.meaning.lower()}" for flag in _FLAGS if row[flag.name] and flag.name not in allowed
    ]
    return {"file": row["file"], "clip": row["clip"], "kept": not reasons, "reason": "; ".join(reasons)} | row
