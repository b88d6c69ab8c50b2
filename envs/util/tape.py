"""The arithmetic that numpy code does for one world, recorded once and then run in C++ for all.

The built-in blocks and terms are several hundred numpy calls on short arrays, which would cost as much as the physics.
None of them branches on a value, so calling them once on `Traced` arrays yields a straight list of operations.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ...native import Simulator
from ...native.extension import TAPE_OPERATIONS, run_tape

SOURCES = LOAD, CONSTANT, UNIFORM = [TAPE_OPERATIONS[name] for name in ("load", "constant", "uniform")]
STORE = TAPE_OPERATIONS["store"]
CODES = {getattr(np, name): code for name, code in TAPE_OPERATIONS.items() if code not in (*SOURCES, STORE)}
# The rest in terms of those. A truth is 0 or 1.
REWRITES = {
    np.greater: lambda first, second: np.less(second, first),
    np.greater_equal: lambda first, second: 1 - np.less(first, second),
    np.less_equal: lambda first, second: 1 - np.less(second, first),
    np.equal: lambda first, second: 1 - np.less(0, abs(first - second)),
    np.remainder: lambda value, divisor: value - np.floor(value / divisor) * divisor,
    np.square: lambda value: value * value,
    np.bitwise_and: np.minimum,
    np.bitwise_or: np.maximum,
    np.invert: lambda truth: 1 - truth,
    np.negative: lambda value: -1 * value,
    np.power: lambda value, exponent: value * value if exponent == 2 else NotImplemented,
}
FUNCTIONS = {
    np.where: lambda truth, first, second: truth * first + (1 - truth) * second,
    np.clip: lambda value, low, high: np.minimum(np.maximum(value, low), high),
}

Node = tuple[int, int, int]  # an operation, and what it works on


class Tape:
    """Each distinct operation is a node, whose number stands for its result."""

    def __init__(self) -> None:
        self._numbers: dict[Node, int] = {}

    def load(self, array: int, shape: tuple[int, ...]) -> "Traced":
        """One world's row of an array."""
        return self.record(LOAD, array, np.arange(np.prod(shape, dtype=int)).reshape(1, *shape))

    def record(self, code: int, first: Any, second: Any) -> "Traced":
        numbers, (first, second) = self._numbers, np.broadcast_arrays(first, second)
        nodes = zip([code] * first.size, first.ravel().tolist(), second.ravel().tolist(), strict=True)
        return Traced(self, np.array([numbers.setdefault(n, len(numbers)) for n in nodes], int).reshape(first.shape))

    def nodes_of(self, value: Any) -> np.ndarray:
        if not isinstance(value, Traced):
            value = self.record(CONSTANT, np.asarray(value, np.float32).view(np.int32), 0)
        return value.nodes

    def compile(self, results: Sequence[Any]) -> "Program":
        """The program's first arrays take the results."""
        stores: dict[int, list[tuple[int, int]]] = {}
        for array, result in enumerate(results):
            for column, node in enumerate(self.nodes_of(result).ravel().tolist()):
                stores.setdefault(node, []).append((array, column))
        nodes = list(self._numbers)
        # Backwards, a result needs a register from its last use until it is made.
        instructions, registers, free = [], {}, list(reversed(range(len(nodes))))

        def register_of(node: int) -> int:
            if node not in registers:
                registers[node] = free.pop()
            return registers[node]

        for node in reversed(_depth_first(nodes, stores)):
            code, first, second = nodes[node]
            instructions += [(STORE, register_of(node), *place) for place in stores.get(node, ())]
            if code == LOAD:
                first += len(results)
            elif code not in SOURCES:
                first, second = register_of(first), register_of(second)
            instructions.append((code, registers[node], first, second))
            free.append(registers.pop(node))
        return Program(np.array(instructions[::-1], np.int32).reshape(-1, 4))


def _depth_first(nodes: list[Node], wanted: Iterable[int]) -> list[int]:
    """Those that are needed, each just before its first use, so that the registers are few and stay in the cache."""
    order: dict[int, None] = {}
    waiting = list(wanted)[::-1]
    while waiting:
        code, *operands = nodes[waiting[-1]]
        if code not in SOURCES and (missing := [own for own in operands[::-1] if own not in order]):
            waiting += missing
        else:
            order[waiting.pop()] = None
    return list(order)


class Program:
    def __init__(self, instructions: np.ndarray) -> None:
        self._instructions, self._registers = instructions, int(instructions[:, 1].max(initial=0)) + 1
        moves = instructions[:, 0] <= STORE
        used, instructions[moves, 2] = np.unique(instructions[moves, 2], return_inverse=True)
        self._used = used.tolist()

    def run(
        self,
        results: list[np.ndarray],
        inputs: list[np.ndarray],
        keys: np.ndarray,
        steps: np.ndarray,
        host: Simulator | None = None,
    ) -> None:
        """Every array has the worlds first. The results must be float32, and contiguous.

        Its random numbers follow from `keys` and `steps`. It runs on the threads of `host`.
        """
        given = results + inputs
        arrays = [given[index] for index in self._used]
        run_tape(self._instructions, self._registers, arrays, keys, steps, host and host.batch)


class Traced(NDArrayOperatorsMixin):
    """Stands for a float32 array of one world, and records what is done with it. It knows only what we use."""

    def __init__(self, tape: Tape, nodes: np.ndarray) -> None:
        self.tape, self.nodes = tape, np.asarray(nodes)

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "size"):
            return getattr(self.nodes, name)
        if name in ("reshape", "swapaxes", "transpose", "copy"):
            return lambda *arguments: Traced(self.tape, getattr(self.nodes, name)(*arguments))
        raise AttributeError(f"{name} cannot be traced.")

    @property
    def T(self) -> "Traced":
        return Traced(self.tape, self.nodes.T)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, index: Any) -> "Traced":
        return Traced(self.tape, self.nodes[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.nodes[index] = self.tape.nodes_of(value)

    def __bool__(self) -> bool:
        raise TypeError("A traced value cannot decide a branch.")

    def __array__(self, *arguments: Any, **options: Any) -> np.ndarray:
        raise TypeError("A traced value holds no numbers. Join such values with np.stack or np.concatenate.")

    def astype(self, dtype: Any) -> "Traced":
        if dtype != np.float32:
            raise TypeError("A traced value is float32.")
        return self

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function in FUNCTIONS:
            return FUNCTIONS[function](*arguments, **options)
        if function not in (np.stack, np.concatenate):
            return NotImplemented
        return Traced(self.tape, function([self.tape.nodes_of(part) for part in arguments[0]], **options))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if options or method not in ("__call__", "reduce", "accumulate"):
            return NotImplemented
        if method != "__call__":
            partial = [self[0]]
            for index in range(1, len(self)):
                partial.append(ufunc(partial[-1], self[index]))
            return partial[-1] if method == "reduce" else np.stack(partial)  # pyright: ignore
        if ufunc in REWRITES:
            return REWRITES[ufunc](*inputs)
        operands = [self.tape.nodes_of(value) for value in inputs]
        return self.tape.record(CODES[ufunc], operands[0], operands[-1]) if ufunc in CODES else NotImplemented
