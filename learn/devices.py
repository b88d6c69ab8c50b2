"""Where torch runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..native.simulator import available_cores


def default_threads() -> int:
    """Torch counts the host's cores, not those that a container may use."""
    return min(torch.get_num_threads(), available_cores())


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """The count is one setting for the whole process."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def usable_device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"The device {name!r} cannot be used: {str(error).splitlines()[0][:200]}. Try cpu.") from error
    return torch.device(name)
