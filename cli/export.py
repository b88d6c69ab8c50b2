"""`surefoot export`: a policy as one file."""

from pathlib import Path
from typing import Annotated

import typer

from .flags import AsJson, say
from .learning import EnvOptions, PolicyName, assignments, files_read, plain_warnings, refuse_unused
from .outputs import check_output, write_text


@plain_warnings()
def export(
    run: PolicyName,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="FILE", help="An .onnx, .safetensors or .html file.")],
    controller: Annotated[
        bool, typer.Option("--controller", help="The whole controller as ONNX, from sensors to joint targets.")
    ] = False,
    env: EnvOptions = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's newest policy as ONNX, as a small file that `load_policy` reads, or as a page that runs it live."""
    from ..learn.runs.policy import load_policy

    policy, options, is_page = load_policy(run), assignments(env), out.suffix.lower() == ".html"
    if not is_page:
        refuse_unused("is for an .html page", env=env or None)
    suffixes = (".onnx",) if controller else (".onnx", ".safetensors", ".html")
    check_output(out, suffixes, files_read(run, policy.env_kwargs | options))
    if controller:
        policy.save_controller(out)
    elif is_page:
        from ..learn.robot_page.packing import robot_page

        write_text(out, robot_page(policy, Path(run).resolve().name.removesuffix(".safetensors"), **options))
    else:
        policy.save(out)
    say(as_json, out=out)
