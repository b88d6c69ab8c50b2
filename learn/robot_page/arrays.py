"""Arrays as text, for `unpack` of controller.js."""

import base64

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


def pack_array(values: ArrayLike, kind: DTypeLike) -> str:
    return base64.b64encode(np.asarray(values).astype(kind).tobytes()).decode()
