"""Operators that run a NumPy function, for what definitions cannot make of other operators."""

from typing import Any

from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.spec import Spec
from .outputs import plain_outputs


@register("_numpy_call")
class NumpyCall(Op):
    """`routine(*inputs, **options)`, for results through which no gradient flows."""

    num_args: int
    routine: object
    owner: Op | None = None  # of which `routine` is a method
    options: object  # pairs of a name and a value
    results: tuple[Spec, ...]
    grad = no_gradient

    def to_strings(self) -> dict[str, str]:
        return {"function": getattr(self.routine, "__name__", "").lstrip("_")}

    def output_names(self) -> tuple[str, ...]:
        return plain_outputs(len(self.results))

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        return None if self.dynamic_shape else [spec.shape for spec in self.results]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for out, spec in zip(s.outs, self.results, strict=True):
            s.set_type(out, spec.dtype)

    def numpy(self, *inputs: Any, **more: Any) -> Any:
        inputs = (self.owner, *inputs) if self.owner else inputs
        results = self.routine(*inputs, **dict(self.options), **more)  # type: ignore[operator, call-overload]
        return tuple(results) if isinstance(results, tuple) else results


@register("_numpy_only")
class UnderivedCall(NumpyCall):
    """A NumpyCall whose results do vary smoothly, so that asking for a gradient is an error."""

    grad = None  # type: ignore[assignment]


@register("_numpy_unsized")
class UnsizedCall(NumpyCall):
    """A NumpyCall whose shapes depend on values. Only the types of `results` count."""

    dynamic_shape = True


@register("_numpy_draw")
class SeededCall(NumpyCall):
    """A NumpyCall whose routine also takes a `seed`."""

    def is_seeded(self) -> bool:
        return True
