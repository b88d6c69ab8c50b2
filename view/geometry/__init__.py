"""Shapes as triangles, for the renderer and the live page."""
