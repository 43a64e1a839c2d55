"""A CPU kernel is a list of launches. A Recipe collects them; a NativeKernel replays them."""

import contextlib
import ctypes
import functools
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...ir.op import Op, lookup
from ...ir.spec import FLOAT32, Shape
from ..kernel import SCRATCH, Kernel, Memory, Part, Task, aligned
from .native.axis import Axis
from .native.machine import THREADS
from .native.pool import MOST_ARGUMENTS, pool

_CHUNK_WORK = 1 << 14  # a few microseconds: less is not worth another core's while
_CHUNKS_PER_THREAD = 4


class NoKernel(Exception):  # noqa: N818
    """This case is left to the operator's NumPy version."""


class Ref(NamedTuple):
    """An array in one of the kernel's operands, whose address is known only at run time."""

    operand: int
    offset: int  # in bytes
    shape: Shape
    dtype: np.dtype = FLOAT32

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def at(self, elements: int) -> "Ref":
        return self._replace(offset=self.offset + elements * self.dtype.itemsize)

    def reshape(self, *shape: int) -> "Ref":
        return self._replace(shape=shape)


class ScalarRef(NamedTuple):
    """One of the scalars that the kernel is given at each run."""

    position: int


class Launch(NamedTuple):
    function: int
    items: int
    chunks: int
    arguments: Sequence[Any]


class Recipe:
    """The launches for one task, in order. Each finishes before the next begins."""

    def __init__(self, task: Task) -> None:
        refs = [Ref(i, 0, *spec) for i, spec in enumerate(task.inputs + task.outputs)]
        self.inputs, self.outputs = refs[: len(task.inputs)], refs[len(task.inputs) :]
        self.scalars = [ScalarRef(i) for i in range(task.scalar_count)]
        self.task, self.accumulate = task, task.accumulate
        self.launches: list[Launch] = []
        self.scratch_bytes = self._scratch_in_use = 0

    def scratch(self, *shape: int) -> Ref:
        """Room for float32 values, for the length of the kernel."""
        ref = Ref(SCRATCH, self._scratch_in_use, shape)
        self._scratch_in_use += aligned(4 * ref.size)
        self.scratch_bytes = max(self.scratch_bytes, self._scratch_in_use)
        return ref

    @contextlib.contextmanager
    def temporarily(self) -> Iterator[None]:
        """Scratch memory that is taken inside is free again afterwards."""
        before = self._scratch_in_use
        yield
        self._scratch_in_use = before

    def repeat(self, count: int, write: Callable[[int], None]) -> None:
        """`write(step)` for each step, where a step only moves its arrays on by fixed amounts."""
        start = len(self.launches)
        for step in range(min(count, 2)):
            with self.temporarily():
                write(step)
        length = (len(self.launches) - start) // 2
        pairs = list(zip(self.launches[start:], self.launches[start + length :], strict=False))
        for step in range(2, count):
            for first, second in pairs[:length]:
                arguments = [
                    a._replace(offset=a.offset + step * (b.offset - a.offset))
                    if type(a) is Ref
                    else a
                    for a, b in zip(first.arguments, second.arguments, strict=True)
                ]
                self.launches.append(first._replace(arguments=arguments))

    def launch(self, task: Any, items: int, work: int, *arguments: Any) -> None:
        """Run `task` on `items` independent items, which together cost `work`.

        A Ref arrives as a pointer and None as a null one; an Axis or a tuple arrives as `Ints`.
        """
        if len(arguments) > MOST_ARGUMENTS:
            raise NoKernel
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
        launches, scalars = [], 0
        for kernel, places in parts:
            assert isinstance(kernel, NativeKernel)
            for launch in kernel.launches:
                arguments = list(launch.arguments)
                for i, each in enumerate(arguments):
                    if isinstance(each, Ref):
                        base, offset, _ = places[each.operand]
                        arguments[i] = Ref(base, each.offset + offset, each.shape)
                    elif isinstance(each, ScalarRef):
                        arguments[i] = ScalarRef(each.position + scalars)
                launches.append(launch._replace(arguments=arguments))
            scalars += kernel.scalar_count
        return NativeKernel(launches, operands, scalars)


class _Implementation(NamedTuple):
    write: Callable[..., None]
    accumulates: bool
    any_type: bool


_IMPLEMENTATIONS: dict[type[Op], _Implementation] = {}
Writer = TypeVar("Writer", bound=Callable[..., None])


def implements(
    *kinds: str | type[Op], accumulates: bool = False, any_type: bool = False
) -> Callable[[Writer], Writer]:
    """Register `write(recipe, op, *inputs, *outputs)` for operators, or for a base class of them.

    It sees only float32 unless `any_type`, and must honour `recipe.accumulate` if `accumulates`.
    """

    def add(write: Writer) -> Writer:
        for kind in kinds:
            implementation = _Implementation(write, accumulates, any_type)
            _IMPLEMENTATIONS[lookup(kind) if isinstance(kind, str) else kind] = implementation
        return write

    return add


def kernel_for(task: Task) -> Kernel | None:
    """The compiled kernel for `task`, if there is one."""
    kind = lookup("_copy") if task.op.is_view() else type(task.op)
    # An unregistered base class stands for its family, but a named operator only for itself.
    family = [kind, *(base for base in kind.__mro__ if "name" not in vars(base))]
    found = next((_IMPLEMENTATIONS[each] for each in family if each in _IMPLEMENTATIONS), None)
    if found is None or (task.accumulate and not found.accumulates):
        return None
    if not found.any_type and any(spec.dtype != FLOAT32 for spec in task.inputs + task.outputs):
        return None
    recipe = Recipe(task)
    try:
        found.write(recipe, task.op, *recipe.inputs, *recipe.outputs)
    except NoKernel:
        return None
    operands = len(task.inputs) + len(task.outputs) + bool(recipe.scratch_bytes)
    kernel = NativeKernel(recipe.launches, operands, task.scalar_count)
    kernel.scratch, kernel.work = recipe.scratch_bytes, task.work
    return kernel


def require_float32(*refs: Ref) -> None:
    if any(ref.dtype != FLOAT32 for ref in refs):
        raise NoKernel
