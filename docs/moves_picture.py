"""Draws docs/images/moves.png from the built-in clips: python docs/moves_picture.py [ASSISTED.json UNASSISTED.json]."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from surefoot.learn.moves import Move, builtin_clips, load_moves, train_move
from surefoot.native.kinematics import ForwardKinematics
from surefoot.view import Renderer, rig_figure

MOMENTS = 8


def strip(name: str, move: Move) -> np.ndarray:
    """The ragdoll over its clip. A loop shows its last cycle."""
    played, rig, frames = move.play(), move.clip.rig, move.clip.frames
    steps = np.linspace(0, frames, MOMENTS).round().astype(int) + move.clip.loop * (move.steps - frames)
    own, clip = (ForwardKinematics(rig, MOMENTS).pose(qpos[steps]) for qpos in (played.qpos, played.reference))
    pictures = []
    for i, step in enumerate(steps):
        figures = [rig_figure(rig, now.positions[i], now.rotations[i], ghost=now is clip) for now in (own, clip)]
        caption = f"{step / 30:.1f} s" if i else f"{name}, {'assist' if move.assist else 'no assist'}"
        pictures.append(Renderer(130, 160, azimuth=-75).draw(figures, caption=caption))
    return np.hstack(pictures)


def main() -> None:
    clips = builtin_clips()
    sets = [load_moves(path) for path in sys.argv[1:]] or [
        {name: train_move(clip, assist=assist) for name, clip in clips.items()} for assist in (True, False)
    ]
    sheet = np.vstack([strip(name, moves[name]) for name in clips for moves in sets])
    Image.fromarray(sheet).quantize(128).save(Path(__file__).parent / "images" / "moves.png", optimize=True)


if __name__ == "__main__":
    main()
