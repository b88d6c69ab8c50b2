"""A robot's motion as named arrays: GMR's, BeyondMimic's and mjlab's, and Holosoma's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...body.checks import as_array
from ...body.joints import Array
from .recording import Recording


def read_arrays(content: Mapping[str, Any], joints: int) -> Recording:
    """`joints` is how many the robot has."""
    stated = next((content[key] for key in ("joint_names", "dof_names") if content.get(key) is not None), None)
    names = None if stated is None else [_text(name) for name in np.ravel(stated).tolist()]
    fps = None if content.get("fps") is None else as_array(content["fps"]).ravel()
    if fps is not None and fps.size != 1:
        raise ValueError(f"its fps has {fps.size} numbers, where one belongs.")
    known: dict[str, Any] = {"names": names, "fps": None if fps is None else float(fps[0])}
    if "dof_pos" in content:
        angles = _array(content, "dof_pos", None, None)
        root = (_array(content, key, len(angles), width) for key, width in (("root_pos", 3), ("root_rot", 4)))
        return Recording("gmr", next(root), next(root), angles, "xyzw", **known)
    angles = _array(content, "joint_pos", None, None)
    bodies = _array(content, "body_pos_w", len(angles), None, 3)
    if angles.shape[1] == 7 + (len(names) if names else joints):
        return Recording("holosoma", angles[:, :3], angles[:, 3:7], angles[:, 7:], "wxyz", bodies=bodies, **known)
    turns = _array(content, "body_quat_w", *bodies.shape[:2], 4)
    root = int(bodies.shape[1] > 1 and not bodies[:, 0].any())  # the first may be the world
    return Recording("mjlab", bodies[:, root], turns[:, root], angles, "wxyz", None, bodies=bodies, **known)


def _array(content: Mapping[str, Any], key: str, *shape: int | None) -> Array:
    """None in `shape` is any size but 0."""
    if key not in content:
        raise ValueError(f"it lacks {key}.")
    values = as_array(content[key])
    fits = values.ndim == len(shape) and all(own in (None, size) for own, size in zip(shape, values.shape, strict=True))
    if not fits or not values.size:
        wanted = ", ".join(str(size or "any") for size in shape)
        raise ValueError(f"its {key} has shape {values.shape}, where ({wanted}) belongs.")
    return values


def _text(name: Any) -> str:
    return name.decode(errors="replace") if isinstance(name, bytes) else str(name)
