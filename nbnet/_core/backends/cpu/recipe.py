"""The CPU's launches, and the kernel that replays them."""

import array
import functools
import itertools
import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...ir.op import make
from ...ir.spec import Spec
from .. import recipe
from ..kernel import SCRATCH, WEIGHT, Kernel, Memory, Part, Place, Task
from ..layouts import Axis, Ref, Right
from ..recipe import ScalarRef
from .native.jit import Routine
from .native.machine import THREADS
from .native.pool import MOST_ARGUMENTS, pool

_CHUNK_WORK = 1 << 14  # a few microseconds: less is not worth another core's while
_CHUNKS_PER_THREAD = 4
_KEPT = 1 << 12  # elements of the smallest weight that is kept packed

Made = TypeVar("Made")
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
        self.packing: Kernel | None = None
        self.takes_epilogue = -1  # the position of a launch that does

    def is_steady(self, ref: Ref) -> bool:
        """Whether `ref` is in a weight that may be packed once for many calls."""
        return self.task.steady and ref.operand == WEIGHT

    def can_keep(self, b: Right, same_bits: bool = False) -> bool:
        """Whether `b` is all of such a weight, and worth it."""
        if b.is_packed or not self.is_steady(b.start) or (self.task.exact and not same_bits):
            return False
        return b.batch.size * b.depth.size * b.columns == self.task.inputs[WEIGHT].size >= _KEPT

    def keep(self, write: Callable[..., Made], *settings: Hashable) -> Made:
        """In place of the weight, be given the scratch that `write(recipe, *settings)` fills.

        That recipe's one input is the weight. See `is_steady`.
        """
        kind: Any = type(self)
        self.packing, made = _packing(kind, self.task.inputs[WEIGHT], write, settings)
        return made

    def offer_epilogue(self, result: Ref, elements: Axis, columns: int) -> None:
        """The last launch finishes `result` with its last argument, which can have an epilogue."""
        out = self.outputs[0]
        if result[:2] == out[:2] and elements.is_contiguous and elements.size == out.size:
            self.takes_epilogue = len(self.launches) - 1 if out.shape[-1:] == (columns,) else -1

    def check(self, given: Ref, function: Callable[[np.ndarray], Any]) -> None:
        """Call `function` on the values of an input, before any launch."""
        if given.operand == SCRATCH:
            raise recipe.NoKernel
        self.checks.append(Part(Check(function), (Place(given.operand),)))

    def launch(self, task: Any, items: int, work: int, *arguments: Any) -> None:
        """Run `task` on `items` independent items, which together cost `work`.

        A Ref arrives as a pointer and None as a null one; an Axis or a tuple arrives as `Ints`,
        and a Routine as its address.
        """
        if len(arguments) > MOST_ARGUMENTS:
            raise recipe.NoKernel
        chunks = min(items, THREADS * _CHUNKS_PER_THREAD, work // _CHUNK_WORK)
        chunks = 1 if THREADS == 1 else chunks - chunks % THREADS if chunks > THREADS else chunks
        if items:
            address = task if isinstance(task, int) else task.address
            self.launches.append(Launch(address, items, chunks, arguments))


class Launches:
    """The launches of one recipe, as a table that the pool reads.

    Each argument is a slot (0, then the operands, then the scalars) and an offset.
    """

    __slots__ = ("_table", "address", "operands", "wide")

    def __init__(self, launches: Sequence[Launch], operands: int) -> None:
        self.operands = operands
        self.wide = any(launch.chunks > 1 for launch in launches)
        words, constants = [len(launches)], {}
        for function, items, chunks, arguments in launches:
            words += (function, items, chunks, len(arguments))
            for argument in arguments:
                kind = type(argument)
                if kind is int:
                    words += (0, argument)
                elif kind is Ref:
                    words += (1 + argument.operand % operands, argument.offset)
                else:
                    if kind is tuple or isinstance(argument, Axis):
                        constants[len(words) + 1] = argument
                    words += self._encode(argument)
        for position, constant in constants.items():
            words[position] = 8 * len(words)
            words += constant.words() if isinstance(constant, Axis) else constant
        self._table = array.array("q", words)
        self.address = self._table.buffer_info()[0]
        for position in constants:
            self._table[position] += self.address

    def _encode(self, argument: Any) -> tuple[int, int]:
        if isinstance(argument, ScalarRef):
            return 1 + self.operands + argument.position, 0
        if isinstance(argument, Routine):
            return 0, argument.address
        if isinstance(argument, float):
            return 0, struct.unpack("q", struct.pack("d", argument))[0]
        return 0, 0 if argument is None or isinstance(argument, Axis | tuple) else int(argument)


# Launches, where in the kernel's operands theirs are, and the first of its scalars that is theirs.
Piece = tuple[Launches, Sequence[Place], int]


class NativeKernel(Kernel):
    """Runs its pieces in one call, without the GIL.

    Pieces share their tables, so that joining a long graph costs little for each operator.
    """

    def __init__(self, pieces: Sequence[Piece], operands: int, scalar_count: int) -> None:
        self.tables = [launches for launches, _, _ in pieces]
        self.operands, self.scalar_count = operands, scalar_count
        self._pack = struct.Struct(f"{operands}q{scalar_count}d").pack
        self._replay = pool().replay
        words = [len(pieces)]
        for launches, places, first_scalar in pieces:
            words += (launches.address, launches.operands, operands + first_scalar)
            for base, offset, _ in places:
                words += (base % operands, offset)
        self._table = array.array("q", words)
        self._address = self._table.buffer_info()[0]

    @staticmethod
    def of(recipe: Recipe) -> "NativeKernel":
        launches = Launches(recipe.launches, recipe.operands)
        places = [Place(base) for base in range(recipe.operands)]
        kernel = NativeKernel([(launches, places, 0)], recipe.operands, recipe.task.scalar_count)
        kernel.scratch, kernel.work, kernel.wide = (
            recipe.scratch_bytes,
            recipe.task.work,
            launches.wide,
        )
        kernel.launches, kernel.packing = recipe.launches, recipe.packing
        return kernel

    def pieces(self) -> Iterator[Piece]:
        """Read from its table. Keeping them for each shape would burden the cycle collector."""
        words = iter(self._table[1:])
        for launches in self.tables:
            _, count, first_scalar = itertools.islice(words, 3)
            places = [Place(next(words), next(words)) for _ in range(count)]
            yield launches, places, first_scalar - self.operands

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        self._replay(self._address, self._pack(*[each.address for each in operands], *scalars))

    @staticmethod
    def merge(parts: Sequence[Part], operands: int) -> Kernel:
        pieces: list[Piece] = []
        scalars = 0
        for kernel, places in parts:
            assert isinstance(kernel, NativeKernel)
            if kernel.launches:  # it is one recipe's
                pieces.append((kernel.tables[0], places, scalars))
            else:
                for launches, inner, first in kernel.pieces():
                    pieces.append((launches, [_within(places, x) for x in inner], scalars + first))
            scalars += kernel.scalar_count
        return NativeKernel(pieces, operands, scalars)


@functools.cache  # so that equal requests get one kernel, and with it one copy of a weight
def _packing(
    kind: type[Recipe], weight: Spec, write: Callable[..., Any], settings: tuple
) -> tuple[Kernel, Any]:
    own = kind(Task(make("_copy"), (weight,), ()))
    made = write(own, *settings)
    return NativeKernel.of(own), made


def _within(places: Sequence[Place], inner: Place) -> Place:
    base, offset, _ = places[inner.base]
    return Place(base, offset + inner.offset)
