"""Draws docs/images/walkers.gif from the shipped policies: python docs/animation.py"""

from pathlib import Path

import numpy as np

from surefoot.learn import load_policy
from surefoot.learn.runs.recordings import Recording
from surefoot.view import Renderer, save_video

FPS, SKIPPED, SECONDS = 25, 1.0, 4.0
COMMAND = {"forward": 1.2, "sideways": 0, "turn": 0}


def main() -> None:
    films = []
    for name in ("walk-humanoid", "walk-creature"):
        figures = list(Recording.of(load_policy(name), 0, SECONDS, COMMAND).figures(FPS))[round(SKIPPED * FPS) :]
        films.append([Renderer(340, 260, zoom=1.1).draw(own, caption=name) for own in figures])
    save_video(map(np.hstack, zip(*films, strict=True)), Path(__file__).parent / "images" / "walkers.gif", FPS)


if __name__ == "__main__":
    main()
