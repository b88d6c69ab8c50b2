"""Ground to train on: a grid of slopes, bumps and stairs, made from a seed."""

from .grid import TERRAINS, Terrain, make_terrain

__all__ = ["TERRAINS", "Terrain", "make_terrain"]
