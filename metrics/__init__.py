"""How physical a motion is."""

import importlib
from typing import TYPE_CHECKING, Any

from .corrector.robot import RobotCorrection
from .jobs.labels import Label, LabelSet
from .physical_error import Correction, correct
from .robot.scoring import RobotScore, score_robot
from .scoring import Score, score

if TYPE_CHECKING:
    from .score_metric import ScoreMetric
    from .scorer.module import Scorer
    from .tracker.distillation import train_tracker

__all__ = [
    "Correction",
    "Label",
    "LabelSet",
    "RobotCorrection",
    "RobotScore",
    "Score",
    "ScoreMetric",
    "Scorer",
    "correct",
    "score",
    "score_robot",
    "train_tracker",
]

# These load torch, which takes seconds.
_WITH_TORCH = {"ScoreMetric": ".score_metric", "Scorer": ".scorer.module", "train_tracker": ".tracker.distillation"}


def __getattr__(name: str) -> Any:
    if name not in _WITH_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_WITH_TORCH[name], __name__), name)
