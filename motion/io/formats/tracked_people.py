"""Files that are laid out by frame, with a record for each person in it, and tracks that skip frames."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...body.joints import Array
from ...body.skeleton import Skeleton, neighbours
from ..clip import Clip
from . import keys
from .smpl import JOINT_COUNTS

_LONGEST_GAP = 10  # frames
_PER_FRAME = {*keys.POSE, *keys.BODY, *keys.MOTION}


def tracks(frames: Sequence[Any]) -> dict[str, dict[str, Any]]:
    """Each person's records, stacked; nothing if the items are not single frames."""
    if len(frames) < 2 or not all(isinstance(frame, Mapping | list) for frame in frames):
        return {}
    first = next((people for frame in frames if (people := _people(frame))), None)
    if not first or not _is_one_frame(first[0][1]):
        return {}
    records = defaultdict(list)
    for number, frame in enumerate(frames):
        for person, record in _people(frame):
            records[str(person)].append({"frame_ids": number, **record})
    return {person: {key: [one[key] for one in track] for key in track[0]} for person, track in records.items()}


def _people(frame: Any) -> list[tuple[Any, Mapping[str, Any]]]:
    if isinstance(frame, list):  # EasyMocap's
        people = frame if frame and isinstance(frame[0], Mapping) else []
        return [(person.get("id", index), person) for index, person in enumerate(people)]
    if "tid" not in frame or "smpl" not in frame:
        return [(0, frame)]
    # PHALP's, and so 4D-Humans'. It goes on listing someone whom it has lost.
    people = zip(frame["tid"], frame["smpl"], frame["camera"], strict=True)
    seen = frame.get("tracked_ids", frame["tid"])
    return [(person, {**smpl, "cam_trans": camera}) for person, smpl, camera in people if person in seen]


def _is_one_frame(record: Mapping[Any, Any]) -> bool:
    value = next((value for key, value in record.items() if str(key).lower() in _PER_FRAME), None)
    shape = keys.squeezed(keys.shape_of(value))
    return len(shape) == 1 or (shape[1:] in ((3,), (6,), (3, 3)) and shape[0] in (17, 21, 23, 25, *JOINT_COUNTS))


def timed(clip: Clip, numbers: Array) -> list[Clip]:
    """A clip whose frames have these numbers in their video: short gaps are interpolated, and long ones split it."""
    steps = np.diff(numbers)
    if not len(steps) or not steps.min() >= 1 or steps.max() == 1:
        return [clip]
    clips = []
    for run in np.split(np.arange(clip.frames), np.flatnonzero(steps > _LONGEST_GAP) + 1):
        frames = np.interp(np.arange(numbers[run].min(), numbers[run].max() + 1), numbers[run], run)
        if isinstance(clip.body, Skeleton):
            body = clip.body.sample(frames)
        else:
            before, after, share = neighbours(frames, clip.frames)
            body = clip.body[before] + share[:, None, None] * (clip.body[after] - clip.body[before])
        notes = ("Frames that the track skips were guessed, by interpolation.",) * (len(frames) > len(run))
        notes += ("The track was split where it skips many frames.",) * (len(run) < clip.frames)
        rows = np.interp(frames, np.arange(clip.frames), clip.source_rows)
        clips.append(replace(clip, body=body, notes=(*clip.notes, *notes), rows=rows))
    return clips
