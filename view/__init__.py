"""Pictures, videos and pages of rigs and motions, with no display and no OpenGL."""

from .clips import contact_sheet, film
from .figure import Figure
from .mannequin import motion_figure
from .render.renderer import Renderer
from .rigs import rig_figure
from .video import save_video
from .web.live import LivePage

__all__ = ["Figure", "LivePage", "Renderer", "contact_sheet", "film", "motion_figure", "rig_figure", "save_video"]
