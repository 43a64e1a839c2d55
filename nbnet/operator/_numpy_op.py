"""NumpyOp, the interface that came before CustomOp."""

import itertools
from collections.abc import Sequence
from typing import Any

from .. import symbol
from ._interface import CustomOp, CustomOpProp, register

_numbers = itertools.count()


class NumpyOp:
    """An operator on NumPy arrays. Subclass it, and call an instance on Symbols.

    `forward` and `backward` fill the arrays of `out_data` and `in_grad` in place.
    """

    _op_type: str | None = None

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def forward(self, in_data: list[Any], out_data: list[Any]) -> None:
        """Fill `out_data` from `in_data`."""
        raise NotImplementedError("a NumpyOp needs a forward method")

    def backward(
        self, out_grad: list[Any], in_data: list[Any], out_data: list[Any], in_grad: list[Any]
    ) -> None:
        """Fill `in_grad` from `out_grad`."""
        raise NotImplementedError("a NumpyOp needs a backward method to have a gradient")

    def infer_shape(self, in_shape: list[list[int]]) -> tuple[Sequence[Any], Sequence[Any]]:
        """The shapes of the inputs and of the outputs. By default, one output like the first."""
        return in_shape, [in_shape[0]]

    def list_arguments(self) -> list[str]:
        """The names of the input arrays."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the output arrays."""
        return ["output"]

    def need_top_grad(self) -> bool:
        """Whether `backward` reads `out_grad`, which a loss does not."""
        return self.need_top_grad_

    def get_symbol(self, *args: Any, **kwargs: Any) -> Any:
        """This operator applied to Symbols."""
        if self._op_type is None:
            self._op_type = f"{type(self).__name__}_{next(_numbers)}"
            register(self._op_type)(_prop_for(self))
        return symbol.Custom(*args, op_type=self._op_type, **kwargs)

    __call__ = get_symbol


def _run(method: Any, *groups: Sequence[Any]) -> None:
    """Call `method` on NumPy copies, and keep what it wrote into the last group."""
    copies = [[array.asnumpy() for array in group] for group in groups]
    method(*copies)
    for array, values in zip(groups[-1], copies[-1], strict=True):
        array[...] = values


def _prop_for(op: NumpyOp) -> type[CustomOpProp]:
    class Runner(CustomOp):
        def forward(self, is_train: Any, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
            _run(op.forward, in_data, out_data)

        def backward(
            self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any
        ) -> None:
            _run(op.backward, out_grad, in_data, out_data, in_grad)

    class Prop(CustomOpProp):
        def __init__(self) -> None:
            super().__init__(op.need_top_grad())

        def list_arguments(self) -> list[str]:
            return op.list_arguments()

        def list_outputs(self) -> list[str]:
            return op.list_outputs()

        def infer_shape(self, in_shape: list[list[int]]) -> tuple[Sequence[Any], ...]:
            return (*op.infer_shape(in_shape), [])

        def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> CustomOp:
            return Runner()

    return Prop
