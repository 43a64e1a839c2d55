"""`define`: an operator from functions of NumPy arrays."""

import ast
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ndarray, symbol
from .._core import ArgumentError
from .._core.operators import plain_outputs
from ..symbol._nodes import is_annotation
from ..util import is_np_shape
from ._interface import Arrays, CustomOp, CustomOpProp, register

Function = Callable[..., Any]
_TAKEN = ("attr", "ctx", "name", "op_type", "out")  # keywords of every call of `Custom`


def define(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    shape: Function | None = None,
    outputs: int = 1,
) -> Any:
    """Make an operator of a NumPy or Numba function. It works on NDArrays and on Symbols.

    Parameters without a default are the input arrays. The others, and any that are keyword-only,
    are settings: numbers, strings or tuples of them. `shape(*input_shapes, **settings)` gives the
    output's shape, or a list of them for several `outputs`; by default it is the shape to which
    the inputs broadcast. Outputs have the first input's type. `name` is the `op_type` that saved
    graphs use, and defaults to the function's.

        @nbnet.operator.define
        def softclip(x, limit=1.0):
            return limit * np.tanh(x / limit)

        @softclip.gradient
        def softclip_gradient(g, x, y, limit=1.0):
            return g * (1 - (y / limit) ** 2)
    """
    if function is None:
        return functools.partial(define, name=name, shape=shape, outputs=outputs)
    return DefinedOperator(function, name or function.__name__, shape, outputs)


class DefinedOperator:
    """What `define` gives: call it as any other operator."""

    def __init__(self, forward: Function, name: str, shape: Function | None, outputs: int) -> None:
        plain = getattr(forward, "py_func", None) or inspect.unwrap(forward)
        functools.update_wrapper(self, plain)
        self._forward, self._name, self._shape, self._outputs = forward, name, shape, outputs
        self._signature = inspect.signature(plain)
        self._backward: Function | None = None
        parameters = self._signature.parameters.values()
        if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
            raise ArgumentError(f"`{name}` must name each of its parameters, with no * or **.")
        self._inputs = [
            p.name for p in parameters if p.default is p.empty and p.kind is not p.KEYWORD_ONLY
        ]
        if not self._inputs or outputs < 1:
            raise ArgumentError(f"`{name}` needs at least one input array and one output.")
        for setting in self._signature.parameters.keys() - self._inputs:
            if setting in _TAKEN or is_annotation(setting):
                raise ArgumentError(f"`{name}` cannot have a setting `{setting}`: rename it.")
        register(name)(type(name, (_Prop,), {"definition": self}))

    def gradient(self, backward: Function) -> Function:
        """Decorate `backward(*output_gradients, *inputs, *outputs, <settings>)`.

        It returns the gradient of the input, or a tuple with a gradient or None for each.
        """
        self._backward = backward
        return backward

    def __call__(self, *args: Any, name: str | None = None, **kwargs: Any) -> Any:
        try:
            given = self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise ArgumentError(f"`{self._name}`: {error}") from None
        arrays = [given.pop(each) for each in self._inputs]
        F: Any = symbol if isinstance(arrays[0], symbol.Symbol) else ndarray
        settings = {key: _as_text(self._name, key, value) for key, value in given.items()}
        results = F.Custom(*arrays, op_type=self._name, name=name, **settings)
        if not getattr(arrays[0], "_follows_numpy", False):
            return results
        return (
            results.as_np_ndarray() if self._outputs == 1 else [y.as_np_ndarray() for y in results]
        )

    def _apply(self, function: Function, arrays: Sequence[Any], settings: dict[str, Any]) -> Any:
        # By position where possible, since Numba's ufuncs take no keywords.
        bound = self._signature.bind(*self._inputs, **settings)
        bound.apply_defaults()
        return function(*arrays, *bound.args[len(self._inputs) :], **bound.kwargs)


def _as_text(name: str, key: str, value: Any) -> str:
    """A setting as a Python literal, which is how a saved graph holds it."""
    value = value.item() if isinstance(value, np.generic) else value
    try:
        _from_text(repr(value))
    except ValueError:
        raise ArgumentError(
            f"`{name}`: the setting `{key}` must be a number, a string or a tuple of them, not "
            f"{type(value).__name__}. To make it an input array, remove its default."
        ) from None
    return repr(value)


def _from_text(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return float(text)  # inf and nan


class _Prop(CustomOpProp):
    definition: DefinedOperator

    def __init__(self, **keywords: str) -> None:
        self.settings = {key: _from_text(text) for key, text in keywords.items()}
        self.definition._signature.bind(*self.definition._inputs, **self.settings)

    def list_arguments(self) -> list[str]:
        return self.definition._inputs

    def list_outputs(self) -> list[str]:
        return list(plain_outputs(self.definition._outputs))

    def infer_shape(self, in_shape: list[list[int]]) -> tuple[Sequence[Any], ...]:
        definition, shapes = self.definition, [tuple(shape) for shape in in_shape]
        if not is_np_shape() and not all(shape and all(shape) for shape in shapes):
            return in_shape, [()] * definition._outputs
        if definition._shape is None:
            return in_shape, [np.broadcast_shapes(*shapes)] * definition._outputs
        found = definition._apply(definition._shape, shapes, self.settings)
        results = [found] if definition._outputs == 1 else found
        return in_shape, results if is_np_shape() else [shape or (1,) for shape in results]

    def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> CustomOp:
        return _Computation(self.definition, self.settings)


class _Computation(CustomOp):
    def __init__(self, definition: DefinedOperator, settings: dict[str, Any]) -> None:
        self.definition, self.settings = definition, settings

    def forward(
        self, is_train: bool, req: list[str], in_data: Arrays, out_data: Arrays, aux: Arrays
    ) -> None:
        advice = " If that is right, say so with define(shape=...)."
        self._fill(self.definition._forward, in_data, out_data, "output", advice)

    def backward(
        self,
        req: list[str],
        out_grad: Arrays,
        in_data: Arrays,
        out_data: Arrays,
        in_grad: Arrays,
        aux: Arrays,
    ) -> None:
        if self.definition._backward is None:
            raise NotImplementedError(
                f"it has no gradient; add one with @{self.definition._name}.gradient"
            )
        self._fill(
            self.definition._backward, out_grad + in_data + out_data, in_grad, "gradient", ""
        )

    def _fill(
        self, function: Function, given: Arrays, targets: Arrays, noun: str, advice: str
    ) -> None:
        results = self.definition._apply(function, [x.asnumpy() for x in given], self.settings)
        results = results if isinstance(results, tuple) else (results,)
        if len(results) != len(targets):
            raise ValueError(f"it gave {len(results)} {noun}(s), and should give {len(targets)}")
        for index, (target, result) in enumerate(zip(targets, results, strict=True)):
            if result is None and noun == "gradient":
                continue
            if result is None or (np.shape(result) or (1,)) != (target.shape or (1,)):
                found = "None" if result is None else f"of shape {np.shape(result)}"
                raise ValueError(f"{noun} {index} is {found}, not of shape {target.shape}.{advice}")
            target[...] = result
