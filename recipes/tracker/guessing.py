"""The search, with the tracker's controls among its first guesses."""

import numpy as np

from surefoot.learn import Policy
from surefoot.metrics.corrector.ilqr import Optimiser, Plan
from surefoot.metrics.tracker.performing import actor_of
from surefoot.metrics.tracker.stage import Stage, track_setup
from surefoot.motion.performing.script import Script


class Guided(Optimiser):
    def __init__(self, policy: Policy, script: Script, horizon: int, seed: int, threads: int) -> None:
        super().__init__(script, horizon, seed, threads)
        self.policy, self.stage = policy, Stage(track_setup(policy.env_kwargs), [script])

    def guesses(self, plan: Plan, first: int, end: int) -> np.ndarray:
        """The second lane is what the policy does from the plan's last state."""
        guesses, act = super().guesses(plan, first, end), actor_of(self.policy)
        self.stage.begin(np.array([plan.end]), plan.states[-1:])
        for step in guesses:
            step[1] = self.stage.step(act(self.stage.observe()))[0][0]
        return guesses
