"""A compiled kernel is a list of launches, which a Recipe collects.

A backend's Recipe has a few primitives. What is written in those alone serves every backend.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from ..ir.cache import BoundedCache
from ..ir.dtype import FLOAT32, DType
from ..ir.op import Op, lookup
from ..primitives.scalar.formula import Formula, trace_body
from .kernel import SCRATCH, Part, Task, aligned
from .layouts import Ref, Right

Body = Formula | Callable[..., Any]
_traced: BoundedCache[Any, Formula] = BoundedCache(1024)


class NoKernel(Exception):  # noqa: N818
    """This case is left to the operator's NumPy version."""


class ScalarRef(NamedTuple):
    """One of the scalars that the kernel is given at each run."""

    position: int


class Recipe:
    """The launches for one task, in order. Each finishes before the next begins."""

    # `(body, inputs, outputs, scalars=(), accumulate=False)`: `outputs = body(*inputs, *scalars)`.
    # Inputs broadcast, and an output may be one of them.
    map: Callable[..., None]
    # `(body, inputs, outputs, scalars=(), how="sum", accumulate=False)`: as `map`, combined over
    # the axes along which the outputs broadcast.
    reduce: Callable[..., None]
    # `(source, target)`, both Strided and of one shape. With no source, it writes zeros.
    copy: Callable[..., None]
    # `(left, right, result, bias=None, accumulate=False)`, where `bias` is (batch, columns).
    multiply: Callable[..., None]
    # `(value, seed)` stores a scalar, and `(p, data, seed, out, skip=0)` is dropout with it, whose
    # mask starts `skip` numbers into the seed's sequence.
    keep_seed: Callable[..., None]
    drop: Callable[..., None]
    # The types in which it can run a writer that does not take `any_type`.
    float_types: tuple[DType, ...] = (FLOAT32,)
    half_types: tuple[DType, ...] = ()  # those that `map` reads and writes, working in float32

    def __init__(self, task: Task) -> None:
        refs = [Ref(i, 0, *spec) for i, spec in enumerate(task.inputs + task.outputs)]
        self.inputs, self.outputs = refs[: len(task.inputs)], refs[len(task.inputs) :]
        self.scalars = [ScalarRef(i) for i in range(task.scalar_count)]
        self.task, self.accumulate = task, task.accumulate
        self.launches: list[Any] = []  # named tuples, each with its `arguments`
        self.scratch_bytes = self._scratch_in_use = 0
        types = (ref.dtype for ref in self.outputs + self.inputs)
        self.floats = next((each for each in types if each in self.float_types), FLOAT32)

    def scratch(self, *shape: int) -> Ref:
        """Room for values of the type `floats`, for the length of the kernel."""
        ref = Ref(SCRATCH, self._scratch_in_use, shape, self.floats)
        self._scratch_in_use += aligned(self.floats.itemsize * ref.size)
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

    def wide(self, ref: Ref) -> Ref:
        """The values of `ref` in float32, if it is of a half type."""
        if ref.dtype not in self.half_types:
            return ref
        self.map(lambda x: x, [ref], [copy := self.scratch(*ref.shape)])
        return copy

    @contextlib.contextmanager
    def in_float32(self, *but: Ref) -> Iterator[None]:
        """Inside, `inputs` and `outputs` have float32 copies in the place of half types."""
        inputs, outputs, accumulate = self.inputs, self.outputs, self.accumulate
        self.inputs = [each if each in but else self.wide(each) for each in inputs]
        self.outputs = [
            self.wide(x) if accumulate or x.dtype not in self.half_types else self.scratch(*x.shape)
            for x in outputs
        ]
        yield
        changed = [(self.inputs[i], inputs[i]) for i in self.task.op.mutated_inputs()]
        for copy, home in (*zip(self.outputs, outputs, strict=True), *changed):
            if copy is not home:
                self.map(lambda x: x, [copy], [home])

    def packed(self, b: Right, /) -> Right:
        """`b` in the form that is quickest for many products."""
        return b

    def require_floats(self, *refs: Ref) -> None:
        if any(ref.dtype != self.floats for ref in refs):
            raise NoKernel

    def fill(self, out: Ref, value: Any, accumulate: bool = False) -> None:
        self.map(lambda value: value, [], [out], [value], accumulate)

    def sum(self, data: Ref, out: Ref, accumulate: bool = False) -> None:
        self.reduce(lambda x: x, [data], [out], (), "sum", accumulate)

    @property
    def operands(self) -> int:
        return len(self.inputs) + len(self.outputs) + bool(self.scratch_bytes)


