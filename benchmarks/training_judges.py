"""How benchmarks/training.py judges a policy: on 100 episodes that training never saw, without noise."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np

from surefoot.envs import Batch
from surefoot.envs.body.anatomy import Anatomy
from surefoot.envs.mdp.blocks import joints, root
from surefoot.learn import Policy
from surefoot.learn.runs.env_factory import make_envs
from surefoot.learn.runs.playback import play

EPISODES, STEPS, SEED = 100, 600, 1000  # 600 steps are 20 s; training's seeds are above 2**32
SETTLING = 2.0  # s
AT_HEIGHT = 0.05  # the mean error, as a share of the target
VIBRATION_HERTZ, MOST_VIBRATION = 4.0, 0.1  # the joints' root mean square speed above that frequency, in rad/s
STEP_SECONDS, STEP_LIFT, STEP_LENGTH = 0.15, 0.03, 0.15  # a step's least; lift and length are in standing heights
MOVING = 0.5  # m/s; a gait is judged where the command is faster

Figures = dict[str, float]


def episodes(policy: Policy, envs: Any, probe: Callable[[], dict[str, Any]] = dict) -> list[SimpleNamespace]:
    """Each world's first episode, with an array over its steps for each of `info` and of `probe`."""
    tracks = defaultdict(list)
    for step in play(policy, envs, envs.reset(seed=SEED)[0]):
        own = {"running": step.running, "fell": step.terminated, "reward": step.rewards}
        reports = {name: step.info[name] for name in ("velocity_error", "joint_error") if name in step.info}
        for name, values in (own | reports | probe()).items():
            tracks[name].append(np.array(values))
    stacked = {name: np.stack(values, 1) for name, values in tracks.items()}
    lengths = stacked["running"].sum(1)
    return [SimpleNamespace(**{name: own[i, :n] for name, own in stacked.items()}) for i, n in enumerate(lengths)]


def mean(values: Any) -> float:
    values = list(values)
    return float(np.mean(values)) if values else np.nan


def lasting(played: list[SimpleNamespace]) -> list[SimpleNamespace]:
    return [own for own in played if not own.fell[-1]]


def vibration(speeds: np.ndarray, dt: float) -> float:
    spectrum = np.fft.rfft(speeds, axis=0)
    spectrum[np.fft.rfftfreq(len(speeds), dt) < VIBRATION_HERTZ] = 0
    return float(np.sqrt(np.mean(np.fft.irfft(spectrum, len(speeds), axis=0) ** 2)))


def standing(policy: Policy) -> Figures:
    envs = policy.make_envs(EPISODES, max_episode_steps=STEPS)
    settled = round(SETTLING / envs.dt)

    def probe() -> dict[str, Any]:
        error = abs(envs.simulator.body_positions[:, 0, 2] / envs.get_attr("target_height") - 1)
        return {"error": error, "speeds": envs.simulator.qvel[:, 6:]}

    played = episodes(policy, envs, probe)
    errors = np.array([own.error[settled:].mean() for own in lasting(played)])
    vibrations = np.array([vibration(own.speeds[settled:], envs.dt) for own in lasting(played)])
    limp = SimpleNamespace(predict=lambda *_: (np.zeros(envs.action_space.shape), None))
    return {
        "last 20 s, share": len(errors) / EPISODES,
        "last at the height, share": (errors < AT_HEIGHT).sum() / EPISODES,
        "last at the height without vibrating, share": ((errors < AT_HEIGHT) & (vibrations < MOST_VIBRATION)).sum()
        / EPISODES,
        "episode, s": mean(len(own.fell) * envs.dt for own in played),
        "height error, share": mean(errors),
        "vibration, rad/s": mean(vibrations),
        "last with zero actions, share": len(lasting(episodes(limp, envs))) / EPISODES,
    }


def swings(loaded: np.ndarray, places: np.ndarray, clearances: np.ndarray) -> list[tuple[int, int, float, float]]:
    """Each time that one foot is off the ground: its first frame, its frames, its greatest lift and its travel."""
    down = np.flatnonzero(loaded)
    return [
        (left + 1, landed - left - 1, clearances[left:landed].max(), np.linalg.norm(places[landed] - places[left]))
        for left, landed in pairwise(down)
        if landed > left + 1
    ]


