"""An episode of a humanoid as a `Motion`."""

from typing import TYPE_CHECKING, Any, SupportsFloat

import gymnasium
import numpy as np

if TYPE_CHECKING:
    from ...motion import Motion


class RecordMotion(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Wraps a single environment. `motion()` gives its episode so far, with a frame for the start and for each step."""

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._frames: list[np.ndarray] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        result = super().reset(seed=seed, options=options)
        self._frames = [self._joints()]
        return result

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = super().step(action)
        self._frames.append(self._joints())
        return result

    def motion(self) -> "Motion":
        from ...motion import Motion

        return Motion.from_positions(np.reshape(self._frames, (-1, 22, 3)), 1 / self.get_wrapper_attr("dt"), floor=0.0)

    def _joints(self) -> np.ndarray:
        from ...motion.retargeting.rig_joints import joint_positions

        simulator = self.get_wrapper_attr("simulator")
        posed = simulator.measure()
        return joint_positions(simulator.rig, posed.positions, posed.rotations)[0]
