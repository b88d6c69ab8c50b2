"""The options that every task takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from ...native.model.description import ContactModel, Integrator
from ..engines import ENGINES
from ..util.options import Options, Span, number, one_of, option, span, whole, word_of

PHYSICS = ("contact_model", "integrator")


def contact_model_option() -> Any:
    return option(
        None, '`"soft"`, which is MuJoCo\'s, or `"rigid"`. The default is the rig\'s.', word_of(*get_args(ContactModel))
    )


def integrator_option() -> Any:
    return option(
        None,
        '`"Euler"`, `"implicitfast"`, `"RK4"` or `"momentum"`. The default is the rig\'s, '
        'or `"momentum"` where `actions="pd"` turns motors into servos.',
        word_of(*get_args(Integrator)),
    )


def _noises(name: str, value: Any) -> float | dict[str, float]:
    check = number(0, 100)
    if isinstance(value, Mapping):
        return {block: check(f"The noise on {block}", most) for block, most in value.items()}
    return check(name, value)


@dataclass
class Settings(Options):
    rig: Any = option(None, 'A built-in rig\'s name, an MJCF file or a `Rig`. The default is `"humanoid"`.')
    observe: Any = option(None, "The observation's blocks, in order. Replaces the task's.")
    privileged: Any = option(None, "The blocks of the critic's group, which has no noise. Replaces the task's.")
    append_privileged: bool = option(False, "Put that group at the observation's end too.", one_of(True, False))
    history: int = option(1, "How many frames of the blocks an observation has, the newest first.", whole(1, 64))
    reward: Any = option(None, "The reward's terms, each with its weight. Replaces the task's.")
    terminate: Any = option(None, "The early terminations; `[]` for nothing but divergence. Replaces the task's.")
    actions: Any = option(
        None,
        '`"torque"`, `"muscle"`, `"pd"` or `"targets"`. '
        'The default is `"pd"` for `humanoid`, and any other rig\'s own actuators.',
        one_of("torque", "muscle", "pd", "targets"),
    )
    home: Any = option(None, "For `\"targets\"`: the joints' angles at home, a keyframe's name or a whole `qpos`.")
    kp: Any = option(None, 'For `"targets"`: the servos\' stiffness, in N m/rad.')
    kd: Any = option(None, 'For `"targets"`: their damping, in N m s/rad.')
    torque_limits: Any = option(None, 'For `"targets"`: their largest torques, in N m.')
    action_scale: float = option(1.0, "Multiplies what an action of 1 does.", number(0.001, 100))
    action_centre: str = option(
        "home",
        'What an action of 0 asks of a position servo with a `ctrlrange`: the `"home"` pose, or the `"middle"` of it.',
        one_of("home", "middle"),
    )
    stiffness: float = option(
        2.0,
        "When motors become PD servos: how many times its peak torque one gives for a radian. "
        "Unless it is given, a legged robot's file gets gains from its loads.",
        number(0.01, 100),
    )
    control_rate: float | None = option(None, "Steps a second. The default is 30.", number(1, 10_000))
    dt: float | None = option(
        None,
        "The longest physics step. The default is 1/120 s for the built-in rigs, and any other rig's own; "
        'with `"targets"` it is at least 5 ms, unless the rig has springs or closed chains.',
        number(1e-5, 1),
    )
    contact_model: str | None = contact_model_option()
    integrator: str | None = integrator_option()
    engine: str = option("surefoot", 'Whose physics steps the worlds: `"surefoot"` or `"mujoco"`.', word_of(*ENGINES))
    feet: Any = option(None, "The names of the bodies that are feet. The default is the lowest in the home pose.")
    guesses: bool = option(
        True,
        "[Mend a file's](#your-own-rig) home pose, feet and gains. `False` takes the file as it is written.",
        one_of(True, False),
    )
    randomise: bool = option(
        False, "Give the options below [their usual values](#domain-randomisation).", one_of(True, False)
    )
    push: Span = option(
        0.0, "The speed in m/s that a level push on the root gives the whole body, or a range.", span(0, 100)
    )
    push_interval: Span = option((2.0, 4.0), "Seconds from one push to the next, or a range.", span(0.01, 1e6))
    observation_noise: float = option(
        0.0, "The standard deviation of Gaussian noise on what is sensed.", number(0, 100)
    )
    sensor_noise: Any = option(
        0.0, "A multiple of each sensor's usual noise, or a mapping from some blocks to their own.", _noises
    )
    mass: Span = option(1.0, "A multiple of each body's mass, or a range to draw each from.", span(0.01, 100))
    friction: Span = option(1.0, "A multiple of the friction, or a range to draw it from.", span(0, 100))
    strength: Span = option(1.0, "A multiple of each actuator's force, or a range to draw each from.", span(0, 100))
    gains: Span = option(1.0, "A multiple of each servo's kp and kd, or a range to draw each from.", span(0, 100))
    centre_shift: float = option(
        0.0, "How far, in metres along each axis, the heaviest body's centre of mass may be off.", number(0, 10)
    )
    encoder_bias: float = option(
        0.0, "How far, in radians, each joint's reading may be off, for its servo too.", number(0, 1)
    )
    delay: Span = option(0.0, "Seconds until an action reaches the motors, or a range.", span(0, 1))
