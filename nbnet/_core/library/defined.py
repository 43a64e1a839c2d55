"""Making a named operator of one function: its definition in other operators."""

import contextlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

from ..ir.dim import Undecided
from ..ir.dtype import FLOAT32, DType
from ..ir.equations import Equations, Operand
from ..ir.errors import Misfit
from ..ir.graph import Graph
from ..ir.op import Op, register
from ..ir.spec import Spec
from ..primitives.definition import definition_of
from ..primitives.outputs import plain_outputs
from ..primitives.terms import Builder, Term

P = ParamSpec("P")
R = TypeVar("R")
Rule = TypeVar("Rule", bound=Callable[..., Any])


class Defined(Op):
    """An operator whose shapes and types are those that its definition gives.

    It is made by the decorator `operator`. Attributes that start with `_` are not saved. One
    whose name Op has taken, such as `replace`, is written with a final `_`.
    """

    function: ClassVar[Callable[..., Any]]
    parameters: ClassVar[list[inspect.Parameter]]  # of `function`, for the inputs
    count: ClassVar[Callable[[Any], int]]  # of the outputs
    broadcasts: ClassVar[bool] = False  # its output has the shape to which its inputs broadcast
    equations: ClassVar[Callable[..., Any] | None] = None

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

    def has_own_rules(self) -> bool:
        return False

    def define(self, F: Builder, *inputs: Term) -> Any:
        attributes = {name: getattr(self, name) for name in self._given if name != "num_args"}
        return self.function(F, *inputs, **attributes)

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        if self.equations and (shapes := self.equations(s, *inputs)) is not None:
            return shapes
        if self.broadcasts:
            return s.broadcast(*inputs)
        if self.dynamic_shape:
            return None
        try:
            graph = definition_of(
                self, [Spec(x.sizes, x.unknowns.dtype or FLOAT32) for x in inputs]
            )
        except Misfit as misfit:
            if misfit.kind == "type":  # for `infer_type` to report, unless a type was a guess
                raise Undecided from None
            given = [(x.value.node, axis) for x, axis in misfit.marks if x.value.node.is_variable]
            s.fail(misfit.rule, *((inputs[int(node.name)], axis) for node, axis in given))
        return [value.spec.shape for value in graph.outputs]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        if self.equations:  # so that a parameter gets its type, as it gets its shape
            typed = [inputs[index] for index in self.typed_inputs()]
            s.same_type(*typed[:1], *(x for x in typed if x.unknowns.dtype is None))
        types = [x.dtype for x in inputs]
        if self.dynamic_shape:
            return
        if all(x.unknowns.spec().shape_known for x in inputs):
            try:
                graph = definition_of(self, [Spec(x.sizes, x.dtype) for x in inputs])
            except Misfit as misfit:
                if misfit.kind == "type":
                    s.fail_type(misfit.rule, *inputs)
                if self.broadcasts or self.equations:
                    s.fail(misfit.rule)
                raise Undecided from None
        else:
            graph = self._for_any_shape(types)
        for out, value in zip(s.outs, graph.outputs, strict=True):
            s.set_type(out, value.spec.dtype)

    def _for_any_shape(self, types: Sequence[DType]) -> Graph:
        """Types never depend on shapes, so any shape that the operator accepts will tell them."""
        for ndim in range(5):
            with contextlib.suppress(Misfit):
                return definition_of(self, [Spec((1,) * ndim, dtype) for dtype in types])
        raise Undecided


class Definition(Generic[P, R]):
    """What `operator` makes of a function. It can still be called as one, and takes more rules.

    Each rule gets the attributes that it names as keyword-only parameters.
    """

    def __init__(self, function: Callable[P, R], kind: type[Defined]) -> None:
        self._function, self.kind = function, kind

    def __call__(self, *arguments: P.args, **attributes: P.kwargs) -> R:
        return self._function(*arguments, **attributes)

    def shapes(self, rule: Rule) -> Rule:
        """`rule(s, *inputs)` states equations, by which parameters get their shapes.

        It returns the shape of the output, or None to leave that to the definition.
        """
        self.kind.equations = _as_method(rule)
        return rule

    def gradient(self, rule: Rule) -> Rule:
        """`rule(F, g, *inputs)` is a faster or steadier gradient than that of the definition."""
        self.kind.grad = _as_method(rule)
        return rule


def _as_method(rule: Callable[..., Any]) -> Callable[..., Any]:
    named = [
        p.name for p in inspect.signature(rule).parameters.values() if p.kind is p.KEYWORD_ONLY
    ]
    return lambda op, *arguments: rule(*arguments, **{name: getattr(op, name) for name in named})


def operator(
    *names: str, outputs: Callable[[Any], int] = lambda op: 1, **members: Any
) -> Callable[[Callable[P, R]], Definition[P, R]]:
    """Register `function(F, *inputs, **attributes)` under `names`, or else under its own.

    Its keyword-only parameters are the attributes. Inputs with a default may be left out.
    `members` set the facts that Op lists, such as `scalar_names`.
    """

    def add(function: Callable[P, R]) -> Definition[P, R]:
        parameters = list(inspect.signature(function).parameters.values())[1:]
        inputs = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
        attributes = parameters[len(inputs) :]
        counted = any(p.kind is p.VAR_POSITIONAL or p.default is not p.empty for p in inputs)
        namespace = {
            "__doc__": function.__doc__,
            "__module__": function.__module__,
            "__annotations__": {p.name: p.annotation for p in attributes}
            | ({"num_args": int} if counted else {}),
            **{p.name: p.default for p in attributes if p.default is not p.empty},
            "function": staticmethod(function),
            "parameters": inputs,
            "count": outputs,
            **members,
        }
        titles = names or (function.__name__,)
        return Definition(function, register(*titles)(type(titles[0], (Defined,), namespace)))

    return add
