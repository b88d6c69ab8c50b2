"""Teaching bodies to move. Torch is loaded only when a policy or the trainer is used."""

import importlib
from typing import TYPE_CHECKING, Any

from .moves import Move, load_moves, save_moves, train_move

if TYPE_CHECKING:
    from .evaluation.judging import evaluate
    from .runs.policy import Policy, load_policy
    from .trainer import train

__all__ = ["Move", "Policy", "evaluate", "load_moves", "load_policy", "save_moves", "train", "train_move"]

_WITH_TORCH = {
    "Policy": ".runs.policy",
    "load_policy": ".runs.policy",
    "train": ".trainer",
    "evaluate": ".evaluation.judging",
}


def __getattr__(name: str) -> Any:
    if name not in _WITH_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_WITH_TORCH[name], __name__), name)
