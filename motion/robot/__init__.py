"""A robot's motion: its files, the retargeting of a person's motion to it, and its reference trajectory."""

from .files.reading import load_robot_motion
from .files.writing import save_robot_motion
from .motion import RobotMotion
from .retargeting import retarget_to_robot
from .robot import Robot, load_robot

__all__ = ["Robot", "RobotMotion", "load_robot", "load_robot_motion", "retarget_to_robot", "save_robot_motion"]
