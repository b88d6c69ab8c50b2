"""Domain randomisation that is drawn once an episode, and what it does to the controls."""

import math

import numpy as np

from ...native import Simulator
from ..util import rng
from .batch import Constants, Memory

# What `randomise=True` gives to the options that are left out.
USUAL = {
    "mass": (0.85, 1.15),
    "friction": (0.6, 1.4),
    "strength": (0.85, 1.1),
    "gains": (0.85, 1.15),
    "centre_shift": 0.03,
    "encoder_bias": 0.015,
    "delay": (0.0, 0.03),
    "push": (0.1, 0.6),
    "push_interval": (3.0, 6.0),
    "sensor_noise": 1.0,
}
VARIABLES = ("encoder_bias", "control_bias", "delay_substeps", "past_controls")  # which an episode may get here


def randomise(config: Constants, simulator: Simulator, memory: Memory) -> None:
    """Gives the simulator's first worlds their dynamics, and `memory` their delays and biases."""
    settings, rig, keys, steps = config.settings, config.rig, memory["key"], memory["steps"]
    worlds = np.arange(len(keys))

    def draw(name: str, span: tuple[float, float], count: int) -> np.ndarray:
        return rng.within(span, rng.named(keys, steps, name, count).T)

    if not settings.mass == settings.friction == settings.strength == (1, 1):
        shares = rng.uniform(keys, steps, rng.Purpose.SCALES, 1 + rig.nu + len(rig.bodies)).T
        simulator.set_scales(
            friction=rng.within(settings.friction, shares[:, 0]),
            strength=rng.within(settings.strength, shares[:, 1 : 1 + rig.nu]),
            mass=None if settings.mass == (1, 1) else rng.within(settings.mass, shares[:, 1 + rig.nu :]),
            worlds=worlds,
        )
    if settings.gains != (1, 1):
        stiffness, damping = (draw(name, settings.gains, rig.nu) for name in ("stiffness", "damping"))
        simulator.set_scales(stiffness=stiffness, damping=damping, worlds=worlds)
    if most := settings.centre_shift:
        shifts = np.zeros((len(keys), len(rig.bodies), 3), np.float32)
        shifts[:, np.argmax([body.inertial.mass for body in rig.bodies])] = draw("centre_shift", (-most, most), 3)
        simulator.set_scales(centre_shift=shifts, worlds=worlds)
    if most := settings.encoder_bias:
        memory["encoder_bias"] = biases = draw("encoder_bias", (-most, most), rig.nv)
        holding, still = config.action_map.following, np.zeros(rig.nv)
        memory["control_bias"] = (holding(biases, still) - holding(still, still)).astype(np.float32)
    if longest := settings.delay[1]:
        memory["delay_substeps"] = np.rint(draw("delay", settings.delay, 1)[:, 0] / simulator.dt).astype(np.int64)
        kept = math.floor((longest + simulator.dt) / config.dt) + 1
        resting = np.broadcast_to(config.logic.control_centre(memory), (len(keys), rig.nu))
        memory["past_controls"] = np.tile(resting.astype(np.float32), kept)


def delayed(controls: np.ndarray, memory: Memory, substeps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The controls that reach the motors in this step, those before them, and the substeps until they do."""
    worlds, motors = controls.shape
    sent = np.concatenate([controls, memory["past_controls"]], axis=1)  # the newest first
    memory["past_controls"] = sent[:, :-motors]
    whole, rest = np.divmod(memory["delay_substeps"], substeps)
    rows, first = sent.reshape(-1, motors), whole + np.arange(worlds) * (sent.shape[1] // motors)
    return rows.take(first, axis=0), rows.take(first + 1, axis=0), rest
