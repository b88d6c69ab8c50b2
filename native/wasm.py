"""The solver as WebAssembly, built on first use from the C++ that is installed with it, and a rig's tables for it."""

import base64
import hashlib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .extension import Tables
from .simulator import Simulator
from .util.extras import import_extra
from .util.files import replacing

SOURCES = Path(__file__).parent / "src"
UNITS = ("runtime/kernel.cpp", "wasm/moves.cpp", "wasm/simulator.cpp", "wasm/platform.cpp")
SHARED_POINTERS = "lib/libcxx/src/memory.cpp"  # all that is needed of the C++ library, whose whole is slow to build
# As in CMakeLists.txt: without fused multiply-adds, it gives the extension's bits.
COMPILE = "c++ -c -target wasm32-wasi -mcpu=generic+simd128+bulk_memory -std=c++17 -O2 -g0 -DNDEBUG -ffp-contract=off"
COMPILE += " -fno-math-errno -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-c++-static-destructors"
COMPILE += " -DSUREFOOT_KERNELS=wasm_kernels -DSUREFOOT_BYTES=16"
COMPILE += " -D_LIBCPP_VERBOSE_ABORT(...)=__builtin_trap()"
LINK = "wasm-ld --no-entry --export=__wasm_call_ctors --strip-all --stack-first -z stack-size=1048576"


def wasm_module() -> bytes:
    """It is kept in the user's cache, under a hash of its sources, its flags and its compiler's version."""
    compiler = Path(import_extra("ziglang", "web").__path__[0])
    key = hashlib.sha256(repr((version("ziglang"), COMPILE, LINK)).encode())
    for path in sorted([*SOURCES.rglob("*.h"), *(SOURCES / unit for unit in UNITS)]):
        key.update(repr((path.relative_to(SOURCES).as_posix(), path.read_bytes())).encode())
    path = import_extra("platformdirs", "web").user_cache_path("surefoot") / f"solver-{key.hexdigest()[:16]}.wasm"
    if not path.exists():
        with replacing(path) as draft:
            draft.write_bytes(_build([*(SOURCES / unit for unit in UNITS), compiler / SHARED_POINTERS]))
    return path.read_bytes()


def pack_module() -> str:
    """For `loadSolver` of view/web/solver.js."""
    return base64.b64encode(wasm_module()).decode()


def pack_tables(tables: Tables) -> dict[str, str]:
    return {name: base64.b64encode(table.tobytes()).decode() for name, table in tables.items()}


def pack_model(sim: Simulator) -> dict[str, Any]:
    """For `SurefootSimulator` of view/web/solver.js, as plain JSON data. Every world there starts as the first here."""
    batch, first = sim.batch, np.arange(1)
    if batch.layouts.state.number != np.float32:
        raise ValueError("The simulator's precision is 'float64', but a page simulates in 'float32'.")
    own = {"parameters": batch.read_parameters(first), "state": batch.read_state(first)}
    layouts = {
        name: {field: (own.start, own.stop) for field, own in getattr(batch.layouts, name).columns.items()}
        for name in ("state", "parameters", "measurements")
    }
    return {"tables": pack_tables(batch.tables | own), "layouts": layouts, "dt": sim.dt}


def _build(units: list[Path]) -> bytes:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), folder)

        def zig(*arguments: str) -> None:
            command = [sys.executable, "-m", "ziglang", *arguments]
            done = subprocess.run(command, cwd=folder, env=os.environ | caches, capture_output=True)
            if done.returncode:
                raise OSError(f"zig could not build the solver for the web: {done.stderr.decode(errors='replace')}")

        def compile_unit(unit: Path) -> str:
            zig(*COMPILE.split(), f"-I{SOURCES}", str(unit), "-o", name := f"{unit.stem}.o")
            return name

        zig(*LINK.split(), *pool.map(compile_unit, units), "-o", "solver.wasm")
        return Path(folder, "solver.wasm").read_bytes()
