"""A robot's page in Chromium: its size, whether it keeps to the clock, and how its robot follows the keys.

python benchmarks/robot_page.py robot.html
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

KEYS = ("ArrowUp", "ArrowDown", "a", "ArrowLeft")
# Over three seconds of the clock: simulated seconds for each of those, frames a second, and the mean real velocity.
WATCH = """async () => {
  const [{ robot, steering }, frame] = [await staged, () => new Promise(requestAnimationFrame)];
  const [began, steps, seen] = [await frame(), robot.steps, []];
  let now = began;
  while (now < began + 3000) (now = await frame()), seen.push(robot.velocity);
  const real = [0, 1, 2].map((i) => seen.reduce((sum, own) => sum + own[i], 0) / seen.length);
  const seconds = (now - began) / 1000;
  return [((robot.steps - steps) * robot.dt) / seconds, seen.length / seconds, steering.command, real];
}"""
UNDRAWN = """async () => {
  const [{ robot }, began] = [await staged, performance.now()];
  for (let i = 0; i < 1000; i++) robot.step([0.5, 0, 0]);
  return (1000 * robot.dt) / ((performance.now() - began) / 1000);
}"""


def main(page: Path) -> None:
    print(f"{page.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1000, "height": 700})
        tab.goto(page.resolve().as_uri())
        print(f"The solver and the controller alone: {tab.evaluate(UNDRAWN):.0f} times real time")
        for key in KEYS:
            tab.keyboard.down(key)
            tab.wait_for_timeout(1500)
            speed, frames, *velocities = tab.evaluate(WATCH)
            tab.keyboard.up(key)
            commanded, real = (" ".join(f"{value:+.2f}" for value in own) for own in velocities)
            print(f"{key:10} commanded {commanded}, real {real}; {speed:.2f} times real time, {frames:.0f} frames/s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
