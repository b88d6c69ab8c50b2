"""How physical a motion is."""

from .corrector import Correction, correct
from .labels import Label, LabelSet
from .scoring import Score, score

__all__ = ["Correction", "Label", "LabelSet", "Score", "correct", "score"]
