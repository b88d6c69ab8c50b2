"""Megabytes of BVH a second on one core, beside numpy's parser on the same numbers and bvhio.

python benchmarks/reading.py [FILE.bvh ...]

Surefoot's time is all of `load`: parsing, kinematics, recognition and guessing. The peers only parse. Each file is
timed as it is, and with its frames repeated to about 5 MB and 50 MB.
"""

import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bvhio
import numpy as np

from surefoot.motion import load


def swaying(folder: Path) -> Path:
    """Five seconds in which every joint turns about every axis, so that no channel can be skipped."""
    phases = np.arange(600)[:, None] / 40 + np.arange(66)
    load({"poses": 0.1 * np.sin(phases), "trans": np.sin(phases[:, :3])}, fps=120, up="y").save(folder / "swaying.bvh")
    return folder / "swaying.bvh"


def repeated(path: Path, times: int, folder: Path) -> tuple[Path, int]:
    """A longer copy, and the number of lines in its header."""
    header, rows = re.split(r"(?<=Frame Time:)", path.read_text())
    seconds, *rows = rows.strip().splitlines()
    header = re.sub(r"Frames:\s*\d+", f"Frames: {len(rows) * times}", header)
    (folder / "long.bvh").write_text("\n".join([f"{header} {seconds}", *rows * times, ""]))
    return folder / "long.bvh", len(header.splitlines())


def best_times(readers: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The least processor time in three rounds, in each of which every reader has a turn."""
    times = dict.fromkeys(readers, np.inf)
    for _ in range(3):
        for name, read in readers.items():
            start = time.process_time()
            read()
            times[name] = min(times[name], time.process_time() - start)
    return times


def measure(source: Path, times: int, folder: Path) -> None:
    path, header_lines = repeated(source, times, folder)
    readers = {"surefoot": lambda: load(path), "numpy.loadtxt": lambda: np.loadtxt(path, skiprows=header_lines)}
    readers |= {"bvhio": lambda: bvhio.readAsBvh(str(path))} if times == 1 else {}
    seconds, megabytes = best_times(readers), path.stat().st_size / 1e6
    ours = seconds.pop("surefoot")
    ratios = ", ".join(f"{theirs / ours:.1f} x {name}" for name, theirs in seconds.items())
    print(f"{source.name:30} {megabytes:5.1f} MB {1000 * ours:6.0f} ms {megabytes / ours:5.0f} MB/s   {ratios}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source in [Path(argument) for argument in sys.argv[1:]] or [swaying(folder)]:
            to_five = max(2, round(5e6 / source.stat().st_size))
            for times in (1, to_five, 10 * to_five):
                measure(source, times, folder)


if __name__ == "__main__":
    main()
