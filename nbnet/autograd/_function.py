"""`autograd.Function`: a piece of imperative code with a gradient of the user's own."""

import inspect
from collections.abc import Sequence
from typing import Any

from .._core import ArgumentError, Array, Spec, UserCodeError, changed, check_unchanged, invoke
from .._core.operators import Builder, Equations, Op, Operand, Term, numbered_outputs
from .._frontend.nesting import leaves
from .._frontend.user_code import call_user
from ..ndarray import NDArray
from ..ndarray.ndarray import _array_type
from ..symbol import Symbol, _nodes


class Function:
    """Subclass it with `forward` and `backward` on arrays, and call an instance.

    What `forward` does is not recorded: the gradient is whatever `backward` returns. An instance
    may be called many times, also in a hybridized block (which then runs operator by operator, and
    cannot be exported). Each `backward` finds the attributes as its own `forward` left them.
    """

    saved_tensors: tuple[Any, ...] = ()
    _calls = 0

    def save_for_backward(self, *args: Any) -> None:
        """Keep `args` in `saved_tensors`."""
        self.saved_tensors = args

    def forward(self, *inputs: Any) -> Any:
        """An array or a tuple of them."""
        raise NotImplementedError("a Function needs a forward method")

    def backward(self, *output_grads: Any) -> Any:
        """From one gradient for each output, one gradient (or None) for each input."""
        raise NotImplementedError("a Function needs a backward method")

    def __call__(self, *inputs: Any) -> Any:
        if inputs and all(isinstance(each, Symbol) for each in inputs):
            values = [each._only_output() for each in inputs]
            op = _Deferred(self, len(inputs))
            made = _nodes.apply(op, values, type(self).__name__.lower())
            outputs = [type(inputs[0])([value]) for value in made]
            return outputs[0] if len(outputs) == 1 else tuple(outputs)
        for position, each in enumerate(inputs, 1):
            if not isinstance(each, NDArray):
                raise ArgumentError(
                    f"{_who(self)} takes only arrays, but argument {position} is "
                    f"{type(each).__name__}. Give other values to its constructor."
                )
        call = _Call(self, [each.detach() for each in inputs])
        results = invoke(call, inputs, type(call.results[0]), device=call.results[0]._device)
        return call.container(results) if call.container else results[0]


def _who(function: Function) -> str:
    return f"The Function `{type(function).__name__}`"


class _Python(Op):
    """Has any number of inputs, and outputs whose specs are known beforehand."""

    name = "Function"
    runs_python = True

    def __init__(self, function: Function, arity: int, specs: Sequence[Spec]) -> None:
        super().__init__()
        self.function, self.arity, self.specs = function, arity, specs
        self.op_type = type(function).__name__

    def input_names(self) -> tuple[str, ...]:
        return tuple(f"input{i}" for i in range(self.arity))

    def output_names(self) -> tuple[str, ...]:
        return numbered_outputs(len(self.specs))

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        return [spec.shape for spec in self.specs]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for out, spec in zip(s.outs, self.specs, strict=False):
            s.set_type(out, spec.dtype)


class _Call(_Python):
    """One call. Only running `forward` tells the shapes, so that is done first."""

    def __init__(self, function: Function, inputs: Sequence[NDArray]) -> None:
        function._calls += 1
        with changed(recording=False, observer=None):
            returned = call_user(_who(function), "forward", function.forward, *inputs)
        self.container = type(returned) if type(returned) in (tuple, list) else None
        self.results = list(returned) if self.container else [returned]
        if not self.results or not all(isinstance(each, NDArray) for each in self.results):
            raise UserCodeError(
                f"{_who(function)} must give arrays from forward, not {returned!r:.60}."
            )
        self.attributes_then = dict(vars(function))
        saved = leaves(function.saved_tensors, NDArray)
        self.versions = [(each._array, each._array.storage.version) for each in saved]
        self.kind = type(self.results[0])
        super().__init__(function, len(inputs), [each._array.spec for each in self.results])

    def call(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        results, self.results = self.results, []
        for result, out in zip(results, outputs, strict=True):
            result.copyto(self.kind._wrap(out))

    def grad(self, F: Builder, g: Any, *inputs: Term) -> list[Term]:
        heads = g if isinstance(g, list) else [g]
        return F.apply(_Backward(self, len(heads), [term.spec for term in inputs]), *heads)


class _Backward(_Python):
    name = "_function_backward"

    def __init__(self, forward: _Call, arity: int, specs: Sequence[Spec]) -> None:
        super().__init__(forward.function, arity, specs)
        self.attributes_then, self.kind = forward.attributes_then, forward.kind
        self.versions = forward.versions

    def call(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        function, who = self.function, _who(self.function)
        if function._calls != self.attributes_then["_calls"]:
            vars(function).update(self.attributes_then, _calls=function._calls + 1)
        for array, version in self.versions:
            check_unchanged(array, version, f"the Function `{self.op_type}`")
        heads = [self.kind._wrap(each).copy() for each in inputs]  # other steps may share them
        returned = call_user(who, "backward", function.backward, *heads)
        shares = returned if isinstance(returned, tuple | list) else [returned]
        if len(shares) != len(outputs):
            raise UserCodeError(
                f"{who} has {len(outputs)} inputs, but backward gave {len(shares)} gradients."
            )
        for index, (share, out) in enumerate(zip(shares, outputs, strict=True)):
            if share is not None and (
                not isinstance(share, NDArray) or share.shape != out.spec.shape
            ):
                found = (
                    f"shape {share.shape}" if isinstance(share, NDArray) else type(share).__name__
                )
                raise UserCodeError(
                    f"{who} must give an array of shape {out.spec.shape} from backward for "
                    f"input {index}, not {found}."
                )
            self.kind._wrap(out)[...] = 0 if share is None else share


class _Deferred(_Python):
    """A call in a graph. It has as many outputs as `backward` has parameters."""

    dynamic_shape = True

    def __init__(self, function: Function, arity: int) -> None:
        super().__init__(function, arity, ())
        self.outputs = max(1, len(inspect.signature(function.backward).parameters))

    def output_names(self) -> tuple[str, ...]:
        return numbered_outputs(self.outputs)

    def infer(self, s: Equations, *inputs: Operand) -> None:
        """Nothing is known until it runs."""

    def settled(self, inputs: Sequence[Array]) -> Op:
        call = _Call(self.function, [_array_type()._wrap(array) for array in inputs])
        if len(call.specs) != self.outputs:
            raise UserCodeError(
                f"{_who(self.function)} gave {len(call.specs)} outputs. To be hybridized, its "
                "backward must have one named parameter for each."
            )
        return call
