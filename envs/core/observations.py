"""An observation from its blocks: each sensor's noise, the clamp, the history and the privileged group."""

from collections.abc import Callable, Mapping

import numpy as np

from ..mdp.batch import Batch, Memory
from ..mdp.task import BatchFunction
from ..util import rng
from .config import EnvConfig

Values = Callable[[BatchFunction], np.ndarray]  # gives a function's result for the batch


def observe(config: EnvConfig, batch: Batch, value_of: Values) -> tuple[np.ndarray, Memory]:
    """The observations, and the variables `history` and `privileged` where there are any.

    A batch without a history is of first frames, which then stand for the earlier ones too.
    """
    settings, clamp, variables = config.settings, config.task.clamp, {}
    frame = np.concatenate([_reading(batch, *named, value_of) for named in config.blocks.items()], axis=1)
    if deviation := settings.observation_noise:
        sensed = [[getattr(own, "sensed", True)] * value_of(own).shape[1] for own in config.blocks.values()]
        noise = rng.normal(batch.key, batch.steps, rng.Purpose.NOISE, frame.shape[1]).T
        frame = frame + deviation * np.concatenate(sensed).astype(np.float32) * noise
    parts = [frame := np.clip(frame, -clamp, clamp)]
    if earlier := settings.history - 1:
        parts += [batch.history] if "history" in batch.memory else [frame] * earlier
        variables["history"] = np.concatenate(parts, axis=1)[:, : -frame.shape[1]]
    if config.privileged:
        exact = [_scaled(own, value_of(own)) for own in config.privileged.values()]
        variables["privileged"] = np.clip(np.concatenate(exact, axis=1), -clamp, clamp)
        parts += [variables["privileged"]] * settings.append_privileged
    return np.concatenate(parts, axis=1), variables


def _reading(batch: Batch, name: str, block: BatchFunction, value_of: Values) -> np.ndarray:
    values, given, usual = value_of(block), batch.settings.sensor_noise, getattr(block, "sensor_noise", 0.0)
    if most := given.get(name, usual) if isinstance(given, Mapping) else given * usual:
        values = values + most * (2 * batch.uniform(f"noise on {name}", values.shape[1]) - 1)
    return _scaled(block, values)


def _scaled(block: BatchFunction, values: np.ndarray) -> np.ndarray:
    scale = getattr(block, "sensor_scale", 1)
    return values if scale == 1 else scale * values
