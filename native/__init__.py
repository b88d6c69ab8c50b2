"""Rigs, and the batched solver that moves them."""

from .measurements import Measurements
from .rig import Rig
from .simulator import Simulator

__all__ = ["Measurements", "Rig", "Simulator"]
