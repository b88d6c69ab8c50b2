"""A trained policy, and its file."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from torch import Tensor

from ...envs.core.layout_hash import digest
from ...envs.mdp.imports import StoredName, check_allowed
from ...native.util.files import replacing
from ..ppo.networks import Network
from .checkpoints import CHECKPOINTS, checkpoints, is_whole, last_checkpoint, tensors_checksum
from .copies.in_policy import packed_rig, with_packed_rig
from .env_factory import layout_of, make_envs
from .inputs import Checksums, checksums_of, input_files, located, require_files
from .migration import options_from_version_1, parts_from_version_1, training_from_version_1
from .settings_file import read_settings
from .stored_options import shareable, storable, untrusted

FORMAT = 3
SHIPPED = Path(__file__).parents[1] / "policies"
DESCRIBED = ("env_id", "env_kwargs", "layout_hash", "layout_parts", "training")


@dataclass(eq=False)
class Policy:
    network: Network = field(repr=False)
    env_id: str
    env_kwargs: dict[str, Any]
    layout_hash: str
    layout_parts: dict[str, str] = field(repr=False)
    training: dict[str, Any] = field(default_factory=dict, repr=False)
    """The `command` and `data` that trained it, and its `samples`, `updates` and `seconds`."""
    checksums: Checksums = field(default=(), repr=False)
    """The name and checksum of each file that `env_kwargs` named in training."""
    _version: int = field(default=FORMAT, repr=False)  # 1 until it is migrated, for which its rig's file is needed

    @torch.no_grad()
    def predict(
        self,
        observation: ArrayLike,
        state: np.ndarray | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Actions for one observation or for rows of them, and the state for the next call; an MLP's is None."""
        network, given = self.network, np.array(observation, np.float32)
        if given.ndim not in (1, 2) or given.shape[-1] != network.shape["inputs"]:
            blocks = [f"{name[6:]} {place}" for name, place in self.layout_parts.items() if name.startswith("block ")]
            raise ValueError(
                f"The observations have shape {given.shape}, but this policy reads rows of {network.shape['inputs']}: "
                f"{', '.join(blocks)}. Make the environment with its env_id and env_kwargs."
            )
        rows = torch.from_numpy(np.atleast_2d(given))
        blank = network.blank_state(len(rows))
        memory = blank if state is None else torch.tensor(state, dtype=torch.float32)
        starts = torch.tensor(np.ravel(False if episode_start is None else episode_start), dtype=torch.bool)
        if memory.shape != blank.shape or len(starts) not in (1, len(rows)):
            raise ValueError(f"state and episode_start must be those of {len(rows)} worlds, as the observations are.")
        actions, memory = network.act(rows, memory, starts)
        if not deterministic:
            actions += torch.randn_like(actions) * network.log_std.exp()
        actions = network.to_bounds(actions).numpy()
        return actions if given.ndim == 2 else actions[0], memory.numpy() if network.memory else None

    def check(self, envs: Any) -> None:
        """Refuse an environment whose numbers mean something other than they did in training."""
        if differences := layout_of(envs).differences(self.layout_parts):
            raise ValueError(
                f"The environment differs from the one that the policy learned in, in: {', '.join(differences)}. "
                f"That was {self.env_id} with {self.env_kwargs or 'no options'}."
            )

    def make_envs(self, num_envs: int = 1, threads: int | None = None, **options: Any) -> Any:
        """The vector environment that it learned in, with any options that keep the layout, such as `push`."""
        require_files({name: value for name, value in self.env_kwargs.items() if name not in options})
        options = self.env_kwargs | options
        if self._version == 1:
            options = options_from_version_1(self.env_id, options)
        envs = make_envs(self.env_id, num_envs, threads, options)
        self.check(envs)
        return envs

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .safetensors file for `load_policy`, or the deterministic actor as an .onnx file."""
        self.env_kwargs = storable(self.env_kwargs)
        suffix, known = Path(path).suffix.lower(), {name for name, _ in self.checksums}
        unknown = [file for file in input_files(self.env_kwargs) if file.name not in known]
        self.checksums = [*self.checksums, *checksums_of(unknown)]
        if suffix == ".onnx":
            from .export.actor import write_actor

            write_actor(self.network, self.metadata(), Path(path))
        elif suffix == ".safetensors":
            write_policy(self, Path(path), {}, packed_rig(self.env_kwargs))
        else:
            raise ValueError(f"cannot write {Path(path).name!r}: the name must end in .safetensors or .onnx.")

    def save_controller(self, path: str | os.PathLike[str]) -> None:
        """Write an .onnx file that goes from a robot's sensors to its joint targets."""
        from .export.controller import write_controller

        if Path(path).suffix.lower() != ".onnx":
            raise ValueError(f"cannot write {Path(path).name!r}: a controller's name must end in .onnx.")
        with closing(self.make_envs(1, 1)) as envs:
            write_controller(self.network, envs, self.metadata(), Path(path))

    def metadata(self) -> dict[str, str]:
        """Each value is JSON. Files are known by their names and checksums alone."""
        described = {"format": self._version, "network": self.network.shape} | {
            own: getattr(self, own) for own in DESCRIBED
        }
        described |= {"env_kwargs": shareable(self.env_kwargs), "checksums": self.checksums}
        return {name: json.dumps(value) for name, value in described.items()}


