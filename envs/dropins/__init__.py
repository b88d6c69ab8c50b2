"""Gymnasium's MuJoCo tasks on this solver, by name."""

from .humanoids import Humanoid, HumanoidStandup
from .pendulums import InvertedDoublePendulum, InvertedPendulum
from .runners import Ant, HalfCheetah, Hopper, Swimmer, Walker2d
from .task import DropIn

DROP_INS: dict[str, type[DropIn]] = {
    task.name: task
    for task in (
        Ant,
        HalfCheetah,
        Hopper,
        Humanoid,
        HumanoidStandup,
        InvertedPendulum,
        InvertedDoublePendulum,
        Swimmer,
        Walker2d,
    )
}
