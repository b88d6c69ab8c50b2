"""The moments and the joints to blame for a score, with no simulation."""

import numpy as np

from ...motion import JOINT_NAMES
from ...motion.body.joints import Array, length
from ...motion.detect.supports import runs
from ..blame import MOST, Stretch
from ..symptoms import subject
from .assessment import Assessment
from .measures.signals import RATE

NOTABLE_MM = 30.0  # a frame that costs this much scores under 75
POP = 0.6  # s: a tremor that is over so soon is one jolt
_WORDS = {  # of each measure: its kind of fault, its verb, and the rest
    "sliding": ("sliding", "slide", "over the floor"),
    "floating": ("floating", "float", "over the floor"),
    "sinking": ("sinking", "sink", "into the floor"),
    "leaning": ("leaning", "lean", "{cm:.0f} cm past its balance"),
    "range": ("anatomy", "bend", "{cm:.0f} cm past a person's range"),
    "overlap": ("anatomy", "pass", "through the body"),
    "proportion": ("anatomy", "lie", "{cm:.0f} cm from where a person's bones would end"),
    "stretch": ("anatomy", "stray", "{cm:.0f} cm along a bone that changes its length"),
    "tremor": ("jitter", "shake", "by {cm:.0f} cm"),
    "pop": ("popping", "jump", "between two frames"),
    "error": ("tracking", "move", "as no body can"),
}


def blame_without_simulation(result: Assessment, seconds: float) -> list[Stretch]:
    """The costliest stretches of a batch's first clip. The predicted error is named only where no measure says more."""
    if not result.measures:
        return []
    costs = {name: cost[0].cpu().numpy() for name, cost in result.measure_costs_mm.items() if name in _WORDS}
    explained = np.sum(list(costs.values()), axis=(0, 2)) > NOTABLE_MM
    costs["stretch"] = (
        costs["stretch"] * (costs["tremor"].sum(axis=1) < NOTABLE_MM)[:, None]
    )  # smoothing shortens a fast limb
    costs["error"] = result.costs_mm["physics"][0].cpu().numpy()
    found: dict[Stretch, float] = {}
    for name, cost in costs.items():
        for frames in runs(cost.sum(axis=1) > NOTABLE_MM, 1):
            if name != "error" or not explained[frames].any():
                sizes = result.measures[name][0, frames].cpu().numpy() if name != "error" else cost[frames]
                found[_stretch(name, frames, sizes, seconds)] = float(np.log1p(cost[frames].sum(axis=1) / 100).sum())
    return sorted(found, key=found.__getitem__, reverse=True)[:MOST]


def _stretch(name: str, frames: slice, sizes: Array, seconds: float) -> Stretch:
    start, end = min(frames.start / RATE, seconds), min((frames.stop - 1) / RATE, seconds)
    by_joint, totals = length(sizes.T), length(sizes)
    brief = (totals > totals.max() / 2).sum() / RATE < POP < seconds
    kind, verb, rest = _WORDS["pop" if name == "tremor" and brief else name]
    joints = tuple(map(int, np.flatnonzero(by_joint > by_joint.max() / 2)))
    if kind == "anatomy":
        names = [JOINT_NAMES[joint].replace("_", " ") for joint in sorted(joints, key=lambda own: -by_joint[own])[:2]]
        who = f"the {' and the '.join(names)} {verb}" + (len(names) == 1) * ("es" if verb.endswith("s") else "s")
    else:
        who = subject(range(len(JOINT_NAMES)) if kind in ("floating", "leaning") else joints, verb)
    size = totals.max() if kind == "leaning" else sizes.max()
    return Stretch(start, end, kind, f"{who} {rest.format(cm=100 * size)}", joints)
