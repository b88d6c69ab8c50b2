"""`surefoot export`: a policy as one file."""

from pathlib import Path
from typing import Annotated

import typer

from .flags import AsJson, say
from .learning import PolicyName, files_read, plain_warnings
from .outputs import check_output


@plain_warnings()
def export(
    run: PolicyName,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="An .onnx or a .safetensors file.")],
    controller: Annotated[
        bool, typer.Option("--controller", help="The whole controller as ONNX, from sensors to joint targets.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a run's newest policy as ONNX, or as a small file that `load_policy` reads."""
    from ..learn.runs.policy import load_policy

    policy = load_policy(run)
    check_output(out, (".onnx",) if controller else (".onnx", ".safetensors"), files_read(run, policy.env_kwargs))
    if controller:
        policy.save_controller(out)
    else:
        policy.save(out)
    say(as_json, out=out)
