"""The table of writers, where the commands look for it."""

from ..export import WRITERS

__all__ = ["WRITERS"]
