"""What the numbers that a policy reads and writes mean."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any


class Layout(Mapping[str, slice]):
    """Each block's slice of an observation, by name. Two environments with one `hash` can share a policy."""

    def __init__(self, sizes: Mapping[str, int], meanings: Mapping[str, Any]) -> None:
        ends = itertools.accumulate(sizes.values())
        self.slices = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
        self.size = sum(sizes.values())
        self.parts = {f"block {name}": f"{own.start}:{own.stop}" for name, own in self.slices.items()}
        """Text for each thing that `hash` covers: store it beside a policy, for `differences`."""
        self.parts |= {name: _digest(meaning) for name, meaning in meanings.items()}
        self.hash = _digest(self.parts)

    def differences(self, parts: Mapping[str, str]) -> list[str]:
        """The names of the `parts` in which another layout differs from this one."""
        return [name for name in {**self.parts, **parts} if self.parts.get(name) != parts.get(name)]

    def __getitem__(self, name: str) -> slice:
        return self.slices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.slices)

    def __len__(self) -> int:
        return len(self.slices)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self.hash == other.hash

    def __repr__(self) -> str:
        return f"<Layout {self.hash}: {', '.join(f'{name} {own.start}:{own.stop}' for name, own in self.items())}>"


def _digest(value: Any) -> str:
    """Numbers are rounded, because their last bits differ between mathematics libraries."""
    rounded = json.loads(json.dumps(value), parse_float=_rounded, parse_int=float)
    return hashlib.sha256(json.dumps(rounded, sort_keys=True).encode()).hexdigest()[:16]


def _rounded(text: str) -> float:
    return round(float(text) + 3.14159e-8, 6) + 0.0  # the shift keeps a number such as 0.0000125 off the tie
