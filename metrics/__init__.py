"""How physical a motion is."""

from typing import TYPE_CHECKING, Any

from .corrector import Correction, correct
from .labels import Label, LabelSet
from .scoring import Score, score

if TYPE_CHECKING:
    from .scorer.module import Scorer

__all__ = ["Correction", "Label", "LabelSet", "Score", "Scorer", "correct", "score"]


def __getattr__(name: str) -> Any:
    """Only the scorer needs torch, which takes seconds to load."""
    if name != "Scorer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .scorer.module import Scorer

    return Scorer
