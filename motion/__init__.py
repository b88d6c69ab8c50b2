"""Human motion: one `Motion` from any file, and files for other tools from a `Motion`."""

from .finding import find_motions
from .joints import JOINT_NAMES, MIRROR, PARENTS
from .loading import load, load_all, load_each
from .motion import Motion
from .retargeting import Reference, retarget

__all__ = [
    "JOINT_NAMES",
    "MIRROR",
    "PARENTS",
    "Motion",
    "Reference",
    "find_motions",
    "load",
    "load_all",
    "load_each",
    "retarget",
]