def walking(policy: Policy) -> Figures:
    """A shuffle's feet travel on the ground or in low hops. A gait's travel in steps."""
    envs = policy.make_envs(EPISODES, max_episode_steps=STEPS)
    anatomy = Anatomy(envs.rig, policy.env_kwargs.get("feet"))

    def probe() -> dict[str, Any]:
        now = envs.simulator.measure()
        return {
            "loaded": now.ground_forces[:, anatomy.soles, 2].max(1) > 0,
            "clearances": now.clearances[:, anatomy.soles].min(1),
            "places": now.positions[:, anatomy.feet, :2],
            "speed": np.linalg.norm(np.array(envs.get_attr("command"))[:, :2], axis=1),
        }

    played, steps = episodes(policy, envs, probe), []
    in_steps, travel = np.zeros((2, len(anatomy.feet)))
    for own in played:
        for foot in range(len(anatomy.feet)):
            moves = np.linalg.norm(np.diff(own.places[:, foot], axis=0), axis=1) * (own.speed[1:] > MOVING)
            travel[foot] += moves.sum()
            for first, frames, lift, length in swings(
                own.loaded[:, foot], own.places[:, foot], own.clearances[:, foot]
            ):
                high_and_long = lift > STEP_LIFT * anatomy.height and length > STEP_LENGTH * anatomy.height
                if frames * envs.dt >= STEP_SECONDS and high_and_long and own.speed[first] > MOVING:
                    steps.append((frames * envs.dt, lift, length))
                    in_steps[foot] += moves[first - 1 : first + frames].sum()
    errors, speeds = (np.concatenate([vars(own)[name] for own in played]) for name in ("velocity_error", "speed"))
    return {
        "last 20 s, share": len(lasting(played)) / EPISODES,
        "velocity error, m/s": mean(errors),
        "velocity error above 1.2 m/s, m/s": mean(errors[speeds > 1.2]),
        "travel in steps of the worst foot, share": (in_steps / travel).min(),
        **{name: mean(own[i] for own in steps) for i, name in enumerate(("swing, s", "lift, m", "stride, m"))},
    }


def imitating(policy: Policy) -> Figures:
    """From the clip's first frame every episode is the same one, so the 100 also start at random frames."""
    figures = {}
    for name, worlds, anywhere in (("from random frames", EPISODES, True), ("from the first frame", 1, False)):
        played = episodes(policy, policy.make_envs(worlds, random_start=anywhere))
        figures[f"reach the end {name}, share"] = len(lasting(played)) / worlds
        figures[f"joint error {name}, mm"] = 1000 * mean(np.concatenate([own.joint_error for own in played]))
    return figures


def running(policy: Policy) -> Figures:
    ours = make_envs(policy.env_id, EPISODES, None, {})
    theirs = Narrowed(gym.make_vec("Humanoid-v5", EPISODES, vectorization_mode="sync"), EPISODES, seeded=True)
    here, there = (mean(own.reward.sum() for own in episodes(policy, envs)) for envs in (ours, theirs))
    return {"return in GymHumanoid": here, "return in MuJoCo's Humanoid-v5": there, "MuJoCo's over ours": there / here}


class Narrowed(gym.vector.VectorEnv):
    """Humanoid-v5 with GymHumanoid's observations and actions. EnvPool is seeded when made, and not by `reset`."""

    def __init__(self, envs: Any, worlds: int, seeded: bool) -> None:
        self.envs, self.num_envs, self.seeded, self.metadata = envs, worlds, seeded, {}
        self.single_observation_space, self.single_action_space = (
            gym.spaces.Box(-1e5, 1e5, (45,)),
            gym.spaces.Box(-1, 1, (17,)),
        )
        self.observation_space = gym.vector.utils.batch_space(self.single_observation_space, worlds)
        self.action_space = gym.vector.utils.batch_space(self.single_action_space, worlds)

    def reset(self, *, seed: int | None = None, options: None = None) -> tuple[np.ndarray, dict]:
        observations, _ = self.envs.reset(seed=seed) if self.seeded else self.envs.reset()
        return observations[:, :45].astype(np.float32), {}

    def step(self, actions: np.ndarray) -> tuple[Any, ...]:
        observations, rewards, terminated, truncated, _ = self.envs.step(0.4 * actions.astype(float))
        return observations[:, :45].astype(np.float32), rewards, terminated, truncated, {}


def positions(batch: Batch) -> np.ndarray:
    """The blocks `root` and `joints` without their velocities."""
    return np.hstack([root(batch)[:, :7], joints(batch)[:, : batch.anatomy.root_dofs - batch.rig.nv]])
