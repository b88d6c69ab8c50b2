"""`surefoot serve`: a task's worlds over TCP."""

import json
from typing import Annotated

import typer

from .flags import AsJson, Port, Threads, Worlds
from .learning import EnvOptions, Motions, RigOption, TaskName, task_options


def serve(
    task: TaskName,
    rig: RigOption = None,
    motion: Motions = None,
    env: EnvOptions = None,
    worlds: Worlds = 256,
    host: Annotated[str, typer.Option(help="Whoever can reach this address can use the server.")] = "127.0.0.1",
    port: Port = 7447,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Drop a client that is silent this long.")] = 60.0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Simulate for a trainer in another process, until Ctrl-C. Prints the address."""
    import logging

    from ..envs.remote.server import Server
    from ..learn.runs.env_factory import make_envs, task_id
    from ..learn.runs.stored_options import shareable, storable

    options = storable(task_options(rig, motion, env))
    envs = make_envs(task_id(task), worlds, threads, options)
    try:
        server = Server(envs, shareable(options), host, port, timeout)
    except OSError as error:
        raise OSError(f"cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from error
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    with server:
        described = {"address": server.address, "env_id": envs.spec.id, "layout_hash": envs.layout.hash}
        typer.echo(json.dumps(described) if as_json else server.address)
        typer.echo(f"Serving {worlds} worlds of {envs.spec.id}. Ctrl-C stops.", err=True)
        server.serve_forever()
