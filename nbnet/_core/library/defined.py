"""Operators that stand for a few others, which are chosen once shapes and types are known.

They have no kernel and no gradient of their own: whatever runs one runs its expansion.
"""

import contextlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from ..ir.dim import Undecided
from ..ir.equations import Equations, Operand
from ..ir.errors import InferenceError, MXNetError
from ..ir.infer import infer_outputs
from ..ir.op import Op, register
from ..ir.spec import FLOAT32, Shape, Spec
from ..primitives.numpy_calls import NumpyCall, UnsizedCall, constant
from ..primitives.outputs import plain_outputs
from ..primitives.terms import Builder, Term

Rule = TypeVar("Rule", bound=Callable[..., Any])


class Misfit(Exception):  # noqa: N818
    """The inputs do not suit. `rule` completes a sentence that starts with the operator."""

    def __init__(self, rule: str, *marks: tuple[Term, int], kind: str = "shape") -> None:
        self.rule, self.marks, self.kind = rule, marks, kind


class Expander(Builder):
    """The `F` of an expansion. A subclass writes `run`, and decides what a Term's value is."""

    def __init__(self) -> None:
        pass

    def run(self, op: Op, *inputs: Term) -> list[Term]:
        raise NotImplementedError

    def apply(self, op: Op, *inputs: Term) -> list[Term]:
        return op.expanded(self, inputs) if isinstance(op, Composite) else self.run(op, *inputs)

    def call(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Term],
        *results: Spec,
        kind: type[NumpyCall] = NumpyCall,
        **options: Any,
    ) -> Any:
        """`function(*inputs, **options)` on NumPy arrays. `kind` tells about its gradient."""
        given = {"routine": function, "options": tuple(options.items()), "results": results}
        outputs = self.apply(kind.create(given | {"num_args": len(inputs)}), *inputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def unsized(self, function: Callable[..., Any], *inputs: Term, count: int = 1, **o: Any) -> Any:
        """As `call`, for `count` arrays of int64 whose shapes depend on values."""
        results = [Spec((), np.dtype(np.int64))] * count
        return self.call(function, inputs, *results, kind=UnsizedCall, **o)

    def constant(self, values: np.ndarray) -> Term:
        spec = Spec(values.shape, values.dtype)
        return self.call(constant, (), spec, content=values.tobytes(), dtype=values.dtype)


class _SpecsOnly(Expander):
    """A Term's value is its Operand if it is an input, and otherwise None."""

    def run(self, op: Op, *inputs: Term) -> list[Term]:
        try:
            specs = infer_outputs(op, [term.spec for term in inputs])
        except InferenceError as error:
            conflict: Any = error._conflict
            sides = zip(inputs, conflict.sides, strict=False)
            marks = [(term, axis) for term, side in sides for axis in side.marks]
            raise Misfit(conflict.rule, *marks, kind=conflict.kind) from None
        nothing: Any = None
        return [Term(self, nothing, spec) for spec in specs]


class Composite(Op):
    """An operator given by `expand(F, *inputs, **attributes)`, which returns a Term or a list.

    It is made by the decorator `composite`. Attributes that start with `_` are not saved. One
    whose name Op has taken, such as `replace`, is written with a final `_`.
    """

    expand: ClassVar[Callable[..., Any]]
    parameters: ClassVar[list[inspect.Parameter]]  # of `expand`, for the inputs
    count: ClassVar[Callable[[Any], int]]  # of the outputs
    broadcasts: ClassVar[bool] = False  # its output has the shape to which its inputs broadcast

    def __init__(self, **given: Any) -> None:
        super().__init__(**{k + "_" * (f"{k}_" in self.attributes): v for k, v in given.items()})

    @classmethod
    def input_parameters(cls) -> list[inspect.Parameter]:
        return cls.parameters

    @classmethod
    def is_variadic(cls) -> bool:
        return "num_args" in cls.attributes

    def _takes_a_list(self) -> bool:
        return any(each.kind is each.VAR_POSITIONAL for each in self.parameters)

    def check(self) -> None:
        if self._takes_a_list():
            return
        least = sum(each.default is each.empty for each in self.parameters)
        fits = least <= getattr(self, "num_args", least) <= len(self.parameters)
        self.require(fits, f"it takes {least} to {len(self.parameters)} inputs")

    def input_names(self) -> tuple[str, ...]:
        if self._takes_a_list():
            return super().input_names()
        return self.declared_inputs()[: getattr(self, "num_args", None)]

    def output_names(self) -> tuple[str, ...]:
        return plain_outputs(self.count())

    def to_strings(self) -> dict[str, str]:
        hidden = () if self._takes_a_list() else ("num_args",)
        strings = super().to_strings().items()
        return {k.rstrip("_"): v for k, v in strings if k[0] != "_" and k not in hidden}

    def expanded(self, F: Expander, inputs: Sequence[Term]) -> list[Term]:
        attributes = {name: getattr(self, name) for name in self._given if name != "num_args"}
        try:
            results = self.expand(F, *inputs, **attributes)
        except (ValueError, IndexError) as error:
            if isinstance(error, MXNetError):
                raise
            # The rules leave axes, keys and the like for NumPy to check.
            raise Misfit(f"cannot take these arguments: {str(error).rstrip('. ')}") from None
        return results if isinstance(results, list) else [results]

    def _results(self, inputs: Sequence[Operand], specs: Sequence[Spec]) -> list[Term]:
        F, values = _SpecsOnly(), list[Any](inputs)
        return self.expanded(F, [Term(F, *each) for each in zip(values, specs, strict=True)])

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        if self.broadcasts:
            return s.broadcast(*inputs)
        if self.dynamic_shape:
            return None
        try:
            specs = [Spec(x.sizes, x.unknowns.dtype or FLOAT32) for x in inputs]
            return [term.shape for term in self._results(inputs, specs)]
        except Misfit as misfit:
            if misfit.kind == "type":  # for `infer_type` to report, unless a type was a guess
                raise Undecided from None
            marks: Any = [(term.value, axis) for term, axis in misfit.marks if term.value]
            s.fail(misfit.rule, *marks)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        types = [x.dtype for x in inputs]
        if self.dynamic_shape:
            return
        if all(x.unknowns.spec().shape_known for x in inputs):
            try:
                results = self._results(inputs, [Spec(x.sizes, x.dtype) for x in inputs])
            except Misfit as misfit:
                if misfit.kind == "type":
                    s.fail_type(misfit.rule, *inputs)
                raise Undecided from None
        else:
            results = self._for_any_shape(inputs, types)
        for out, term in zip(s.outs, results, strict=True):
            s.set_type(out, term.dtype)

    def _for_any_shape(self, inputs: Sequence[Operand], types: Sequence[np.dtype]) -> list[Term]:
        """Types never depend on shapes, so any shape that the operator accepts will tell them."""
        for ndim in range(5):
            shape: Shape = (1,) * ndim
            with contextlib.suppress(Misfit):
                return self._results(inputs, [Spec(shape, dtype) for dtype in types])
        raise Undecided


def operator(
    *names: str, outputs: Callable[[Any], int] = lambda op: 1, **members: Any
) -> Callable[[Rule], Rule]:
    """Register `expand(F, *inputs, **attributes)` as an operator, and leave it a plain function.

    Its keyword-only parameters are the attributes. Inputs with a default may be left out.
    """

    def add(expand: Rule) -> Rule:
        parameters = list(inspect.signature(expand).parameters.values())[1:]
        inputs = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
        attributes = parameters[len(inputs) :]
        counted = any(p.kind is p.VAR_POSITIONAL or p.default is not p.empty for p in inputs)
        namespace = {
            "__doc__": expand.__doc__,
            "__module__": expand.__module__,
            "__annotations__": {p.name: p.annotation for p in attributes}
            | ({"num_args": int} if counted else {}),
            **{p.name: p.default for p in attributes if p.default is not p.empty},
            "expand": staticmethod(expand),
            "parameters": inputs,
            "count": outputs,
            **members,
        }
        register(*names)(type(names[0], (Composite,), namespace))
        return expand

    return add
