"""`F` and its Terms: what definitions and gradients are written in."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MethodType
from typing import Any, Union

import numpy as np

from ..ir.dtype import INT64, DType
from ..ir.errors import Misfit, MXNetError
from ..ir.graph import Graph, Node, Value
from ..ir.infer import infer_outputs
from ..ir.op import Op, lookup, make
from ..ir.promotion import promotion_for, summed_in
from ..ir.spec import Shape, Spec
from .callers import caller_of, serving
from .scalar.formula import Formula, trace_body

TermLike = Union["Term", int, float]
ARRAY = "array"  # in the key of a subscript, where an input holds the indices


class Term:
    """A value in a definition or a gradient. Its spec is known, and arithmetic broadcasts."""

    def __init__(self, F: "Builder", value: Any, spec: Spec) -> None:
        self.F = F
        self.value = value
        self.spec = spec
        self.shape, self.dtype = spec

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self.spec.size

    def reshape(self, shape: Iterable[int]) -> "Term":
        """As in NumPy: 0 is a size, and -1 takes what is left."""
        sizes = tuple(shape)
        if -1 in sizes:
            rest = -math.prod(sizes)
            sizes = tuple(n if n >= 0 else rest and self.size // rest for n in sizes)
        return self if sizes == self.shape else self.F._reshape(self, shape=sizes)

    def broadcast_to(self, shape: Shape) -> "Term":
        return self if shape == self.shape else self.F._broadcast(self, shape=shape)

    def sum_to(self, shape: Shape) -> "Term":
        """Undo a broadcast from `shape`, by summing."""
        if math.prod(shape) == self.size:
            return self.reshape(shape)
        return self.F._reduce(self, how="sum", shape=shape)

    def astype(self, dtype: DType) -> "Term":
        return self if dtype == self.dtype else self.F.Cast(self, dtype=dtype)

    def exactly_as(self, dtype: DType, who: str) -> "Term":
        """As `astype`, but an error that speaks of `who` if that would change an integer."""
        if np.can_cast(self.dtype, dtype) or self.dtype.kind == dtype.kind == "f":
            return self.astype(dtype)
        return self.F._exact_cast(self, dtype=dtype, who=who)

    def widened(self) -> "Term":
        """In a type that is fit for sums and statistics: a half type becomes float32."""
        return self.astype(summed_in(self.dtype))

    def transpose(self, *order: int) -> "Term":
        order = tuple(axis % self.ndim for axis in order)
        moved = [axis for axis in order if self.shape[axis] != 1]
        if moved == sorted(moved):
            return self.reshape(self.shape[axis] for axis in order)
        return self.F.transpose(self, axes=order)

    @property
    def mT(self) -> "Term":  # noqa: N802
        """Each matrix transposed."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def reduce(self, how: str, *axes: int) -> "Term":
        """The sum, prod, max or min over `axes`, which stay with size 1."""
        if axes and not self.ndim:
            raise Misfit("needs an input with at least one axis")
        named = [axis % self.ndim for axis in axes]
        shape = tuple(1 if axis in named else size for axis, size in enumerate(self.shape))
        return self.F._reduce(self, how=how, shape=shape)

    def sum(self, *axes: int) -> "Term":
        return self.reduce("sum", *axes) if axes else self

    def max(self, *axes: int) -> "Term":
        return self.reduce("max", *axes) if axes else self

    def mean(self, *axes: int) -> "Term":
        mean = self.widened().sum(*axes) / math.prod(self.shape[axis] for axis in axes)
        return mean.astype(self.dtype) if self.dtype.kind == "f" else mean

    def __getitem__(self, key: Any) -> "Term":
        """As in NumPy, with Terms of int64 for arrays of indices."""
        indices, selection = _subscript(key, self.ndim)
        return self.F._getitem(self, *indices, selection=selection, arrays=len(indices))

    def placed(self, shape: Shape, key: Any) -> "Term":
        """Zeros of `shape`, with this added at `key`."""
        indices, selection = _subscript(key, len(shape))
        settings = {"selection": selection, "arrays": len(indices), "shape": shape}
        return self.F._getitem_backward(self, *indices, **settings)

    def __matmul__(self, other: "Term") -> "Term":
        """Of matrices, or of batches of them with the same leading axes."""
        return self.F._matmul(self, other)

    def _arithmetic(self, name: str, scalar_name: str, other: TermLike) -> "Term":
        if isinstance(other, Term):
            return getattr(self.F, f"broadcast_{name}")(self, other)
        return getattr(self.F, f"_{scalar_name}_scalar")(self, scalar=other)

    def __add__(self, other: TermLike) -> "Term":
        return self._arithmetic("add", "plus", other)

    def __sub__(self, other: TermLike) -> "Term":
        return self._arithmetic("sub", "minus", other)

    def __mul__(self, other: TermLike) -> "Term":
        return self._arithmetic("mul", "mul", other)

    def __truediv__(self, other: TermLike) -> "Term":
        return self._arithmetic("div", "div", other)

    def __pow__(self, other: TermLike) -> "Term":
        return self._arithmetic("power", "power", other)

    def __rsub__(self, other: float) -> "Term":
        return self.F._rminus_scalar(self, scalar=other)

    def __rtruediv__(self, other: float) -> "Term":
        return self.F._rdiv_scalar(self, scalar=other)

    def __neg__(self) -> "Term":
        return self.F.negative(self)

    __radd__, __rmul__ = __add__, __mul__


