"""The trainer's settings, and their defaults for each built-in task."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ...envs.tasks.robot_imitation import is_for_robot
from ...envs.util.options import Options, listed, number, one_of, option, whole
from ...native.util.arguments import whole_number


def _widths(name: str, value: Any) -> tuple[int, ...]:
    return tuple(whole_number(name, width, 1, 8192) for width in listed(value))


@dataclass
class Hyperparameters(Options):
    policy: str = option("mlp", '`"mlp"`, or `"mamba"`, which has a memory.', one_of("mlp", "mamba"))
    hidden: tuple[int, ...] = option((256, 256), "The widths of the actor's layers.", _widths)
    critic: tuple[int, ...] = option((128, 128), "The critic's own layers; `[]` shares the actor's.", _widths)
    noise: float = option(
        0.4, "The actions' standard deviation at the start, in halves of their range. It is learned.", number(1e-3, 10)
    )
    worlds: int = option(512, "How many are simulated at once.", whole(1, 65536))
    steps: int = option(16, "Steps of each world between updates.", whole(2, 65536))
    growth: int = option(
        0, "Samples over which rollouts grow from a quarter of `steps`, and minibatches from half their size.", whole(0)
    )
    episode_steps: int | None = option(None, "Ends training's episodes early, so that starts come oftener.", whole(1))
    epochs: int = option(1, "Passes over each rollout.", whole(1, 1000))
    minibatch: int = option(1024, "Samples in a gradient step; Mamba takes whole worlds.", whole(2))
    discount: float = option(0.95, "For each step.", number(0, 1))
    gae_lambda: float = option(0.75, "Of generalised advantage estimation.", number(0, 1))
    learning_rate: float = option(3e-4, "The actor's at the start. It follows `target_kl`.", number(1e-6, 1e-2))
    critic_rate: float = option(1e-3, "The learning rate of the critic's own layers.", number(1e-6, 1e-2))
    target_kl: float = option(0.05, "How far an update should go. At three times this it stops.", number(1e-6, 10))
    last_kl: float = option(0.2, "The share of `target_kl` to which it falls by the run's end.", number(1e-3, 1))
    clip: float = option(0.3, "Of the surrogate's ratio.", number(1e-3, 10))
    value_clip: float = option(0.5, "Of a value's change, in standard deviations of the returns.", number(1e-3, 1e9))
    value_weight: float = option(1.0, "Of the critic's loss.", number(0, 1000))
    entropy_weight: float = option(0.0, "Of the bonus for noise.", number(-1, 1))
    bound_weight: float = option(0.01, "Of the loss on mean actions outside [-1, 1].", number(0, 1000))
    action_weight: float = option(0.01, "Of the loss on mean actions: it keeps idle joints still.", number(0, 1000))
    symmetry: bool = option(True, "Tie the networks to the body's mirror image, where it has one.", one_of(True, False))
    average: float = option(
        0.03, "How far the stored policy's moving average of the weights lags, as a share of the updates.", number(0, 1)
    )
    normalise: bool = option(True, "Keep updating the normalisers of the actor's inputs.", one_of(True, False))
    bfloat16: bool = option(
        False,
        "Train in torch at half precision, which is very slow without the hardware. A run may change it.",
        one_of(True, False),
    )
    overlap: bool = option(False, "Collect the next rollout during the update.", one_of(True, False))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.hidden:
            raise ValueError("hidden is empty, but must list at least one layer's width.")

    def steps_after(self, samples: int) -> int:
        """The length of the rollout that follows this many samples."""
        return self.steps if samples >= self.growth else max(2, self.steps // 4, self.steps * samples // self.growth)


# Gymnasium's tasks have short steps, and few numbers to learn from.
_SMALL = {"hidden": (64, 64), "critic": (64, 64), "worlds": 128, "steps": 32, "epochs": 2}
_SMALL |= {"discount": 0.99, "gae_lambda": 0.95, "action_weight": 0.0}
_PENDULUM = _SMALL | {"worlds": 64, "minibatch": 512, "noise": 0.2, "discount": 0.98, "entropy_weight": 0.005}
# With a shorter horizon the swimmer stays at a return of about 30.
_FAR_SIGHTED = {"worlds": 16, "steps": 512, "epochs": 3, "noise": 0.8, "discount": 0.9999, "gae_lambda": 0.997}
_HUMANOID = {"hidden": (128, 128), "epochs": 2, "discount": 0.98, "gae_lambda": 0.9, "target_kl": 0.1}
_HUMANOID |= {"action_weight": 0.0}
# A gait is found soonest by many small updates, and refined by large ones.
_WALK = {"hidden": (128, 128), "noise": 0.25, "episode_steps": 300, "discount": 0.96}
_WALK |= {"growth": 4_000_000, "target_kl": 0.1}
# A robot's noisy sensors and its history make a gradient noisy: with steps as long as Walk's, a biped never strides.
_VELOCITY = {"hidden": (128, 128), "noise": 0.25, "episode_steps": 400, "discount": 0.965}
_VELOCITY |= {"gae_lambda": 0.8, "target_kl": 0.025, "last_kl": 0.4, "entropy_weight": 0.002}
_VELOCITY |= {"steps": 32, "growth": 24_000_000}
# Imitate, on a robot that knows only its sensors and its clip.
_ROBOT_CLIP = {"hidden": (128, 128), "noise": 0.25, "discount": 0.97, "gae_lambda": 0.8}
_ROBOT_CLIP |= {"growth": 3_000_000, "target_kl": 0.06}
_TRACK = {"hidden": (512, 256, 256), "critic": (256, 128), "noise": 0.12, "worlds": 2048, "minibatch": 4096}
_TRACK |= {"discount": 0.975, "gae_lambda": 0.8, "target_kl": 0.04, "growth": 16_000_000}

TUNED: dict[str, dict[str, Any]] = {
    "surefoot/Stand-v0": {"episode_steps": 150},
    "surefoot/Walk-v0": _WALK,
    "surefoot/Velocity-v0": _VELOCITY,
    "surefoot/Track-v0": _TRACK,
    "surefoot/Imitate-v0": {"noise": 0.25},
    "surefoot/GymHumanoid-v0": _HUMANOID,
    "surefoot/Humanoid-v5": _HUMANOID | {"worlds": 256},
    "surefoot/HumanoidStandup-v5": _HUMANOID | {"worlds": 256},
    "surefoot/Ant-v5": _SMALL | {"noise": 0.25, "discount": 0.97, "gae_lambda": 0.85},
    "surefoot/HalfCheetah-v5": _SMALL | {"noise": 0.6, "discount": 0.97, "gae_lambda": 0.85},
    "surefoot/Hopper-v5": _SMALL | {"noise": 0.8, "entropy_weight": 0.01, "target_kl": 0.08},
    "surefoot/Walker2d-v5": _SMALL | {"noise": 0.6, "entropy_weight": 0.003, "target_kl": 0.08},
    "surefoot/Swimmer-v5": _SMALL | _FAR_SIGHTED,
    "surefoot/InvertedPendulum-v5": _PENDULUM,
    "surefoot/InvertedDoublePendulum-v5": _PENDULUM,
}


def default_hyperparameters(
    env_id: str, given: Mapping[str, Any], options: Mapping[str, Any] | None = None
) -> Hyperparameters:
    """`given` are the trainer's settings, and `options` the task's."""
    known = [own.name for own in fields(Hyperparameters)]
    if unknown := [name for name in given if name not in known]:
        raise ValueError(f"The trainer has no setting {unknown[0]!r}. It has: {', '.join(known)}.")
    shared_memory: dict[str, Any] = {"critic": ()} if given.get("policy") == "mamba" else {}
    as_given: dict[str, Any] = {"growth": 0} if given.keys() & {"steps", "minibatch"} else {}
    tuned = _ROBOT_CLIP if env_id == "surefoot/Imitate-v0" and is_for_robot(options or {}) else TUNED.get(env_id, {})
    return Hyperparameters(**tuned | shared_memory | as_given | dict(given))
