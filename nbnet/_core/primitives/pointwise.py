"""Operators that apply a scalar body to each element, and the decorator that defines them."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim
from ..ir.dtype import BOOL, FLOAT32, FLOAT64, INT64, as_dtype
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import Promotion, Types, arithmetic, choosing, fractional
from ..ir.scalars import kind_of
from ..ir.spec import Spec
from .outputs import plain_outputs
from .scalar.derivative import differentiate
from .scalar.evaluate import numpy_function
from .scalar.formula import LEAVES, Formula, Trace, trace_body
from .terms import Builder, Term

Body = Callable[..., Any]


class Pointwise(Op):
    """An operator given by `body(*inputs, **scalars)`, where the scalars are `scalar_names`.

    The body returns the output, and after it the new value of each input that it mutates. Its
    gradient is derived from it, unless `gradient(g, *inputs, y, **scalars)` gives one. From that
    body come the NumPy version, the compiled kernels and fusion.
    """

    broadcasts: ClassVar[bool] = False
    keeps_masks: ClassVar[bool] = False  # of masks it makes a mask, as `a * b` and `1 - a` do
    gives_integers: ClassVar[bool] = False  # of integers, although its formula does not show it
    body: ClassVar[Body]
    gradient: ClassVar[Body | None] = None

    @classmethod
    def input_parameters(cls) -> list[inspect.Parameter]:
        parameters = inspect.signature(cls.body).parameters.values()
        return [p for p in parameters if p.name != "self" and p.kind is not p.KEYWORD_ONLY]

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._traced: dict[Any, Any] = {}  # shared with the copies that differ in their scalars

    @property
    def formula(self) -> Formula:
        if "formula" not in self._traced:
            arity = len(self.input_names())
            self._traced["formula"] = trace_body(self.body, arity, self.scalar_names)
        return self._traced["formula"]

    def infer(self, s: Equations, *inputs: Operand) -> tuple[Dim, ...]:
        if self.broadcasts:
            return s.broadcast(*inputs)
        return s.same(*inputs, *s.outs)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        if self.mutated_inputs():
            s.same_type(*inputs, *s.outs)
            s.floating(inputs[0])
        else:
            super().infer_type(s, *inputs)

    def promotion(self, types: Types) -> Promotion:
        formula, common = self.formula, choosing(types).result
        meets_float = common.kind == "f" or float in map(kind_of, self.scalars)
        if meets_float or not (self.gives_integers or formula.keeps_integers()):
            found = fractional(types)
            if formula.is_condition():  # a float type would round the number too
                return Promotion(found.work if common.kind == "f" else FLOAT64, common)
            return found
        if self.scalars and common == BOOL and not formula.is_condition():
            common = INT64
        if not formula.only_chooses():
            return arithmetic([common])
        # A number may be beyond the array's type.
        return Promotion(INT64 if self.scalars else common, common)

    def gives_mask(self, masks: Sequence[bool]) -> bool:
        return self.formula.is_condition() or (self.keeps_masks and all(masks))

    def numpy(self, *inputs: np.ndarray) -> Any:
        key = inputs[0].dtype
        if key not in self._traced:
            self._traced[key] = numpy_function(self.formula, as_dtype(key)), self.mutated_inputs()
        evaluate, mutated = self._traced[key]
        results = evaluate(inputs, self.scalars)
        if not mutated:
            return results if type(results) is tuple else (results,)
        # A result may be one of the inputs itself, which is about to change.
        results = tuple(np.array(each) for each in results)
        for index, value in zip(mutated, results[-len(mutated) :], strict=True):
            inputs[index][...] = value
        return results[: -len(mutated)]

    def exact_numpy(self, inputs: Sequence[Spec], output: Spec) -> Callable[..., Any] | None:
        (shape, dtype), formula = output, self.formula
        computes = formula.steps[formula.results[0]][0] not in LEAVES
        keeps_type = dtype in (FLOAT32, FLOAT64) and all(spec.dtype == dtype for spec in inputs)
        read = np.broadcast_shapes(*(inputs[index].shape for index in formula.uses("input")))
        if len(formula.results) == 1 and computes and keeps_type and read == shape != ():
            return numpy_function(formula, dtype)
        return None

    def grad(self, F: Builder, g: Term, *inputs: Term) -> list[Term | None]:
        gradients: list[Term | None] = []
        for x, formula in zip(inputs, self._slopes(), strict=True):
            share = formula and F.formula(formula, [g, *inputs, F.output], self.scalars)
            gradients.append(share and share.broadcast_to(g.shape).sum_to(x.shape))
        return gradients

    def _slopes(self) -> list[Formula | None]:
        """For each input, its gradient as a formula of (g, *inputs, output)."""
        if "slopes" not in self._traced:
            trace = Trace()
            g, *inputs, y = trace.leaves("input", len(self.input_names()) + 2)
            scalars = trace.leaves("scalar", len(self.scalars))
            if self.gradient is None:
                shares = differentiate(self.formula, [g], inputs, [y], scalars)
            else:
                named = dict(zip(self.scalar_names, scalars, strict=True))
                found = self.gradient(g, *inputs, y, **named)
                shares = list(found) if isinstance(found, tuple) else [found]
            self._traced["slopes"] = [None if e is None else trace.finish([e]) for e in shares]
        return self._traced["slopes"]


@register("_formula")
class Anonymous(Pointwise):
    """A formula with no name of its own, as gradients and fusion make."""

    expression: Formula
    num_args: int
    broadcasts = True

    @classmethod
    def input_parameters(cls) -> list[inspect.Parameter]:
        return [inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)]

    @property
    def formula(self) -> Formula:
        return self.expression

    def with_scalars(self, values: Sequence[Any]) -> Self:
        """A formula need not read all of its scalars, but its kernel takes a fixed number."""
        op = super().with_scalars(values)
        if len(values) != len(self.scalars):
            op.key = (self.key, *map(kind_of, values))
        return op

    def output_names(self) -> tuple[str, ...]:
        return plain_outputs(len(self.expression.results))


def define(
    names: Sequence[str], body: Body, grad: Body | None = None, **members: Any
) -> type[Pointwise]:
    """Register `body` as an operator.

    Its positional parameters name the inputs, and its keyword-only ones are scalar attributes.
    """
    parameters = inspect.signature(body).parameters.values()
    scalars = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
    namespace = {
        "__doc__": body.__doc__,
        "__annotations__": {p.name: Scalar for p in scalars},
        **{p.name: p.default for p in scalars if p.default is not p.empty},
        "scalar_names": tuple(p.name for p in scalars),
        "body": staticmethod(body),
        "gradient": grad and staticmethod(grad),
        **members,
    }
    return register(*names)(type(names[0], (Pointwise,), namespace))


def elementwise(*names: str, grad: Body | None = None, **members: Any) -> Callable[[Body], Body]:
    """Make an operator of a scalar body, named after the function unless `names` are given."""

    def add(body: Body) -> Body:
        define(names or [body.__name__], body, grad, **members)
        return body

    return add


BROADCASTING_TWINS: dict[str, str] = {}


def binary(
    same_shape: Sequence[str],
    broadcast: Sequence[str],
    scalar: str,
    reflected: str | None = None,
    **members: Any,
) -> Callable[[Body], Body]:
    """Make a family of operators from `body(lhs, rhs)`, given the names of its members.

    `scalar` takes a number on the right, and `reflected` on the left.
    """

    def add(body: Body) -> Body:
        def documented(variant: Body, note: str) -> Body:
            variant.__doc__ = f"{body.__doc__}\n\n{note}"
            return variant

        def both(lhs: Any, rhs: Any) -> Any:
            return body(lhs, rhs)

        define(same_shape, documented(both, "The two shapes must be equal."), **members)
        define(
            broadcast,
            documented(both, "The shapes broadcast as in NumPy."),
            broadcasts=True,
            **members,
        )
        right = documented(lambda data, *, scalar: body(data, scalar), "rhs is `scalar`.")
        numbers: dict[str, Any] = {
            "hints": ("is_int",),
            **members,
        }  # the number's own type tells as much
        define([scalar], right, None, **numbers | {"keeps_masks": False})
        if reflected:
            swapped = documented(lambda data, *, scalar: body(scalar, data), "lhs is `scalar`.")
            define([reflected], swapped, **numbers)
        BROADCASTING_TWINS[same_shape[0]] = broadcast[0]
        return body

    return add
