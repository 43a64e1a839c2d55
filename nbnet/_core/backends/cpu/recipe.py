"""The CPU's launches, and the kernel that replays them."""

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import recipe
from ..kernel import Kernel, Memory, Part, Place, Task
from ..layouts import Axis, Ref
from ..recipe import ScalarRef, joined_launches
from .native.machine import THREADS
from .native.pool import MOST_ARGUMENTS, pool

_CHUNK_WORK = 1 << 14  # a few microseconds: less is not worth another core's while
_CHUNKS_PER_THREAD = 4

implements = recipe.Registry(recipe.implements)


class Launch(NamedTuple):
    function: int
    items: int
    chunks: int
    arguments: Sequence[Any]


class Check(Kernel):
    """Shows its one operand to a function that may raise."""

    def __init__(self, function: Callable[[np.ndarray], Any]) -> None:
        self.function = function

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        self.function(operands[0].view())


class Recipe(recipe.Recipe):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.checks: list[Part] = []

    def check(self, given: Ref, function: Callable[[np.ndarray], Any]) -> None:
        """Call `function` on the values of an input, before any launch."""
        self.checks.append(Part(Check(function), (Place(given.operand),)))

    def launch(self, task: Any, items: int, work: int, *arguments: Any) -> None:
        """Run `task` on `items` independent items, which together cost `work`.

        A Ref arrives as a pointer and None as a null one; an Axis or a tuple arrives as `Ints`.
        """
        if len(arguments) > MOST_ARGUMENTS:
            raise recipe.NoKernel
        chunks = min(items, THREADS * _CHUNKS_PER_THREAD, work // _CHUNK_WORK)
        chunks = 1 if THREADS == 1 else chunks - chunks % THREADS if chunks > THREADS else chunks
        if items:
            address = task if isinstance(task, int) else task.address
            self.launches.append(Launch(address, items, chunks, arguments))


class NativeKernel(Kernel):
    """Runs its launches in one call, without the GIL."""

    def __init__(self, launches: Sequence[Launch], operands: int, scalar_count: int) -> None:
        self.launches, self.operands, self.scalar_count = launches, operands, scalar_count
        self.wide = any(launch.chunks > 1 for launch in launches)
        self._pack = struct.Struct(f"8x{operands}q{scalar_count}d").pack
        self._replay = pool().replay

    @functools.cached_property
    def _table(self) -> ctypes.c_void_p:
        """Each argument is a base (0, an operand's address or a scalar's bits) and an offset."""
        words, constants = [len(self.launches)], {}
        for function, items, chunks, arguments in self.launches:
            words += (function, items, chunks, len(arguments))
            for argument in arguments:
                if isinstance(argument, Axis) or type(argument) is tuple:
                    constants[len(words) + 1] = argument
                words += self._encode(argument)
        for position, constant in constants.items():
            words[position] = 8 * len(words)
            words += constant.words() if isinstance(constant, Axis) else constant
        table = np.array(words, np.int64)
        table[list(constants)] += table.ctypes.data
        return table.ctypes.data_as(ctypes.c_void_p)  # which keeps the table alive

    def _encode(self, argument: Any) -> tuple[int, int]:
        if isinstance(argument, Ref):
            return 1 + argument.operand % self.operands, argument.offset
        if isinstance(argument, ScalarRef):
            return 1 + self.operands + argument.position, 0
        if isinstance(argument, float):
            return 0, struct.unpack("q", struct.pack("d", argument))[0]
        return 0, 0 if argument is None or isinstance(argument, Axis | tuple) else int(argument)

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        self._replay(self._table, self._pack(*[each.address for each in operands], *scalars))

    @staticmethod
    def merge(parts: Sequence[Part], operands: int) -> Kernel:
        launches, scalars = joined_launches(parts)
        return NativeKernel(launches, operands, scalars)
