"""The physics that a task may run on: Surefoot's solver, or MuJoCo's as a check of it."""

from ...native import Simulator
from ...native.util.arguments import choice

ENGINES = ("surefoot", "mujoco")


def simulator_class(engine: str) -> type[Simulator]:
    if choice("engine", engine, ENGINES) == "surefoot":
        return Simulator
    from .mujoco_simulator import MujocoSimulator  # only its users pay for importing MuJoCo

    return MujocoSimulator
