"""The options that every task takes."""

from dataclasses import dataclass
from typing import Any, get_args

from ...native.model.description import ContactModel, Integrator
from ..util.options import Options, Span, number, one_of, option, span, word_of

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


@dataclass
class Settings(Options):
    rig: Any = option(None, 'A built-in rig\'s name, an MJCF file or a `Rig`. The default is `"humanoid"`.')
    observe: Any = option(None, "The observation's blocks, in order. Replaces the task's.")
    reward: Any = option(None, "The reward's terms, each with its weight. Replaces the task's.")
    terminate: Any = option(None, "The early terminations; `[]` for nothing but divergence. Replaces the task's.")
    actions: Any = option(
        None,
        '`"torque"`, `"muscle"` or `"pd"`. The default is `"pd"` for `humanoid`, and any other rig\'s own actuators.',
        one_of("torque", "muscle", "pd"),
    )
    action_scale: float = option(1.0, "Multiplies what an action of 1 does.", number(0.001, 100))
    action_centre: str = option(
        "home",
        'What an action of 0 asks of a position servo with a `ctrlrange`: the `"home"` pose, or the `"middle"` of it.',
        one_of("home", "middle"),
    )
    stiffness: float = option(
        2.0, "When motors become PD servos: how many times its peak torque one gives for a radian.", number(0.01, 100)
    )
    control_rate: float | None = option(None, "Steps a second. The default is 30.", number(1, 10_000))
    dt: float | None = option(
        None,
        "The longest physics step. The default is 1/120 s for the built-in rigs, and any other rig's own.",
        number(1e-5, 1),
    )
    contact_model: str | None = contact_model_option()
    integrator: str | None = integrator_option()
    feet: Any = option(None, "The names of the bodies that are feet. The default is the lowest in the home pose.")
    push: Span = option(
        0.0, "The speed in m/s that a level push on the root gives the whole body, or a range.", span(0, 100)
    )
    push_interval: Span = option((2.0, 4.0), "Seconds from one push to the next, or a range.", span(0.01, 1e6))
    observation_noise: float = option(
        0.0, "The standard deviation of Gaussian noise on what is sensed.", number(0, 100)
    )
    mass: Span = option(1.0, "A multiple of each body's mass, or a range to draw each from.", span(0.01, 100))
    friction: Span = option(1.0, "A multiple of the friction, or a range to draw it from.", span(0, 100))
    strength: Span = option(1.0, "A multiple of each actuator's force, or a range to draw each from.", span(0, 100))
