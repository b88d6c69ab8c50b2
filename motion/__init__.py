"""Human motion: one `Motion` from any file, and files for other tools from a `Motion`."""

from .body.joints import JOINT_NAMES, MIRROR, PARENTS
from .io.finding import find_motions
from .io.loading import load, load_all, load_each
from .motion import Motion
from .retargeting.reference import Reference, retarget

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
