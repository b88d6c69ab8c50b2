"""Game moves: a ragdoll performs a clip physically, from a few hundred numbers that the cross-entropy method finds."""

from .export import load_moves, save_moves
from .move import Move, Performance
from .track import builtin_clips
from .training import train_move

__all__ = ["Move", "Performance", "builtin_clips", "load_moves", "save_moves", "train_move"]
