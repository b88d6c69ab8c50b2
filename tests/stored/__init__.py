"""A small file of each format and version that Surefoot has written. None is ever replaced."""

from pathlib import Path

STORED = Path(__file__).parent
