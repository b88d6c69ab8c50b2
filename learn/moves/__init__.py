"""Game moves: a ragdoll performs a clip physically, from a few hundred numbers that the cross-entropy method finds."""

from .cem import train_move
from .export import load_moves, save_moves
from .move import Move, Performance
from .reference import builtin_clips

__all__ = ["Move", "Performance", "builtin_clips", "load_moves", "save_moves", "train_move"]
