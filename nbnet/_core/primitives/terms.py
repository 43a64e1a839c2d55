"""`F` and its Terms: what gradients are written in."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Union

import numpy as np

from ..ir.graph import Node, Value
from ..ir.op import Op, lookup
from ..ir.spec import Shape, Spec
from .scalar.formula import Formula, trace_body

TermLike = Union["Term", int, float]


class Term:
    """A value in a gradient's graph. Its shape and type are known. Arithmetic broadcasts."""

    def __init__(self, F: "Builder", value: Value, spec: Spec) -> None:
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
        return self.F._sum_to(self, shape=shape)

    def astype(self, dtype: np.dtype) -> "Term":
        return self if dtype == self.dtype else self.F.Cast(self, dtype=dtype)

    def exactly_as(self, dtype: np.dtype, who: str) -> "Term":
        """As `astype`, but an error that speaks of `who` if that would change an integer."""
        if np.can_cast(self.dtype, dtype) or self.dtype.kind == dtype.kind == "f":
            return self.astype(dtype)
        return self.F._exact_cast(self, dtype=dtype, who=who)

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

    def __rsub__(self, other: float) -> "Term":
        return self.F._rminus_scalar(self, scalar=other)

    def __rtruediv__(self, other: float) -> "Term":
        return self.F._rdiv_scalar(self, scalar=other)

    def __neg__(self) -> "Term":
        return self.F.negative(self)

    __radd__, __rmul__ = __add__, __mul__


class Builder:
    """The `F` of one node's gradient: `F.name(*terms, **attributes)` applies any operator.

    `F.outputs` are the node's own results, hidden ones included. A forward value is saved only
    if a gradient that is wanted reads it, and reading `.shape` or `.dtype` saves nothing.
    """

    def __init__(
        self,
        forward: Node,
        infer: Callable[[Op, Sequence[Spec]], Sequence[Spec]],
        specs: dict[Value, Spec],
        recomputing: bool = False,
    ) -> None:
        self.outputs: list[Term] = []
        self.wanted: list[bool] = []  # for each input, whether its gradient will be used
        self._recomputing = recomputing
        self._forward = forward
        self._infer = infer
        self._specs = specs

    @property
    def output(self) -> Term:
        return self.outputs[0]

    def term(self, value: Value) -> Term:
        return Term(self, value, self._specs[value])

    def apply(self, op: Op, *inputs: Term) -> list[Term]:
        """Every output of `op`."""
        forward = self._forward
        values = tuple(term.value for term in inputs)
        node = Node(op, forward.name, values, forward.site, region=forward.region)
        if self._recomputing:
            node.recomputes = forward
        else:
            node.name, node.forward = f"{forward.name}_backward", forward
        specs = self._infer(op, [term.spec for term in inputs])
        self._specs.update(zip(node.outputs, specs, strict=True))
        return [self.term(value) for value in node.outputs]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return functools.partial(self._call, lookup(name))

    def _call(self, kind: type[Op], /, *inputs: Term | None, **attributes: Any) -> Any:
        present = [term for term in inputs if term is not None]
        if kind.is_variadic():
            attributes["num_args"] = len(present)
        op = kind.create(attributes)
        outputs = self.apply(op, *present)[: op.visible_outputs()]
        return outputs[0] if len(outputs) == 1 else outputs

    def full(self, spec: Spec, value: float) -> Term:
        return self._fill(shape=spec.shape, dtype=spec.dtype, value=value)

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
