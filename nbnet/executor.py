"""Executor: a Symbol bound to arrays."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._core import (
    FLOAT32,
    ArgumentError,
    Array,
    AutogradError,
    Handle,
    Leaf,
    PartialSpec,
    Req,
    ShapeError,
    Spec,
    UnsupportedError,
    backward,
    changed,
    check_gradient_fits,
    invoke,
    suggestion,
    wrapped,
)
from ._core.graphs import GraphFunction, Value, infer, infer_fully
from .context import Context, _device_of
from .ndarray import NDArray, zeros
from .ndarray._creation import as_shape
from .ndarray._watch import Watch

if TYPE_CHECKING:
    from .symbol import Symbol

__all__ = ["Executor"]


class Executor:
    """Runs a Symbol on fixed arrays. Make one with `Symbol.bind` or `Symbol.simple_bind`.

    Attributes:
        arg_arrays, grad_arrays, aux_arrays: in the order of the Symbol's lists of names.
        outputs: the results, which each `forward` overwrites.
    """

    def __init__(
        self,
        symbol: "Symbol",
        ctx: Context,
        arg_arrays: list[NDArray],
        grad_arrays: list[NDArray | None],
        reqs: Sequence[Req],
        aux_arrays: list[NDArray],
    ) -> None:
        self._symbol, self._ctx, self._device = symbol, ctx, _device_of(ctx)
        self.arg_arrays, self.grad_arrays, self.aux_arrays = arg_arrays, grad_arrays, aux_arrays
        self._reqs = reqs
        self._function = GraphFunction(symbol._graph())
        graph = self._function.graph
        states = graph.states()
        self._arguments = [node for node in graph.inputs if node not in states]
        self._states = [node for node in graph.inputs if node in states]
        for node, array, gradient in zip(self._arguments, arg_arrays, grad_arrays, strict=True):
            if gradient is not None:
                what = f"The gradient of `{node.name}`"
                check_gradient_fits(what, gradient._array.spec, array._array.spec)
        bound = zip(self._arguments + self._states, arg_arrays + aux_arrays, strict=True)
        specs = infer(graph, {node: array._array.spec for node, array in bound}, FLOAT32)
        self._specs = specs
        # An output whose shape depends on values is empty until the first forward.
        known = (specs[value].complete() or Spec((0,), FLOAT32) for value in graph.outputs)
        self.outputs = [zeros(shape, ctx, dtype) for shape, dtype in known]
        self._heads: list[Handle] = []
        self._monitor: tuple[Callable[[str, NDArray], Any], bool] | None = None
        self._watch: Watch | None = None  # the last pass, if it was monitored

    @property
    def arg_dict(self) -> dict[str, NDArray]:
        """The arguments by name."""
        return dict(zip((node.name for node in self._arguments), self.arg_arrays, strict=True))

    @property
    def grad_dict(self) -> dict[str, NDArray | None]:
        """The arguments' gradients by name; None for one that has none."""
        return dict(zip((node.name for node in self._arguments), self.grad_arrays, strict=True))

    @property
    def aux_dict(self) -> dict[str, NDArray]:
        """The auxiliary states by name."""
        return dict(zip((node.name for node in self._states), self.aux_arrays, strict=True))

    @property
    def output_dict(self) -> dict[str, NDArray]:
        """`outputs` by name."""
        return dict(zip(self._symbol.list_outputs(), self.outputs, strict=True))

    def forward(self, /, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copy `kwargs` into the arguments of those names, and compute `outputs`."""
        if kwargs:
            _copy_by_name(kwargs, self.arg_dict, "argument")
        handles = {
            node: Handle._wrap(array._array)
            for node, array in zip(self._states, self.aux_arrays, strict=True)
        }
        for node, array, gradient, req in zip(
            self._arguments, self.arg_arrays, self.grad_arrays, self._reqs, strict=True
        ):
            leaf = None if gradient is None else Leaf(gradient, req)
            handles[node] = Handle._wrap(array._array, leaf)
        self._heads = []  # frees what the last pass saved, before this one needs the room
        inputs = [handles[node] for node in self._function.graph.inputs]
        held: list[Handle] = list(self.outputs)
        with changed(recording=True, training=bool(is_train)):
            if self._monitor is None:
                self._heads = list(invoke(self._function, inputs, Handle, held, self._device))
            else:
                callback, inputs_too = self._monitor
                trains = any(req is not Req.NULL for req in self._reqs)
                self._watch = Watch(lambda name, _, x: callback(name, x), inputs_too, trains)
                self._heads = self._watch.forward(self._function.graph, inputs, self._device)
        for index, head in enumerate(self._heads):
            if head._array.is_sparse or self.outputs[index]._array.is_sparse:
                self.outputs[index] = wrapped(NDArray, head._array)
            self.outputs[index]._array = head._array
        return self.outputs

    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Compute the gradients of the last `forward`.

        `out_grads` weights the outputs: a list, a dict by name, or None for ones.
        """
        if not self._heads:
            raise AutogradError("Executor.backward needs a forward first.")
        if isinstance(out_grads, Mapping):
            names = self._symbol.list_outputs()
            if missing := [name for name in names if name not in out_grads]:
                raise ArgumentError(f"out_grads has no gradient for the output `{missing[0]}`.")
            out_grads = [out_grads[name] for name in names]
        is_one = out_grads is None or isinstance(out_grads, NDArray | np.ndarray)
        weights = [out_grads] if is_one else list(out_grads)
        if len(weights) > len(self._heads):
            raise ArgumentError(f"Got {len(weights)} gradients for {len(self._heads)} outputs.")
        weights = [
            each.astype(output.dtype, copy=False) if isinstance(each, NDArray) else each
            for each, output in zip(weights, self.outputs, strict=False)
        ]
        weights += [None] * (len(self._heads) - len(weights))
        if any(req is not Req.NULL for req in self._reqs):
            backward(self._heads, weights, retain_graph=True, training=is_train)
            if self._watch is not None:
                self._watch.after_backward()

    def set_monitor_callback(
        self, callback: Callable[[str, NDArray], Any] | None, monitor_all: bool = False
    ) -> None:
        """Call `callback(name, array)` with what each operator gives, forward and backward.

        With `monitor_all` it also gets the inputs of forward operators. Operators then run one by
        one, which is slower, until `callback` is set to None.
        """
        monitor = None if callback is None else (callback, monitor_all)
        if monitor != self._monitor:
            self._monitor, self._watch = monitor, None

    def get_optimized_symbol(self) -> "Symbol":
        """The graph, after any partitioning that `MXNET_SUBGRAPH_BACKEND` asks for."""
        backend = os.environ.get("MXNET_SUBGRAPH_BACKEND", "")
        return self._symbol if backend in ("", "NONE") else self._symbol.get_backend_symbol(backend)

    def debug_str(self) -> str:
        """A line for each operator, in the order in which they run, with its results' shapes."""
        graph, specs = self._function.graph, self._specs
        lines, total = [], 0
        for node in graph.nodes:
            results = [specs[value].complete() for value in node.outputs]
            total += sum(spec.nbytes for spec in results if spec is not None)
            inputs = ", ".join(value.node.name for value in node.inputs)
            shapes = ", ".join(str(spec.shape) if spec else "?" for spec in results)
            lines.append(f"{node.name} = {node.op_name}({inputs}) -> {shapes}")
        return "\n".join(
            [*lines, f"{total / 2**20:.1f} MB of results, before any memory is reused"]
        )

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy values into the arguments and auxiliary states of the same names."""
        groups = (arg_params, self.arg_dict, "argument"), (aux_params or {}, self.aux_dict, "state")
        for given, arrays, kind in groups:
            wanted = {k: v for k, v in given.items() if k in arrays or not allow_extra_params}
            _copy_by_name(wanted, arrays, kind)

    def reshape(
        self, /, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any
    ) -> "Executor":
        """An executor for other input shapes, which shares this one's memory where it can.

        Arrays that are not named may change shape only with `partial_shaping`, and arrays may
        grow only with `allow_up_sizing`.
        """
        graph = self._function.graph
        unknown = [name for name in kwargs if name not in self.arg_dict]
        if unknown:
            raise ArgumentError(f"There is no argument `{unknown[0]}`.")
        shapes = {name: as_shape(shape) for name, shape in kwargs.items()}
        old = dict(
            zip(self._arguments + self._states, self.arg_arrays + self.aux_arrays, strict=True)
        )
        given = {
            node: PartialSpec(shapes.get(node.name), x._array.spec.dtype) for node, x in old.items()
        }
        specs = infer_fully(graph, given)

        def resized(node: Any, array: Any) -> Any:
            spec = specs[Value(node)]
            if array is None or spec.shape == array.shape:
                return array
            change = f"`{node.name}` would change from {array.shape} to {spec.shape}"
            if node.name not in kwargs and not partial_shaping:
                raise ShapeError(f"{change}; pass partial_shaping=True if that is meant.")
            if array.stype != "default":
                raise UnsupportedError(f"{change}, but it is {array.stype}. Bind anew instead.")
            if spec.size <= array.size:
                return array._wrap(Array(array._array.storage, array._array.offset, spec))
            if not allow_up_sizing:
                raise ShapeError(f"{change}; pass allow_up_sizing=True to make a larger array.")
            return zeros(spec.shape, self._ctx, spec.dtype)

        args = list(map(resized, self._arguments, self.arg_arrays))
        grads = list(map(resized, self._arguments, self.grad_arrays))
        states = list(map(resized, self._states, self.aux_arrays))
        return Executor(self._symbol, self._ctx, args, grads, self._reqs, states)


def _copy_by_name(given: Mapping[str, Any], arrays: Mapping[str, NDArray], kind: str) -> None:
    for name, value in given.items():
        if name not in arrays:
            raise ArgumentError(f"There is no {kind} `{name}`.{suggestion(name, arrays)}")
        if not isinstance(value, NDArray | np.ndarray):
            raise ArgumentError(f"`{name}` must be an array, not {type(value).__name__}.")
        if value.shape != arrays[name].shape:
            raise ShapeError(f"`{name}` was bound as {arrays[name].shape}, but got {value.shape}.")
    with changed(recording=False):
        for name, value in given.items():
            arrays[name][...] = value
