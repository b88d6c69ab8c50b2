"""Human motion: one `Motion` from any file, and files for other tools from a `Motion`."""

from .joints import JOINT_NAMES, MIRROR, PARENTS
from .motion import Motion

__all__ = ["JOINT_NAMES", "MIRROR", "PARENTS", "Motion"]
