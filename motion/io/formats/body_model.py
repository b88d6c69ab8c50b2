"""The rest skeleton in a user's own SMPL, SMPL-H or SMPL-X model file."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...body.checks import as_array
from ...body.joints import JOINT_NAMES, PARENTS, Array
from .containers import read_container
from .files import damaged
from .pickles import Record


def rest_joints(path: Path, betas: Any) -> Array:
    """The (22, 3) joints at rest, of the body that `betas` shapes. Betas that change by the frame are averaged."""
    joints, by_beta = _read_model(path, path.stat().st_mtime_ns if path.exists() else 0)
    if betas is None:
        return joints
    betas = np.atleast_2d(as_array(betas))
    betas = betas.reshape(-1, betas.shape[-1]).mean(axis=0)[: by_beta.shape[-1]]
    return joints + by_beta[..., : len(betas)] @ betas


@lru_cache(maxsize=4)
def _read_model(path: Path, _version: int) -> tuple[Array, Array]:
    """The mean body's joints, and how each shape coefficient moves them."""
    model, count = read_container(path), len(JOINT_NAMES)
    with damaged(f"body model ({path.name})", ValueError):
        if "offsets" in model:  # a skeleton that was taken from a model
            joints = as_array(model["offsets"])[:count].reshape(count, 3).copy()
            for joint, parent in enumerate(PARENTS[1:], start=1):
                joints[joint] += joints[parent]
            return joints, np.zeros((count, 3, 0))
        regressor, template, shapes = (_dense(model[key]) for key in ("J_regressor", "v_template", "shapedirs"))
        return (regressor[:count] @ template).reshape(count, 3), np.tensordot(regressor[:count], shapes, 1)


def _dense(value: Any) -> Array:
    """The official pickles hold chumpy's arrays and scipy's sparse matrices."""
    if not isinstance(value, Record):
        return as_array(value)
    if "x" in value.state:
        return as_array(value.state["x"])
    starts, rows = value.state["indptr"], value.state["indices"]
    if starts[-1] != len(rows) or len(starts) > 100_000:
        raise ValueError("its joint regressor is inconsistent")
    matrix = np.zeros((64, len(starts) - 1))
    matrix[rows, np.repeat(np.arange(len(starts) - 1), np.diff(starts))] = value.state["data"]
    return matrix