def _subscript(key: Any, ndim: int) -> tuple[list[Term], tuple[Any, ...]]:
    """The arrays in a key, and the key as an attribute."""
    items = key if type(key) is tuple else (key,)
    if at := [index for index, item in enumerate(items) if item is ...]:
        used = sum(item is not None for item in items) - 1
        items = (*items[: at[0]], *[slice(None)] * (ndim - used), *items[at[0] + 1 :])
    selection = tuple(
        ARRAY if isinstance(x, Term) else (x.start, x.stop, x.step) if type(x) is slice else x
        for x in items
    )
    return [item for item in items if isinstance(item, Term)], selection


class Builder:
    """`F.name(*terms, **attributes)` applies any operator, and so adds to a typed graph.

    In a definition, `F.results` are the specs that the operator's shape and type rules gave. In a
    gradient, `F.outputs` are its own results, hidden ones included. A forward value is saved only
    if a gradient that is wanted reads it, and reading `.shape` or `.dtype` saves nothing.
    """

    results: Sequence[Spec] = ()
    outputs: Sequence[Term] = ()
    wanted: Sequence[bool] = ()  # in a gradient: for each input, whether its share will be used
    _caller: str | None = None  # of the outermost operator that is being unfolded

    def __init__(self, like: Node | None = None) -> None:
        self._like = like  # new nodes get its name, its site and where it came from

    @property
    def output(self) -> Term:
        return self.outputs[0]

    def term(self, value: Value) -> Term:
        return Term(self, value, value.spec)

    def run(self, op: Op, inputs: Sequence[Term], specs: Sequence[Spec] = ()) -> list[Term]:
        """One node for `op`, whose outputs have `specs` if those are known."""
        values = tuple([term.value for term in inputs])
        specs = tuple(specs) or infer_outputs(op, [term.spec for term in inputs])
        if self._caller and promotion_for(op, [term.dtype for term in inputs]):
            op = serving(op, self._caller)
        if self._like is None:
            node = Node(op, op.name, values, specs=specs)
        else:
            node = self._like.copy(op=op, inputs=values, specs=specs, shares={})
        return [Term(self, Value(node, index), spec) for index, spec in enumerate(specs)]

    def apply(self, op: Op, *inputs: Term) -> list[Term]:
        """Every output of `op`."""
        return self.run(op, inputs) if op.is_whole() else self.unfold(op, inputs)

    def unfold(self, op: Op, inputs: Sequence[Term], specs: Sequence[Spec] = ()) -> list[Any]:
        """The results of the definition of `op`: its outputs, and then its mutated inputs."""
        assert op.define is not None
        if not specs and op.has_own_rules():
            specs = infer_outputs(op, [term.spec for term in inputs])
        outer = self.results, self._caller
        self.results, self._caller = specs, self._caller or caller_of(op)
        try:
            found = op.define(self, *in_working_type(op, inputs))
        except (ValueError, IndexError) as error:
            if isinstance(error, MXNetError):
                raise
            # Definitions leave axes, keys and the like for NumPy to check.
            raise Misfit(f"cannot take these arguments: {str(error).rstrip('. ')}") from None
        finally:
            self.results, self._caller = outer
        results = list(found) if isinstance(found, list | tuple) else [found]
        if not op.has_own_rules():
            return results
        wanted = [*specs, *(inputs[index].spec for index in op.mutated_inputs())]
        return [x and _conformed(x, spec, op) for x, spec in zip(results, wanted, strict=True)]

    def inline(
        self,
        graph: Graph,
        inputs: Sequence[Term],
        scalars: Sequence[Any],
        known: Mapping[Value, Term] = {},
    ) -> dict[Value, Term]:
        """A Term for each value of a definition, applied to these inputs and scalars."""
        terms = dict(zip(map(Value, graph.inputs), inputs, strict=True))
        for node in graph.nodes:
            op = node.operator.given_scalars(scalars)
            made = self.run(op, [terms[value] for value in node.inputs], node.specs)
            terms.update({v: known.get(v, x) for v, x in zip(node.outputs, made, strict=True)})
        return terms

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return functools.partial(self._by_kind, lookup(name))

    def _by_kind(self, kind: type[Op], /, *inputs: Term | None, **attributes: Any) -> Any:
        present = [term for term in inputs if term is not None]
        if kind.is_variadic():
            attributes["num_args"] = len(present)
        op = kind.create(attributes)
        outputs = self.apply(op, *present)[: op.visible_outputs()]
        return outputs[0] if len(outputs) == 1 else outputs

    def full(self, spec: Spec, value: float) -> Term:
        return self._fill(shape=spec.shape, dtype=spec.dtype, value=value)

    def iota(self, size: int) -> Term:
        """0 up to `size`, as int64."""
        return self._iota(size=size)

    def constant(self, values: np.ndarray) -> Term:
        return self._constant(content=values.tobytes(), shape=values.shape, dtype=values.dtype)

    def call(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Term],
        *results: Spec,
        kind: str = "_numpy_call",
        **options: Any,
    ) -> Any:
        """`function(*inputs, **options)` on NumPy arrays. `kind` tells about its gradient.

        It may be a method of the operator that is being defined.
        """
        # What a closure holds would be hidden from the sizes of later calls.
        assert not getattr(function, "__closure__", None), f"pass options to {function}"
        given = {"routine": function, "options": tuple(options.items()), "results": results}
        if isinstance(function, MethodType):
            given |= {"routine": function.__func__, "owner": function.__self__}
        outputs = self.run(make(kind, num_args=len(inputs), **given), inputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def unsized(self, function: Callable[..., Any], *inputs: Term, count: int = 1, **o: Any) -> Any:
        """As `call`, for `count` arrays of int64 whose shapes depend on values."""
        return self.call(function, inputs, *[Spec((), INT64)] * count, kind="_numpy_unsized", **o)

    def pointwise(self, body: Callable[..., Any], *inputs: Term, **scalars: float) -> Term:
        """One kernel for the scalar body `body(*inputs, **scalars)`, on inputs that broadcast."""
        formula = trace_body(body, len(inputs), tuple(scalars))
        return self.formula(formula, inputs, tuple(scalars.values()))

    def formula(self, formula: Formula, inputs: Sequence[Term], scalars: Sequence[Any]) -> Term:
        """A formula with one result, applied to just those inputs that it reads."""
        used = [inputs[i] for i in formula.uses("input")] or [inputs[0]]
        if [step[0] for step in formula.steps] == ["input"]:
            return used[0]
        op = lookup("_formula").create({"expression": formula.renumbered(), "num_args": len(used)})
        return self.apply(op.with_scalars(scalars), *used)[0]


def in_working_type(op: Op, inputs: Sequence[Term]) -> list[Term]:
    """`inputs`, with integers converted as the operator's promotion rule says."""
    if (promotion := promotion_for(op, [term.dtype for term in inputs])) is None:
        return list(inputs)
    typed = op.typed_inputs()
    return [
        x.exactly_as(promotion.work, op.name) if i in typed else x for i, x in enumerate(inputs)
    ]


def _conformed(term: Term, spec: Spec, op: Op) -> Term:
    term = term.exactly_as(spec.dtype, op.name) if op.promotion else term.astype(spec.dtype)
    return term.reshape(spec.shape) if term.size == spec.size else term.broadcast_to(spec.shape)
