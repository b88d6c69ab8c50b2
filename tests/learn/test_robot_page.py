"""The page in which a policy drives its robot."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

from surefoot.envs.adapters.steering import Steering
from surefoot.learn import train
from surefoot.learn.robot_page import shapes
from surefoot.learn.robot_page.packing import robot_page
from surefoot.native import Rig

from .common import TINY

pytest.importorskip("ziglang")
pytest.importorskip("onnx")

ODD = '<b onclick=x>é & "{{ 1 }}"'
# Frames come only when a test asks for them, so that no test depends on the machine's speed.
CLOCK = """let next, now = 0;
requestAnimationFrame = (callback) => (next = callback);
performance.now = () => 0;
globalThis.pass = (seconds) => next((now += 1000 * seconds));"""
NO_WEBGL = """const real = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind) { return kind === "2d" ? real.call(this, kind) : null; };"""


def untrained(folder, kind="mlp", **options):
    return train("Velocity", folder, samples=200, options=options, policy=kind, **TINY)


@pytest.fixture(scope="module")
def trotter(tmp_path_factory):
    """The built-in quadruped, whose legs follow the clock while there is a command."""
    policy = untrained(tmp_path_factory.mktemp("run"), observe=["clock", "command"], history=1)
    network, envs = policy.network, policy.make_envs()
    for tensor in (*network.parameters(), network.observations.mean):
        tensor.data.zero_()
    network.observations.variance.fill_(1)
    network.first[0].weight.data[:4, :3] = torch.tensor([(1, 0, 1), (-1, 0, 1), (0, 1, 1), (0, -1, 1)])
    network.first[0].bias.data[:4] = -1
    spans = envs.unwrapped._episodes.config.action_map.span
    for leg, sign in enumerate((1, -1, -1, 1)):
        lift = torch.tensor([0, 0, sign > 0, sign < 0]).float()
        network.mean.weight.data[3 * leg + 1, :4] = (0.3 * sign * torch.tensor([1, -1, 0, 0]) + 0.15 * lift) / spans[1]
        network.mean.weight.data[3 * leg + 2, :4] = -0.7 * lift / spans[2]
    return policy


@pytest.fixture(scope="module")
def trotters_page(trotter):
    return robot_page(trotter, ODD)


def open_page(tab, html, folder, webgl=False):
    requests, file = [], folder / "robot.html"
    tab.on("request", lambda request: requests.append(request.url))
    tab.add_init_script(CLOCK + ("" if webgl else NO_WEBGL))
    tab.set_viewport_size({"width": 390, "height": 640})
    file.write_text(html, "utf-8")
    tab.goto(file.as_uri())
    tab.evaluate("async () => { globalThis.stage = await staged; pass(0); pass(0.5); }")
    assert requests == [file.as_uri()]


def velocity_over(tab, seconds):
    """The root's mean along the floor, in the world's frame."""
    before = tab.evaluate("stage.robot.frames[0].position")
    tab.evaluate(f"for (let i = 0; i < {2 * seconds}; i++) pass(0.5)")
    return np.subtract(tab.evaluate("stage.robot.frames[0].position"), before)[:2] / seconds


def middle_of(tab, selector):
    box = tab.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize(("kind", "options"), [("mlp", {"terrain": "mixed"}), ("mamba", {"history": 2})])
def test_its_robot_moves_as_the_environments_does_under_the_policy(kind, options, tab, tmp_path):
    policy = untrained(tmp_path / "run", kind, **options)
    policy.network.mean.weight.data.normal_(0, 0.2, generator=torch.Generator().manual_seed(0))
    open_page(tab, robot_page(policy, ""), tmp_path)
    if "terrain" in options:
        tab.get_by_label("Start on").select_option(label="stairs down, level 9")
    envs, command, start = policy.make_envs(randomise=False), [0.5, -0.2, 0.3], tab.evaluate("stage.robot.start.qpos")
    assert (start[2] > 0.8) == ("terrain" in options)
    envs.reset(seed=0, options={"qpos": [start], "qvel": np.zeros((1, envs.rig.nv))})
    steering, state, ours = Steering(envs), None, []
    for _ in range(25):
        actions, state = policy.predict(steering.hold(np.array(command)), state)
        envs.step(actions)
        ours.append(envs.simulator.qpos[0])
    theirs = tab.evaluate(
        """(command) => (stage.restart(), Array.from({ length: 25 }, () =>
          (stage.robot.step(command), [...stage.robot.sim.measured("qpos")])))""",
        command,
    )
    assert np.ptp(ours, axis=0)[7:].min() > 0.02
    np.testing.assert_allclose(theirs, ours, atol=1e-3)  # the network's sums round otherwise, and that is fed back


def test_it_walks_while_a_key_is_held_and_keeps_to_the_clock(trotters_page, tab, tmp_path):
    open_page(tab, trotters_page, tmp_path)
    assert tab.title() == tab.locator("h1").inner_text() == ODD and "no WebGL" in tab.get_by_role("alert").inner_text()
    tab.keyboard.down("ArrowUp")
    assert velocity_over(tab, 3)[0] > 0.1
    assert tab.evaluate("stage.robot.steps") == pytest.approx(3.5 * 50, abs=1) and "1.0" in tab.inner_text("#speed")
    commanded, real = map(float, tab.locator("tbody tr").first.inner_text().split()[-2:])
    assert commanded == slider_range(tab)[1] and real > 0.1
    tab.keyboard.up("ArrowUp")
    velocity_over(tab, 1)
    assert abs(velocity_over(tab, 1)).max() < 0.02


def slider_range(tab, name="Forward, m/s"):
    return [float(tab.get_by_label(name).get_attribute(end)) for end in ("min", "max")]


def test_keys_sticks_and_sliders_give_the_command(trotters_page, tab, tmp_path):
    open_page(tab, trotters_page, tmp_path)
    (back, forward), (_, left), (right, _) = (slider_range(tab, own) for own in ("Forward", "Left", "Turn"))

    def command():
        return tab.evaluate("stage.steering.command")

    tab.get_by_label("Left, m/s").fill("0.25")
    for key in "se":
        tab.keyboard.down(key)
    assert command() == [back, 0.25, right]
    tab.evaluate("dispatchEvent(new Event('blur'))")
    assert command() == [0, 0.25, 0]
    (x, y), (other_x, other_y) = (middle_of(tab, own) for own in ("#walk", "#turn"))
    touch = tab.context.new_cdp_session(tab)
    fingers = [{"x": x - 50, "y": y - 20, "id": 0}, {"x": other_x + 50, "y": other_y, "id": 1}]
    touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": fingers})
    assert command() == pytest.approx([forward / 2, left, right], abs=0.02)
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.keyboard.press("x")
    assert command() == [0, 0, 0]


def test_a_click_pushes_it_a_drag_pulls_it_and_after_a_fall_it_starts_again(trotters_page, tab, tmp_path):
    open_page(tab, trotters_page, tmp_path)
    (x, y), (back, right) = (
        middle_of(tab, "#overlay"),
        np.array(tab.evaluate("[stage.camera.back, stage.camera.right]")),
    )
    tab.mouse.click(x, y - 120)
    assert tab.evaluate("stage.robot.push") is None
    tab.mouse.click(x, y)
    assert tab.evaluate("(pass(0.1), [...stage.robot.sim.measured('centre_velocity')])") @ back < -0.2
    velocity_over(tab, 1)
    tab.mouse.down()
    tab.mouse.move(x + 180, y - 150)
    assert velocity_over(tab, 1) @ right[:2] > 0.2
    tab.mouse.up()
    tab.evaluate("stage.robot.sim.set(stage.robot.start.qpos.with(3, 0).with(4, 1)); pass(1)")  # on its back
    assert tab.locator("#fallen").is_visible()
    velocity_over(tab, 2)
    assert tab.locator("#fallen").is_hidden() and tab.evaluate("stage.robot.frames[0].rotation[8]") > 0.95


def test_the_robot_is_drawn_where_it_is(trotters_page, tab, tmp_path):
    open_page(tab, trotters_page, tmp_path, webgl=True)
    sky, floor, trunk = tab.evaluate(
        """() => {
          pass(0);
          const [gl, pixel] = [part("#picture").getContext("webgl2"), new Uint8Array(4)];
          return [0.99, 0.02, 0.5].map((up) => {
            gl.readPixels(gl.canvas.width / 2, up * gl.canvas.height, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
            return Math.min(...pixel);
          });
        }"""
    )
    assert sky > 240 > floor > 190 > trunk and not tab.get_by_role("alert").count()
    assert tab.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [390, 640]


def test_heavy_meshes_are_thinned(shared):
    scene = shapes.pack_shapes(Rig.load(shared / "robots/menagerie_unitree_go1/scene.xml"), 0.3)
    for name, most in (("fine", shapes.FINE_TRIANGLES), ("coarse", shapes.COARSE_TRIANGLES)):
        assert most / 8 < sum(len(scene["arrays"][own["faces"]]) for own in scene[name]) / 16 <= most
        assert {own["body"] for own in scene[name]} == set(range(13))


def test_the_command_writes_it_with_no_path_of_this_machine(trotter, run, tmp_path):
    trotter.save("my dog.safetensors")
    assert run("export", tmp_path / "my dog.safetensors", "-o", "Robot.HTML", "--env", "terrain=stairs")[0] == 0
    html = Path("Robot.HTML").read_text("utf-8")
    assert "<h1>my dog</h1>" in html and tmp_path.name not in html and not re.search(r"https?:", html)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("stand-creature -o a.html", "has learned none"),
        ("walk-creature -o a.html", "its actor reads"),
        ("walk-creature -o a.html --controller", "must end in one of .onnx"),
        ("walk-creature -o a.html --env engine=mujoco", "only Surefoot's solver"),
        ("walk-creature -o a.onnx --env push=1", "--env is for an .html page"),
    ],
)
def test_what_a_page_cannot_run_is_refused(arguments, reason, run):
    message = run("export", *arguments.split())[0]
    assert reason in message and "Without" not in message and not [*Path().iterdir()]
