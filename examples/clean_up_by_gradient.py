"""Clean up a clip by climbing the score's gradient, and let the simulator judge the result.

python examples/clean_up_by_gradient.py sample.npy -o cleaned.npz

Unlike `surefoot correct`, it needs no simulation and takes a batch, on a GPU too. Its result is only nearly physical.
"""

import argparse
from collections.abc import Iterator

import torch
from torch import Tensor

from surefoot.metrics import Scorer, score
from surefoot.motion import Motion, load

STEPS, LEARNING_RATE = 400, 2e-3


def climb(scorer: Scorer, clips: Tensor, steps: int, rate: float, **options: object) -> Iterator[Tensor]:
    """The batch after each step of Adam. `options` are the scorer's."""
    positions = clips.clone().requires_grad_()
    optimiser = torch.optim.Adam([positions], rate)
    for _ in range(steps):
        optimiser.zero_grad()
        (-scorer(positions, check=False, **options).sum()).backward()
        optimiser.step()
        yield positions.detach()


def clean_up(motion: Motion, scorer: Scorer, steps: int = STEPS) -> Motion:
    clip = torch.tensor(motion.positions[None], dtype=torch.float32)
    *_, cleaned = climb(scorer, clip, steps, LEARNING_RATE, fps=motion.fps, floor=motion.floor)
    return motion.with_positions(cleaned[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip")
    parser.add_argument("-o", "--out", help="a .npz, .bvh or .glb")
    parser.add_argument("--steps", type=int, default=STEPS)
    options = parser.parse_args()
    before = load(options.clip)
    after = clean_up(before, Scorer(), options.steps)
    for name, result in zip(("Before", "After"), score([before, after], simulate=True), strict=True):
        print(f"{name}: score {result.score:.0f}, error {result.physical_error_mm:.1f} mm, jerk {result.jerk:.0f}")
    if options.out:
        after.save(options.out)
