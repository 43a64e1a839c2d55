"""The two classes that a user's operator is made of, and the registry of them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .._core import ArgumentError
from .._core.operators import OPERATORS
from ..context import Context
from ..ndarray import NDArray

Arrays = list[NDArray]


class CustomOp:
    """The computation of an operator. Its methods run on the thread that uses the operator.

    The object that ran a `forward` also runs its `backward`, so it can keep things in between.
    Outputs and gradients start as zeros. Requests are `'write'`, or `'null'` for a gradient that
    nobody wants: where a gradient is to be added to another, nbnet does the adding.
    """

    def forward(
        self, is_train: bool, req: list[str], in_data: Arrays, out_data: Arrays, aux: Arrays
    ) -> None:
        """Fill `out_data` from `in_data`. The auxiliary states in `aux` may be changed in place."""

    def backward(
        self,
        req: list[str],
        out_grad: Arrays,
        in_data: Arrays,
        out_data: Arrays,
        in_grad: Arrays,
        aux: Arrays,
    ) -> None:
        """Fill `in_grad`, the gradients of the inputs, from `out_grad`, those of the outputs."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Put `src` into `dst` as `req` asks."""
        if req == "add":
            dst[...] = dst + src
        elif req in ("write", "inplace"):
            dst[...] = src
        elif req != "null":
            raise ArgumentError(f"assign needs one request, such as req[0], not {req!r}.")


class CustomOpProp:
    """The description of an operator: its inputs, outputs and states, and their shapes and types.

    The keywords of a call reach the constructor as strings, or converted if its parameters are
    annotated. `need_top_grad` is false for a loss, whose gradient does not depend on `out_grad`.
    """

    need_top_grad_ = True

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> list[str]:
        """The names of the input arrays. Keywords of the constructor do not belong here."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the output arrays."""
        return ["output"]

    def list_auxiliary_states(self) -> list[str]:
        """The names of arrays that last from call to call, and have no gradient."""
        return []

    def infer_shape(self, in_shape: list[list[int]]) -> tuple[Sequence[Any], ...]:
        """The shapes of the inputs, outputs and states. One that is not known yet comes as `[]`.

        By default every output has the shape of the first input.
        """
        return in_shape, [in_shape[0]] * len(self.list_outputs()), []

    def infer_type(self, in_type: list[Any]) -> tuple[Sequence[Any], ...]:
        """The types of the inputs, outputs and states. By default the first input's decides."""
        first = in_type[0]
        inputs = [first if dtype is None else dtype for dtype in in_type]
        return (
            inputs,
            [first] * len(self.list_outputs()),
            [first] * len(self.list_auxiliary_states()),
        )

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> list[int]:
        """Which arrays `backward` reads, out of these numbers. The others need not be kept."""
        return [*(out_grad if self.need_top_grad_ else ()), *in_data, *out_data]

    def create_operator(
        self, ctx: Context, in_shapes: list[list[int]], in_dtypes: list[Any]
    ) -> CustomOp:
        """The CustomOp for inputs of these shapes and types. It may serve many calls."""
        return CustomOp()


PROPS: dict[str, type[CustomOpProp]] = {}
Prop = TypeVar("Prop", bound=type[CustomOpProp])


def register(reg_name: str) -> Callable[[Prop], Prop]:
    """Decorate a CustomOpProp so that `Custom(..., op_type=reg_name)` finds it.

    Registering a name again, as re-running a cell does, affects the calls made from then on.
    """
    if not isinstance(reg_name, str):
        raise ArgumentError('register needs a name, as in @register("my_op").')

    def add(prop: Prop) -> Prop:
        if not (isinstance(prop, type) and issubclass(prop, CustomOpProp)):
            raise ArgumentError(f"register goes on a subclass of CustomOpProp, not on {prop!r}.")
        PROPS[reg_name] = prop
        return prop

    return add


def get_all_registered_operators() -> list[str]:
    """The names of the built-in operators."""
    return sorted(OPERATORS)