def as_formula(body: Body, inputs: int, scalars: int) -> Formula:
    if isinstance(body, Formula):
        return body
    # A lambda is a new object each time, but one that closes over nothing is known by its code.
    is_closed = isinstance(body, FunctionType) and not (body.__closure__ or body.__defaults__)
    key = (id(code := body.__code__), code, inputs, scalars) if is_closed else None
    if (formula := _traced.get(key)) is None:
        names = [f"scalar{i}" for i in range(scalars)]
        formula = trace_body(lambda *x, **named: body(*x, *named.values()), inputs, names)
    return _traced.keep(key, formula) if is_closed else formula


def joined_launches(parts: Sequence[Part]) -> tuple[list[Any], int]:
    """The launches of `parts` on the operands of their whole, and how many scalars they take."""
    launches, scalars = [], 0
    for kernel, places in parts:
        for launch in kernel.launches:
            arguments = list(launch.arguments)
            for i, each in enumerate(arguments):
                if isinstance(each, Ref):
                    base, offset, _ = places[each.operand]
                    arguments[i] = each._replace(operand=base, offset=each.offset + offset)
                elif isinstance(each, ScalarRef):
                    arguments[i] = ScalarRef(each.position + scalars)
            launches.append(launch._replace(arguments=arguments))
        scalars += kernel.scalar_count
    return launches, scalars


Writer = TypeVar("Writer", bound=Callable[..., None])
R = TypeVar("R", bound=Recipe)


class _Implementation(NamedTuple):
    write: Callable[..., None]
    accumulates: bool
    any_type: bool
    halves: bool

    def filled(self, recipe: R) -> R:
        refs, taken = recipe.inputs + recipe.outputs, recipe.half_types if self.halves else ()
        if not self.any_type:
            recipe.require_floats(*(ref for ref in refs if ref.dtype not in taken))
        self.write(recipe, recipe.task.op, *refs)
        return recipe


class Registry:
    """Functions that write recipes. Where it has none that will, those of `fallback` are tried."""

    def __init__(self, fallback: "Registry | None" = None) -> None:
        self._writers: dict[type[Op], _Implementation] = {}
        self._fallback = fallback

    def __call__(
        self,
        *kinds: str | type[Op],
        accumulates: bool = False,
        any_type: bool = False,
        halves: bool = False,
    ) -> Callable[[Writer], Writer]:
        """Register `write(recipe, op, *inputs, *outputs)` for operators, or for their base class.

        It sees only `recipe.floats`, unless `any_type` or `halves`. Half types that it refuses
        come again as float32. It honours `recipe.accumulate` if `accumulates`.
        """

        def add(write: Writer) -> Writer:
            for kind in kinds:
                implementation = _Implementation(write, accumulates, any_type, halves)
                self._writers[lookup(kind) if isinstance(kind, str) else kind] = implementation
            return write

        return add

    def recipe_for(self, task: Task, blank: Callable[[Task], R]) -> R | None:
        if (found := self._find(task)) is not None:
            with contextlib.suppress(NoKernel):
                return found.filled(blank(task))
            recipe = blank(task)
            if any(ref.dtype in recipe.half_types for ref in recipe.inputs + recipe.outputs):
                with contextlib.suppress(NoKernel), recipe.in_float32():
                    return found.filled(recipe)
        return self._fallback.recipe_for(task, blank) if self._fallback else None

    def write(self, recipe: Recipe, op: Op) -> None:
        """Add the launches of `op` on the recipe's operands."""
        if (found := self._find(recipe.task._replace(op=op))) is not None:
            found.write(recipe, op, *recipe.inputs, *recipe.outputs)
        elif self._fallback is not None:
            self._fallback.write(recipe, op)
        else:
            raise NoKernel

    def knows(self, kind: type[Op]) -> bool:
        """Whether some function writes recipes for this very operator."""
        return kind in self._writers or bool(self._fallback and self._fallback.knows(kind))

    def _find(self, task: Task) -> _Implementation | None:
        kind = lookup("_copy") if task.op.is_view() else type(task.op)
        # An unregistered base class stands for its family, but a named operator only for itself.
        family = [kind, *(base for base in kind.__mro__ if "name" not in vars(base))]
        found = next((self._writers[each] for each in family if each in self._writers), None)
        if found is None or (task.accumulate and not found.accumulates):
            return None
        return found


implements = Registry()


def require_float32(*refs: Ref) -> None:
    if any(ref.dtype != FLOAT32 for ref in refs):
        raise NoKernel
