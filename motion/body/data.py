"""What a motion holds. It lies below the writers, which `Motion.save` calls."""

from dataclasses import dataclass, field

from .joints import Array
from .landmarks import Landmarks
from .skeleton import Skeleton


@dataclass(frozen=True, eq=False, repr=False)
class MotionData:
    """The fields of `Motion`."""

    positions: Array
    """(frames, 22, 3) in metres, Z up, in the order of `JOINT_NAMES`. The origin is the file's own."""
    fps: float
    notes: tuple[str, ...] = ()
    """Everything that was guessed, dropped or assumed."""
    name: str = "0"
    """The clip's name within its file, or else its index there."""
    prompt: str | None = None
    loop: bool = False
    """Whether the last frame is the first one again, perhaps further on."""
    floor: float | None = None
    """The floor's height, if the user or the format stated it."""
    skeleton: Skeleton | None = None
    """The source's own joints and rotations, in the same coordinates as `positions`."""
    _landmarks: Landmarks | None = field(default=None, kw_only=True)
