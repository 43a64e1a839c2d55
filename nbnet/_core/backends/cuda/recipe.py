"""A GPU's launches, and the kernel that puts them on its stream."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...ir.dtype import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT64, DType
from ...ir.spec import Device, Spec
from ...primitives.exact import cast_scalar
from .. import recipe
from ..gpus import Gpu, gpu_for
from ..kernel import Kernel, Memory, Part
from ..layouts import Axis, Ref
from ..numpy.kernels import quietly
from ..recipe import ScalarRef, joined_launches
from .language import MOST_BLOCKS, THREADS

_FLAG = object()  # as an argument: the word that a check sets if it finds a bad value

Judge = Callable[[np.ndarray], Any]  # raises the error that the CPU gives for these values

implements = recipe.Registry(recipe.implements)


class Parameter(NamedTuple):
    dtype: DType
    is_pointer: bool = False


class Typed(NamedTuple):
    """A number, a ScalarRef or the words of a table, as an argument of this type."""

    value: Any
    dtype: DType


def table_of(numbers: Any) -> Typed:
    """An argument that arrives as a pointer to these, in float64."""
    return Typed(tuple(np.array(numbers, FLOAT64).ravel().view(INT64).tolist()), FLOAT64)


class Launch(NamedTuple):
    function: Callable[..., None] | None  # None for cuBLAS, whose arguments `Gpu.gemm` lists
    blocks: int
    parameters: tuple[Parameter, ...]
    arguments: Sequence[Any]
    judge: Judge | None = None  # of a check, whose last argument is for this alone


def _parameter(argument: Any, floats: DType) -> Parameter:
    if isinstance(argument, Ref | Typed):
        return Parameter(argument.dtype, isinstance(argument, Ref) or type(argument.value) is tuple)
    if isinstance(argument, float | ScalarRef):
        return Parameter(floats)
    return Parameter(INT64, isinstance(argument, Axis | tuple) or argument is _FLAG)


class Recipe(recipe.Recipe):
    float_types, half_types = (FLOAT32, FLOAT64), (FLOAT16, BFLOAT16)

    def launch(self, function: Callable[..., None] | None, threads: int, *arguments: Any) -> None:
        """Run `function` on up to `threads` threads. An Axis or a tuple arrives as a pointer."""
        values = [each.value if isinstance(each, Typed) else each for each in arguments]
        blocks = min(-(-threads // THREADS), MOST_BLOCKS)
        if blocks:
            parameters = tuple(_parameter(each, self.floats) for each in arguments)
            self.launches.append(Launch(function, blocks, parameters, values))

    def check(
        self, function: Callable[..., None], threads: int, *arguments: Any, given: Ref, judge: Judge
    ) -> None:
        """As `launch`, with a flag as the last argument. If that is set, `judge` sees `given`.

        A kernel cannot raise, so nothing more is queued until this one has been heard from.
        """
        self.launch(function, threads, *arguments, _FLAG)
        last = self.launches.pop()
        self.launches.append(last._replace(arguments=[*last.arguments, given], judge=judge))

    def scratch_of(self, dtype: DType, *shape: int) -> Ref:
        count = -(-math.prod(shape) * dtype.itemsize // self.floats.itemsize)
        return self.scratch(count)._replace(shape=shape, dtype=dtype)


class _Bound(NamedTuple):
    """A launch with its constant arguments in place, and where the others go."""

    start: Callable[[list[Any]], None]
    values: list[Any]
    pointers: list[tuple[int, int, int]]  # position, operand and offset
    scalars: list[tuple[int, int, DType]]


class _Prepared(NamedTuple):
    """Two threads may each make one, so the launches never part with the memory they point to."""

    launches: list[_Bound]
    tables: Any


class CudaKernel(Kernel):
    """It only queues its launches, so the engine counts it as no work."""

    def __init__(self, launches: Sequence[Launch], scalar_count: int, device: Device) -> None:
        self.launches, self.scalar_count, self.device = launches, scalar_count, device
        self.waits_for_gpu = any(launch.judge for launch in launches)

    @functools.cached_property
    def _prepared(self) -> _Prepared:
        gpu, words, starts = gpu_for(self.device), [0], dict[tuple[int, ...], int]()
        for launch in self.launches:
            for table in filter(None, map(_words_of, launch.arguments)):
                if starts.setdefault(table, len(words)) == len(words):
                    words += table
        tables, address = gpu.allocate(8 * len(words))
        gpu.upload(address, np.array(words, INT64))
        found = []
        for function, blocks, parameters, arguments, judge in self.launches:
            if function is None:
                start: Any = functools.partial(gpu.gemm, parameters[-6].dtype)
            else:
                start = gpu.launcher(function, parameters, blocks)
            if judge is not None:
                start = functools.partial(_checked, gpu, start, Spec(*arguments[-1][2:]), judge)
            bound = _Bound(start, list(arguments), [], [])
            for i, each in enumerate(arguments):
                if isinstance(each, Ref):
                    bound.pointers.append((i, each.operand, each.offset))
                elif isinstance(each, ScalarRef):
                    bound.scalars.append((i, each.position, parameters[i].dtype))
                elif each is _FLAG:
                    bound.values[i] = gpu.flag_address
                elif table := _words_of(each):
                    bound.values[i] = address + 8 * starts[table]
                else:
                    bound.values[i] = _number(each, parameters[i].dtype)
            found.append(bound)
        return _Prepared(found, tables)

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        gpu, prepared = gpu_for(self.device), self._prepared
        addresses = [each.address for each in operands]
        with gpu.current():
            for start, constants, pointers, numbers in prepared.launches:
                values = constants.copy()
                for position, operand, offset in pointers:
                    values[position] = addresses[operand] + offset
                for position, index, dtype in numbers:
                    values[position] = _number(scalars[index], dtype)
                start(values)

    @staticmethod
    def merge(parts: Sequence[Part], operands: int) -> Kernel:
        return CudaKernel(*joined_launches(parts), parts[0].kernel.device)


def _checked(
    gpu: Gpu, start: Callable[[list[Any]], None], spec: Spec, judge: Judge, values: list[Any]
) -> None:
    if gpu.raises_flag(lambda: start(values[:-1])):
        given = gpu.download(values[-1], spec)
        quietly().run(judge, given.astype(FLOAT32) if spec.dtype.is_half else given)


def _words_of(argument: Any) -> tuple[int, ...]:
    if isinstance(argument, Axis):
        return tuple(argument.words())
    return argument if type(argument) is tuple else ()


def _number(value: Any, dtype: DType) -> Any:
    if dtype.kind == "f" and abs(value) > 3e38:
        with np.errstate(over="ignore"):
            return dtype.type(value)
    return cast_scalar(value, dtype)
