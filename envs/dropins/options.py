"""The check of each keyword argument that one of Gymnasium's tasks takes. Their meanings are Gymnasium's."""

import math
import os
from collections.abc import Mapping
from typing import Any, get_args

from ...native.extension import PRECISIONS
from ...native.model.description import ContactModel, Integrator
from ...native.util.arguments import real_number, whole_number
from ..engines import ENGINES
from ..util.options import Check, Span, listed, number, one_of, whole, word_of

# Every task takes these, beside its own.
COMMON = {"contact_model": None, "integrator": None, "precision": "float32", "engine": "surefoot"}
COMMON |= {"width": 480, "height": 480}
COMMON |= dict.fromkeys(("default_camera_config", "camera_id", "camera_name", "max_geom", "visual_options"))


def checked(name: str, value: Any) -> Any:
    if name in CHECKS:
        return CHECKS[name](name, value)
    if name.endswith("_range"):
        return _range(name, value)
    if name.endswith(("_weight", "_reward")):
        return real_number(name, value, -1e12, 1e12)
    return bool(one_of(True, False)(name, value))


def _range(name: str, value: Any) -> Span:
    ends = [real_number(name, end, -math.inf, math.inf) for end in listed(value)]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError(f"{name} is {value!r}, but must be two numbers, from low to high.")
    return ends[0], ends[1]


def _instance_of(kind: Any, wanted: str) -> Check:
    def check(name: str, value: Any) -> Any:
        if not isinstance(value, kind):
            raise ValueError(f"{name} is {value!r}, but must be {wanted}.")
        return value

    return check


CHECKS: dict[str, Check] = {
    "xml_file": _instance_of(str | os.PathLike, "a file's path, or the name of one of Gymnasium's"),
    "frame_skip": whole(1, 100_000),
    "reset_noise_scale": number(0, 1000),
    "main_body": lambda name, value: value if isinstance(value, str) else whole_number(name, value, 1),
    "contact_model": word_of(*get_args(ContactModel)),
    "integrator": word_of(*get_args(Integrator)),
    "precision": one_of(*PRECISIONS),
    "engine": word_of(*ENGINES),
    "width": whole(16, 4096),
    "height": whole(16, 4096),
    "default_camera_config": _instance_of(Mapping, "a dict"),
    "camera_id": whole(-1),
    "camera_name": _instance_of(str, "text"),
    "max_geom": whole(0),
    "visual_options": _instance_of(Mapping, "a dict"),
}
