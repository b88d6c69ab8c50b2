# pyright: reportAttributeAccessIssue=false
"""Calling MuJoCo's compiler: in silence, and with its refusals as one line."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import mujoco

from .document import Sources

_LOCK = threading.RLock()  # the handler of warnings belongs to the process


@contextmanager
def quietly(sources: Sources | None = None) -> Iterator[None]:
    """Left alone, MuJoCo prints its warnings and appends them to MUJOCO_LOG.TXT in the working folder."""
    with _LOCK, warnings.catch_warnings(action="ignore"):
        handler = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(lambda text: None)
        try:
            yield
        except (ValueError, RuntimeError, mujoco.FatalError, mujoco.UnexpectedError) as error:
            text = error.object.decode(errors="replace") if isinstance(error, UnicodeDecodeError) else str(error)
            reason = "; ".join(line.strip(" .") for line in text.splitlines() if line.strip())
            reason = re.sub(r"(XML )?Error: |, id -?\d+", "", (sources or Sources()).located(reason))
            raise ValueError(f"MuJoCo refuses it: {reason[:600]}.") from None
        finally:
            mujoco.set_mju_user_warning(handler)


def parse(sources: Sources, name: str) -> mujoco.MjSpec:
    """The spec of one of the published texts, set to keep every body and geom, and to simulate nothing."""
    with quietly(sources):
        others = {own: text for own, text in sources.texts.items() if own != name}
        spec = mujoco.MjSpec.from_string(sources.texts[name].decode(), include=others)
    spec.compiler.fusestatic = spec.compiler.discardvisual = spec.compiler.usethread = False
    spec.compiler.LRopt.mode = mujoco.mjtLRMode.mjLRMODE_NONE
    return spec


def compile_spec(spec: mujoco.MjSpec, sources: Sources) -> mujoco.MjModel:
    with quietly(sources):
        return spec.compile()
