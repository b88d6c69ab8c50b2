"""`surefoot watch`: a policy, live."""

from typing import Annotated

import typer

from .flags import AsJson, Port, Seed, announce
from .learning import EnvOptions, PolicyName, assignments, plain_warnings, ticks


@plain_warnings()
def watch(
    run: PolicyName,
    push: Annotated[float, typer.Option(min=0, max=100, metavar="M/S", help="The speed that a push gives.")] = 0.5,
    env: EnvOptions = None,
    seed: Seed = 0,
    port: Port = 0,
    as_json: AsJson = False,
) -> None:
    """Show a run's newest checkpoint in the browser, even while it trains. Keys steer it, and a button pushes it."""
    import torch

    from ..learn.watching import Watcher
    from ..view import LivePage

    torch.set_num_threads(1)  # the trainer may want the rest
    watcher = Watcher(run, seed, push, assignments(env))
    with LivePage(watcher.policy.env_id, port=port) as page:
        watcher.attach(page)
        announce(page.url, as_json)
        for _ in ticks(watcher.envs.dt):
            watcher.step()
