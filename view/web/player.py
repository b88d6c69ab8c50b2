"""Motions packed for player.js, which plays them on any page with no server and no network.

A page that extends base.html calls `new SurefootPlayer(element, panels)` with a list of what `pack_panel` gives.
"""

import base64
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...native.model.parts import Geom
from ...native.rotations import to_matrix
from ..clips import Label, Shot, camera_path, motions_of, names_of
from ..performers import Clip, at_frame, capsules_at, heading
from .page import render_page


def pack_panel(
    shot: Shot,
    label: Label = "",
    *,
    colour: int = 0,
    prompt: str | None = None,
    curve: ArrayLike | None = None,
    curve_label: str = "",
    max_fps: float = 60.0,
    supports: Sequence[Geom] = (),
) -> dict[str, Any]:
    """One panel, as plain JSON data: a motion, or a motion and its ghosts, in the palette's colours from `colour` on.

    It takes about 190 bytes for each frame of a person and 700 of a robot, and faster clips are sampled at `max_fps`.
    `prompt` is shown under the label; it defaults to the first motion's, and "" hides it. `curve` holds values evenly
    spaced from that motion's first frame to its last, and is drawn along the timeline. `supports` are boxes.
    """
    motions = motions_of(shot)
    lead = motions[0]
    clips = [
        _pack_clip(motion, max_fps) | {"label": name, "colour": index}
        for index, (motion, name) in enumerate(zip(motions, names_of(label, len(motions)), strict=True), colour)
    ]
    panel = {"prompt": (lead.prompt or "") if prompt is None else prompt, "heading": heading(lead)}
    panel |= {"floor": float(lead.floor_height), "clips": clips}
    if supports:  # a centre and three half edges
        panel["boxes"] = [
            np.vstack([box.pos, (to_matrix(box.quat) * box.size).T]).round(4).tolist() for box in supports
        ]
    if curve is not None:
        values = np.asarray(curve, float)
        if values.ndim != 1 or len(values) < 2:
            raise ValueError(f"curve has shape {values.shape}, but must be a list of at least two numbers.")
        panel["curve"] = {"label": curve_label, "values": _encode(values, "<f4")}
    return panel


def player_page(
    panels: Sequence[dict[str, Any]], title: str = "Surefoot", problems: Sequence[str] = (), start: float = 0.0
) -> str:
    """A whole HTML page that plays the panels side by side, under a list of what could not be shown.

    Its clock begins at `start` seconds.
    """
    return render_page(__name__, "player.html", title, panels=list(panels), problems=problems, start=start)


def _pack_clip(motion: Clip, max_fps: float) -> dict[str, Any]:
    """Joints are 16-bit steps from an anchor: the point, at the pelvis's height, that the camera follows."""
    count = min(len(motion.positions), math.ceil(motion.duration * max_fps) + 1)
    frames = np.linspace(0, len(motion.positions) - 1, count)
    positions, scale, pieces = capsules_at(motion, frames)
    anchors = np.column_stack([at_frame(camera_path(motion), frames), positions[:, 0, 2]]).astype(np.float32)
    offsets = positions - anchors[:, None]
    step = float(abs(offsets).max()) / 32767 or 1.0
    packed = {"anchors": _encode(anchors, "<f4"), "joints": _encode(np.rint(offsets / step), "<i2"), "step": step}
    return (
        packed | {"frames": count, "duration": motion.duration, "scale": scale} | ({"pieces": pieces} if pieces else {})
    )


def _encode(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
