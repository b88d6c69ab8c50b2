"""A clip as the report plays it: its excerpts, and the stretches to blame. Every time is on the whole clip's clock."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from ...motion import Motion
from ...motion.body.checks import FEWEST_FRAMES
from ...motion.body.joints import Array, length
from ...native.model.parts import Geom
from ...view.performers import Clip, supports_of
from ...view.web.player import pack_panel
from ..blame import Stretch, blame, with_anatomy
from ..columns import Row
from ..scoring import ScorerSource, open_scorer, parts_line
from ..symptoms import plain_faults

LONGEST_SHOWN = 20.0  # s of a clip, shared among its stretches
LEAD_IN = 0.25  # the share of an excerpt that comes before its stretch
RATE = 30


def exhibit(row: Row, clip: Motion, corrected: Motion | None, scorer: ScorerSource) -> dict[str, Any]:
    """A long clip has an excerpt for each stretch, or one about its largest error or lowest score."""
    scored = open_scorer(scorer).columns(clip)
    if corrected is None:
        curve, stretches = scored["curve"], scored["stretches"]
        peak = curve.argmin()
    else:
        curve = 1000 * length(corrected.positions - clip.positions).mean(axis=1)
        peak, stretches = curve.argmax(), with_anatomy(blame(clip, corrected, row["falls"]), scored["stretches"])
    supports = supports_of(clip) if row["supports"] else ()
    return {
        "faults": plain_faults(clip),
        "notes": [*parts_line(row), *(f"Simulated from {own}." for own in row["supports"] or ()), *row["notes"]],
        **excerpts(clip, stretches, int(peak), lambda frames: _excerpt(clip, corrected, curve, frames, supports)),
    }


def excerpts(clip: Clip, stretches: Sequence[Stretch], peak: int, excerpt: Callable[[slice], Any]) -> dict[str, Any]:
    """What `excerpt` makes of the frames about each stretch, or about the frame `peak`, and which stretch is where."""
    moments = [round(stretch.start * clip.fps) for stretch in stretches] or [peak]
    seconds = LONGEST_SHOWN if clip.duration <= LONGEST_SHOWN else LONGEST_SHOWN / len(moments)
    count = max(round(seconds * clip.fps) + 1, FEWEST_FRAMES)
    firsts = [int(np.clip(moment - LEAD_IN * count, 0, max(len(clip.positions) - count, 0))) for moment in moments]
    distinct = list(dict.fromkeys(firsts))
    return {
        "duration": clip.duration,
        "excerpts": [excerpt(slice(first, first + count)) for first in distinct],
        "stretches": [
            asdict(stretch) | {"text": str(stretch), "excerpt": distinct.index(first)}
            for stretch, first in zip(stretches, firsts, strict=False)
        ],
    }


def _excerpt(
    clip: Motion, corrected: Motion | None, curve: Array, frames: slice, supports: Sequence[Geom]
) -> dict[str, Any]:
    floor, title = (clip.floor_height, "Score") if corrected is None else (corrected.floor_height, "Error (mm)")

    def cut(motion: Motion) -> Motion:
        return replace(motion.with_positions(motion.positions[frames]), floor=floor)

    pack = partial(pack_panel, max_fps=RATE, supports=supports)
    panels = [pack(cut(clip), "The clip", curve=curve[frames], curve_label=title)]
    if corrected is not None:
        panels.append(pack(cut(corrected), "The simulated body", colour=1, prompt=""))
    return {"start": frames.start / clip.fps, "panels": panels}
