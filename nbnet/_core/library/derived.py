"""Operators whose gradient is a NumPy function, because other operators cannot express it well."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape, Spec
from ..primitives.terms import Builder, Term


class HandDerived(Op):
    """An operator with a `numpy_grad` in place of `grad`. It has no second derivative.

    `numpy_grad` returns the gradient of each input in `differentiable` (a tuple for several). It
    gets what its parameters name: `g`, any input or output, and `shapes`, those of all the inputs.
    Only what it names is saved for it.
    """

    differentiable: ClassVar[tuple[str, ...]] = ("data",)
    numpy_grad: ClassVar[Callable[..., Any]]

    def gradient_kind(self) -> type["NumpyGradient"]:
        """A subclass, for a gradient that has a kernel of its own."""
        return NumpyGradient

    def grad(self, F: Builder, g: Term | list[Term], *inputs: Term) -> list[Term | None]:
        names = self.input_names()
        asked = tuple(inspect.signature(self.numpy_grad).parameters)
        terms = dict(zip(names + self.output_names(), (*inputs, *F.outputs), strict=True))
        heads = [] if "g" not in asked else g if isinstance(g, list) else [g]
        reads = tuple(name for name in asked if name in terms)
        wanted = [name for name in self.differentiable if name in names]
        backward = self.gradient_kind()(
            num_args=len(heads) + len(reads),
            forward=self,
            reads=reads,
            shapes=tuple(x.shape for x in inputs) if "shapes" in asked else None,
            results=tuple(terms[name].spec for name in wanted),
        )
        shares = F.apply(backward, *heads, *(terms[name] for name in reads))
        return list(map(dict(zip(wanted, shares, strict=True)).get, names))


@register("_numpy_gradient")
class NumpyGradient(Op):
    """Runs the `numpy_grad` of `forward`, on the head gradients and then the values in `reads`."""

    num_args: int
    forward: HandDerived
    reads: tuple[str, ...]
    shapes: tuple[Shape, ...] | None
    results: tuple[Spec, ...]

    def output_names(self) -> tuple[str, ...]:
        return tuple(f"gradient{index}" for index in range(len(self.results)))

    def infer(self, s: Equations, *inputs: Operand) -> list[Shape]:
        return [spec.shape for spec in self.results]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for out, spec in zip(s.outs, self.results, strict=True):
            s.set_type(out, spec.dtype)

    def numpy(self, *inputs: np.ndarray) -> Any:
        count = len(inputs) - len(self.reads)
        arguments: dict[str, Any] = dict(zip(self.reads, inputs[count:], strict=True))
        if count:
            arguments["g"] = inputs[0] if count == 1 else list(inputs[:count])
        if self.shapes is not None:
            arguments["shapes"] = self.shapes
        return self.forward.numpy_grad(**arguments)
