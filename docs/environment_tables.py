"""Rewrites the tables in the tasks' manuals from the tasks' declarations: python docs/environment_tables.py"""

import re
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import gymnasium

from surefoot.envs import TASKS
from surefoot.envs.mdp.blocks import BLOCKS
from surefoot.envs.mdp.randomisation import USUAL
from surefoot.envs.mdp.settings import Settings
from surefoot.envs.mdp.terms import TERMINATIONS, TERMS
from surefoot.envs.tasks import robot_imitation
from surefoot.native.util.files import replacing

PAGES = ("environments.md", "velocity.md")


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def meaning(function: Any) -> str:
    return " ".join(function.__doc__.split())


def page_of_common(task: str) -> str:
    return PAGES[0] * (f"{task.lower()}.md" in PAGES)


def layouts(task: str, **options: Any) -> dict[str, Any]:
    rigs = ("humanoid", "creature") if task in ("Stand", "Walk") else (None,)
    made = {rig: gymnasium.make(TASKS[task].id, **options, **({"rig": rig} if rig else {})) for rig in rigs}
    return {f"Size: `{rig}`" if rig else "Size": env.get_wrapper_attr("layout") for rig, env in made.items()}


def blocks(task: str = "") -> str:
    own = TASKS[task or "Stand"]
    meanings = {block.__name__: meaning(block) for block in BLOCKS + own.blocks}
    if task:
        meanings |= {block.__name__: f"See [Blocks]({page_of_common(task)}#blocks)." for block in BLOCKS}
        meanings["objective"] = meaning(own.logic.objective)
    offered = [block.__name__ for block in own.blocks if block.__module__ != robot_imitation.__name__]
    names = [*dict.fromkeys([*own.observe, *own.privileged, *offered] if task else meanings)]
    sizes = layouts(own.name, observe=names, history=1)
    rows = [[f"`{name}`", *(s[name].stop - s[name].start for s in sizes.values()), meanings[name]] for name in names]
    whole = ["All", *(layout.size for layout in sizes.values()), ""]
    return table(["Block", *sizes, "Meaning"], rows if own.privileged else [*rows, whole])


def robot_blocks(_: str = "") -> str:
    offered = (*robot_imitation.SENSED_BLOCKS, robot_imitation.offset)
    return table(["Block", "Meaning"], [[f"`{block.__name__}`", meaning(block)] for block in offered])


def terms(task: str = "") -> str:
    if not task:
        return table(["Term", "Meaning"], [[f"`{term.__name__}`", meaning(term)] for term in TERMS])
    meanings = {term.__name__: meaning(term) for term in TASKS[task].terms}
    common = f"See [Terms]({page_of_common(task)}#terms)."
    rows = [[f"`{n}`", f"{w:g}", meanings.get(n, common)] for n, w in TASKS[task].reward.items()]
    return table(["Term", "Weight", "Meaning"], rows)


def ends(task: str) -> str:
    own = TASKS[task]
    offered = {function.__name__: meaning(function) for function in TERMINATIONS + own.terminations}
    rows = [[f"Terminated: `{name}`", offered[name]] for name in own.terminate]
    return table(["End", "When"], [*rows, ["Truncated", f"After {own.max_episode_steps} steps."]])


def reports(task: str) -> str:
    return table(
        ["In `info`", "Meaning"], [[f"`{function.__name__}`", meaning(function)] for function in TASKS[task].reports]
    )


def options(task: str = "") -> str:
    declared = fields(TASKS[task].options if task else Settings)
    rows = [
        [f"`{own.name}`", "" if own.default is None else f"`{own.default}`", own.metadata["doc"]] for own in declared
    ]
    return table(["Option", "Default", "Meaning"], rows)


def randomisation(_: str = "") -> str:
    return table(["Option", "With `randomise`"], [[f"`{name}`", f"`{usual}`"] for name, usual in USUAL.items()])


def sensors(_: str = "") -> str:
    rows = [[f"`{own.__name__}`", own.sensor_noise, own.sensor_scale] for own in BLOCKS if hasattr(own, "sensor_noise")]
    return table(["Sensor", "Noise, in SI units", "Then multiplied by"], rows)


def with_tables(text: str) -> str:
    """A table follows a comment that names its function and task."""
    makers = {
        maker.__name__: maker for maker in (blocks, robot_blocks, terms, ends, reports, options, randomisation, sensors)
    }
    return re.sub(r"(<!-- (\w+) ?(\w*) -->\n)(\|.*\n)*", lambda found: found[1] + makers[found[2]](found[3]), text)


if __name__ == "__main__":
    for manual in map(Path(__file__).with_name, PAGES):
        with replacing(manual) as draft:
            draft.write_text(with_tables(manual.read_text("utf-8")), "utf-8")
