"""What the numbers that a policy reads and writes mean."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from .layout_hash import digest, is_version_1


class Layout(Mapping[str, slice]):
    """Each block's slice of an observation, by name. Two environments with one `hash` can share a policy."""

    def __init__(self, sizes: Mapping[str, int], meanings: Mapping[str, Any], critic: "Layout | None" = None) -> None:
        """A meaning is text, which is its own part, or anything else that JSON can hold."""
        ends = itertools.accumulate(sizes.values())
        self.slices = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}
        self.size = sum(sizes.values())
        self.parts = {f"block {name}": f"{own.start}:{own.stop}" for name, own in self.slices.items()}
        """Text for each thing that `hash` covers: store it beside a policy, for `differences`."""
        self.parts |= {name: own if isinstance(own, str) else digest(own) for name, own in meanings.items()}
        self.hash = digest(self.parts)
        self.critic = critic
        """That of the privileged group, which the hash does not cover."""

    def differences(self, parts: Mapping[str, str]) -> list[str]:
        """The names of the `parts` in which another layout differs from this one.

        Version 1's digests of a user's rig and its actions cannot be compared with later ones, and are passed over.
        """
        differing = [name for name in {**self.parts, **parts} if self.parts.get(name) != parts.get(name)]
        body = ("rig", "actions") if "rig" in self.parts and "rig" in parts else ()
        unknown = [name for name in body if is_version_1(self.parts.get(name)) != is_version_1(parts.get(name))]
        return [name for name in differing if name not in unknown]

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