def load_policy(source: str | os.PathLike[str]) -> Policy:
    """A shipped policy by its name, a run's last good checkpoint by its folder, or a .safetensors file."""
    return read_policy(policy_file(source))[0]


def policy_file(source: str | os.PathLike[str]) -> Path:
    path, shipped = Path(source).expanduser(), {own.stem: own for own in sorted(SHIPPED.glob("*.safetensors"))}
    if checkpoints(path):
        return last_checkpoint(path)
    if path.is_file():
        return path
    if str(source) in shipped:
        return shipped[str(source)]
    if path.is_dir():
        raise ValueError(f"{source} holds no checkpoint. Name a folder that `surefoot train` has written to.")
    raise ValueError(f"{source} is no run's folder, file or shipped policy. Shipped: {', '.join(shipped) or 'none'}.")


def write_policy(
    policy: Policy, path: Path, extras: Mapping[str, Tensor], rig: Mapping[str, Any] | None = None
) -> None:
    tensors = policy.network.state_dict() | {f"extra.{name}": tensor for name, tensor in extras.items()}
    arrays = {name: np.ascontiguousarray(own.cpu().numpy()).reshape(own.shape) for name, own in tensors.items()}
    metadata = policy.metadata() | {"crc32": tensors_checksum(arrays)} | ({"rig": json.dumps(rig)} if rig else {})
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, metadata))


def read_policy(path: Path) -> tuple[Policy, dict[str, Tensor]]:
    """Also gives the extras that were written with it."""
    try:
        with safe_open(path, "pt") as file:
            described = {name: json.loads(text) for name, text in (file.metadata() or {}).items()}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if described["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"its format is {described['format']}, but this version of Surefoot reads 1 to {FORMAT}")
        if "crc32" in described and not is_whole(path):
            raise ValueError("its numbers are damaged")
        extras = {name.removeprefix("extra."): tensors.pop(name) for name in [*tensors] if name.startswith("extra.")}
        with torch.random.fork_rng([]):
            network = Network(**{"mamba_version": 1} | described["network"])  # version 1 did not say
        network.load_state_dict(tensors)
        version = 1 if described["format"] == 1 else FORMAT  # 2 is 3 without a rig
        policy = Policy(network, *(described[name] for name in DESCRIBED), _version=version)
        policy.checksums = described.get("checksums", ())
        policy.env_id = StoredName(policy.env_id)
        if ":" in policy.env_id and _can_be_imported(policy.env_id):  # gymnasium.make would import it
            check_allowed(policy.env_id)
        policy.env_kwargs = untrusted(with_packed_rig(_with_paths(policy, path), described.get("rig")))
        if policy._version == 1:
            policy.training = training_from_version_1(policy.training)
            with suppress(ValueError, OSError):  # without its rig's file it can still predict
                _migrate(policy)
        return policy, extras
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a policy that can be read: {reason}.") from error


def _can_be_imported(name: str) -> bool:
    """A policy whose task's module is nowhere on this machine can still predict."""
    try:
        return find_spec(re.split("[.:]", name)[0]) is not None
    except ValueError:
        return True


def _with_paths(policy: Policy, file: Path) -> dict[str, Any]:
    """Its options. A checkpoint's files are where its run has them, and any other policy's are looked for."""
    if policy.checksums and file.parent.name == CHECKPOINTS:
        with suppress(ValueError, OSError):
            if shareable(options := read_settings(file.parent.parent)["env_kwargs"]) == policy.env_kwargs:
                return options
    return located(policy.env_kwargs, policy.checksums, file.parent)


def _migrate(policy: Policy) -> None:
    options = options_from_version_1(policy.env_id, policy.env_kwargs)
    parts = parts_from_version_1(policy.env_id, options, policy.layout_parts)
    if parts != policy.layout_parts:
        policy.layout_parts, policy.layout_hash = parts, digest(parts)
    policy.env_kwargs, policy._version = options, FORMAT
