"""Steering and pushing a policy on the live page."""

import time

import gymnasium as gym
import numpy as np
import pytest

from surefoot.envs.adapters.steering import Steering
from surefoot.learn import train
from surefoot.learn.runs.recordings import Recording
from surefoot.learn.watching import BLUE, GREEN, RED, Watcher
from surefoot.view import LivePage

from ..envs.body.robots import dog
from .common import TINY

pytestmark = pytest.mark.unsanitized
pytest.importorskip("viser")
RANGES = {"forward": (-0.35, 1.25), "sideways": (-0.5, 0.5), "turn": (0, 0.75)}


@pytest.fixture
def page(monkeypatch):
    """`page.arrows(colour)` gives those that it was last shown."""
    with LivePage(browser=False) as page:
        show = page.show

        def remember(figures, **view):
            page.figures = figures
            page.arrows = lambda colour: [own for own in figures if np.allclose(own.colours, colour)]
            show(figures, **view)

        monkeypatch.setattr(page, "show", remember)
        yield page


def until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_keys_and_sliders_steer_within_the_trained_ranges_and_leave_the_camera(tab, page):
    watcher = Watcher("walk-humanoid", 0, 0.5, {"command_interval": 0.1, "max_episode_steps": 40})
    watcher.attach(page)
    watcher.step()
    tab.set_default_timeout(60_000)
    tab.set_viewport_size({"width": 160, "height": 160})
    tab.goto(page.url)
    tab.get_by_text("New episode").wait_for(state="attached")
    assert until(lambda: tab.evaluate("window.keysTaken"))
    tab.evaluate("document.addEventListener('keydown', () => window.cameraMoved = true)")

    def holds(*command):
        return until(lambda: np.array_equal(watcher._panel.held, command))

    for keys, command in (
        ("x", (0, 0, 0)),
        ("w w ArrowUp a e ArrowRight", (0.3, 0.1, -0.2)),
        ("d " * 6, (0.3, -0.3, -0.2)),
    ):
        for key in keys.split():
            tab.keyboard.press(key)
        assert holds(*command)
    assert not tab.evaluate("window.cameraMoved")
    tab.locator("[role=slider]").first.dispatch_event("keydown", {"key": "End"})
    assert holds(1.5, -0.3, -0.2)
    for _ in range(45):  # across many of the task's own commands, and a reset
        watcher.step()
        assert watcher._observations[0, watcher.envs.layout["objective"]][:3] == pytest.approx([1.5, -0.3, -0.2])
    assert watcher.envs.steps[0] < 10
    tab.get_by_text("+1.50 -0.30 -0.20").wait_for(state="attached")
    tab.get_by_text("Let the task command").dispatch_event("click")
    assert until(lambda: watcher._panel.held is None)
    tab.goto("about:blank")


def test_the_arrows_point_where_the_body_is_told_to_go_and_where_it_goes(page):
    watcher = Watcher("walk-humanoid", 0, 0.5, {"forward": 1, "sideways": 0, "turn": 0})
    watcher.attach(page)
    places = []
    for _ in range(120):
        watcher.step()
        places.append(watcher.envs.simulator.qpos[0, :3])
    travel = (places[-1] - places[-31]) * (1, 1, 0)  # in a second
    told, real = (2 * own.half_sides[0, 2] * own.rotations[0, :, 2] for own, _ in map(page.arrows, (GREEN, BLUE)))
    assert real / np.linalg.norm(told) == pytest.approx(travel, abs=0.15)  # the sway of a stride
    assert told / np.linalg.norm(told) == pytest.approx(travel, abs=0.25)  # and the policy's error


@pytest.mark.parametrize("by_task", [False, True])
def test_a_push_is_drawn_from_its_first_step_along_the_velocity_that_it_gives(by_task, page):
    pushes = {"push": 20 * by_task, "push_interval": 0.3, "terminate": []}
    watcher = Watcher("stand-humanoid", 0, 20, pushes)
    watcher.attach(page)
    assert watcher._panel is None
    for step in range(15):
        if step == 5 and not by_task:
            watcher._push.set()
        watcher.step()
        measured = watcher.envs.simulator.measure()
        velocity = measured.centre_velocity[0] * (1, 1, 0)
        assert len(page.arrows(RED)) == (np.linalg.norm(velocity) > 3)
    (arrow,) = page.arrows(RED)
    direction, to_root = arrow.rotations[-1, :, 2], measured.positions[0, 0] - arrow.centres[-1]
    assert direction @ velocity > 0.95 * np.linalg.norm(velocity) and direction @ to_root > 0.8 * np.linalg.norm(
        to_root
    )


def test_the_tasks_terrain_is_drawn_live_in_a_recording_and_in_a_frame(page, tmp_path):
    policy, stairs = train("Velocity", tmp_path, samples=1, **TINY), {"terrain": "stairs"}
    watcher = Watcher(str(tmp_path), 0, 0.5, stairs)
    watcher.attach(page)
    watcher.step()
    assert len({watcher.envs.reset() and watcher.envs.terrain_level[0] for _ in range(12)}) > 3  # not the easiest alone
    recorded = next(Recording.of(policy, 0, 0.02, stairs).figures(50))
    for figures in (page.figures, recorded, watcher.envs._renderer._figures(0)):
        assert len(figures[0].terrain.radii) >= len(watcher.envs.rig.terrain) > 0


def test_a_held_command_gives_the_observations_of_a_task_that_drew_it():
    command = {"forward": 0.5, "sideways": -0.25, "turn": 0.125}
    held, drawn = (
        gym.make_vec("surefoot/Velocity-v0", 1, rig=dog(), command_interval=0.06, standing=0, **own)
        for own in (RANGES, command)
    )
    steering, observations = Steering(held), drawn.reset(seed=0)[0]
    held.reset(seed=0)
    assert steering.ranges.tolist() == [[*ends] for ends in zip(*RANGES.values(), strict=True)]
    for action in np.random.default_rng(0).uniform(-0.3, 0.3, (10, 1, held.rig.nu)):
        np.testing.assert_allclose(steering.hold(np.array([*command.values()])), observations, atol=1e-6)  # float32
        held.step(action)
        observations = drawn.step(action)[0]
