"""One executor for each context, each with its share of the batch."""

import itertools
import logging
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import (
    ArgumentError,
    BoundedCache,
    MXNetError,
    NotReadyError,
    ShapeError,
    UnsupportedError,
    changed,
    suggestion,
)
from ..context import Context
from ..executor import Executor, _copy_by_name
from ..io import DataDesc
from ..kvstore._local import mean_across
from ..ndarray import NDArray
from ..symbol import Symbol
from ._padding import as_its_label, first_samples

__all__ = ["DataParallelExecutorGroup"]

_SHAPES_KEPT = 8


def described(shapes: Any) -> list[DataDesc]:
    """`shapes` may hold plain pairs of name and shape."""
    try:
        return [x if isinstance(x, DataDesc) else DataDesc(x[0], tuple(x[1])) for x in shapes or ()]
    except (TypeError, IndexError, KeyError):
        raise ArgumentError(
            f"Shapes are a list of (name, shape), as in [('data', (32, 10))], not {shapes!r:.60}."
        ) from None


class DataParallelExecutorGroup:
    """Runs `symbol` on all `contexts`, which divide each batch in proportion to `workload`.

    Attributes:
        execs: the executors.
        slices: the samples that each takes.
        param_arrays, grad_arrays, aux_arrays: for each name, its array on every context.
    """

    def __init__(
        self,
        symbol: Symbol,
        contexts: Sequence[Context],
        workload: Sequence[float],
        data_shapes: Any,
        label_shapes: Any,
        param_names: Sequence[str],
        for_training: bool,
        inputs_need_grad: bool,
        shared_group: "DataParallelExecutorGroup | None" = None,
        logger: Any = logging,
        fixed_param_names: Sequence[str] | None = None,
        grad_req: Any = "write",
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
    ) -> None:
        if group2ctxs:
            raise UnsupportedError("group2ctxs is not supported: one executor runs on one context.")
        self.symbol, self.contexts, self.workload, self.logger = symbol, contexts, workload, logger
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.arg_names, self.aux_names = symbol.list_arguments(), symbol.list_auxiliary_states()
        self.param_names, self.state_names = list(param_names), list(state_names or ())
        self.fixed_param_names = list(fixed_param_names or ())
        self.output_names = symbol.list_outputs()
        self.output_layouts = [DataDesc.get_batch_axis(each.attr("__layout__")) for each in symbol]
        self.data_names = [desc.name for desc in described(data_shapes)]
        self.grad_req = self._requests(grad_req)
        self.shared_data_arrays: list[dict[str, NDArray]] = (
            shared_group.shared_data_arrays if shared_group else [{} for _ in contexts]
        )
        self._bound: BoundedCache[tuple, list[Executor]] = BoundedCache(_SHAPES_KEPT)
        self._monitor: Any = None
        self._pads = [0] * len(contexts)  # how many of each context's samples only fill the batch
        self.bind_exec(data_shapes, label_shapes, shared_group)

    def _requests(self, given: Any) -> dict[str, str]:
        if not self.for_training:
            return dict.fromkeys(self.arg_names, "null")
        if isinstance(given, list | tuple):
            if len(given) != len(self.arg_names):
                raise ArgumentError(f"grad_req needs an entry for each of {self.arg_names}.")
            return dict(zip(self.arg_names, given, strict=True))
        wanted = set(self.param_names) - set(self.fixed_param_names)
        wanted |= set(self.data_names if self.inputs_need_grad else ())
        usual, special = (given, {}) if isinstance(given, str) else ("write", given)
        return {n: special.get(n, usual if n in wanted else "null") for n in self.arg_names}

    # ---- Binding

    def decide_slices(self, data_shapes: Sequence[DataDesc]) -> list[int]:
        """Set `batch_size` and `slices`, and return the batch axis of each input."""
        axes = [DataDesc.get_batch_axis(desc.layout) for desc in data_shapes]
        pairs = zip(data_shapes, axes, strict=True)
        sizes = {desc.name: desc.shape[axis] for desc, axis in pairs if 0 <= axis < len(desc.shape)}
        self.batch_size = size = next(iter(sizes.values()), 1)
        if len(self.contexts) > 1 and len(set(sizes.values())) > 1:
            raise ShapeError(f"To divide them among contexts, inputs need one batch size: {sizes}.")
        shares = (round(size * work / sum(self.workload)) for work in self.workload[:-1])
        edges = [0, *itertools.accumulate(shares), size]
        self.slices = [slice(start, stop) for start, stop in itertools.pairwise(edges)]
        if len(self.contexts) > 1 and any(each.start >= each.stop for each in self.slices):
            raise ShapeError(f"A batch of {size} is too small for {len(self.contexts)} contexts.")
        return axes

    def bind_exec(
        self,
        data_shapes: Any,
        label_shapes: Any,
        shared_group: "DataParallelExecutorGroup | None" = None,
        reshape: bool = False,
    ) -> None:
        """Make the executors, on the parameters of `shared_group` or with `reshape` on ours."""
        data, labels = described(data_shapes), described(label_shapes)
        inputs = data + labels
        before = dict(vars(self))
        try:
            axes = self.decide_slices(inputs)
            key = tuple((x.name, tuple(x.shape), np.dtype(x.dtype), x.layout) for x in inputs)
            execs = self._bound.get(key) if reshape else None
            if execs is None:
                donor = self if reshape else shared_group
                execs = [self._bind_one(k, inputs, axes, donor) for k in range(len(self.contexts))]
        except MXNetError:
            vars(self).update(before)
            raise
        self.execs: list[Executor] = self._bound.keep(key, execs)
        self.data_shapes, self.label_shapes = data, labels or None
        self.data_names, self.label_names = ([x.name for x in each] for each in (data, labels))
        self.data_layouts, self.label_layouts = axes[: len(data)], axes[len(data) :]
        self.param_arrays = self._by_context("arg_dict", self.param_names)
        self.grad_arrays = self._by_context("grad_dict", self.param_names)
        self.aux_arrays = self._by_context("aux_dict", self.aux_names)
        self.state_arrays = self._by_context("arg_dict", self.state_names)
        self.input_grad_arrays = self._by_context("grad_dict", self.data_names)
        if self._monitor is not None:
            self.install_monitor(self._monitor)

    def reshape(self, data_shapes: Any, label_shapes: Any) -> None:
        """Take inputs of other shapes from now on. The parameters stay the same arrays."""
        self.bind_exec(data_shapes, label_shapes, reshape=True)

    def _bind_one(
        self, number: int, inputs: Sequence[DataDesc], axes: Sequence[int], donor: Any
    ) -> Executor:
        share, used = self.slices[number], [x for x in inputs if x.name in self.arg_names]
        shapes = {desc.name: list(desc.shape) for desc in inputs}
        for desc, axis in zip(inputs, axes, strict=True):
            if len(self.contexts) > 1 and axis >= 0:
                shapes[desc.name][axis] = share.stop - share.start
        return self.symbol.simple_bind(
            self.contexts[number],
            self.grad_req,
            type_dict={desc.name: desc.dtype for desc in used},
            shared_arg_names=self.param_names,
            shared_exec=donor.execs[number] if donor else None,
            shared_buffer=self.shared_data_arrays[number],
            **{desc.name: tuple(shapes[desc.name]) for desc in used},  # type: ignore[arg-type]
        )

    def _by_context(self, held: str, names: Sequence[str]) -> list[list[Any]]:
        tables = [getattr(executor, held) for executor in self.execs]
        return [[table.get(name) for table in tables] for name in names]

    def install_monitor(self, mon: Any) -> None:
        self._monitor = mon
        for executor in self.execs:
            mon.install(executor)

    # ---- Parameters and states

    def set_params(self, arg_params: Any, aux_params: Any, allow_extra: bool = False) -> None:
        """Copy these values to every context."""
        for executor in self.execs:
            executor.copy_params_from(arg_params, aux_params, allow_extra)

    def get_params(
        self, arg_params: MutableMapping[str, NDArray], aux_params: MutableMapping[str, NDArray]
    ) -> None:
        """Write the mean over the contexts into the arrays of these dicts."""
        for target, names, arrays in (
            (arg_params, self.param_names, self.param_arrays),
            (aux_params, self.aux_names, self.aux_arrays),
        ):
            with changed(recording=False, observer=None):
                for name, copies in zip(names, arrays, strict=True):
                    mean_across(copies).copyto(target[name])

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return _merged(self.state_arrays, None) if merge_multi_context else self.state_arrays

    def set_states(self, states: Any = None, value: Any = None) -> None:
        """Set the state inputs to `states`, as `get_states` gives them, or fill with `value`."""
        if (states is None) == (value is None):
            raise ArgumentError("Give set_states either `states` or a `value`.")
        if states is not None:
            return self._load(self.state_names, states, [0] * len(states), "state")
        for array in itertools.chain.from_iterable(self.state_arrays):
            array[...] = value
        return None

    # ---- Running

    def _shares(self, array: Any, axis: int) -> Sequence[Any]:
        """The part of `array` for each context. A list has been divided already."""
        if isinstance(array, list | tuple):
            if len(array) != len(self.execs):
                raise ArgumentError(f"Got {len(array)} parts for {len(self.execs)} contexts.")
            return array
        if len(self.execs) == 1 or axis < 0:
            return [array] * len(self.execs)
        return [array[(*[slice(None)] * axis, each) if axis else each] for each in self.slices]

    def _load(self, names: Sequence[str], arrays: Any, axes: Sequence[int], kind: str) -> None:
        if len(arrays) < len(names) or (len(arrays) > len(names) and kind != "label"):
            raise ArgumentError(f"Got {len(arrays)} {kind} array(s) for {list(names)}.")
        shares = [self._shares(array, axis) for array, axis in zip(arrays, axes, strict=False)]
        for number, executor in enumerate(self.execs):
            given = {name: parts[number] for name, parts in zip(names, shares, strict=False)}
            held = executor.arg_dict
            _copy_by_name({k: v for k, v in given.items() if k in held}, held, kind)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Run on a DataBatch, or on a list with one for each context."""
        data, labels = (inputs_of(data_batch, part) for part in ("data", "label"))
        self._load(self.data_names, data, self.data_layouts, "data")
        if labels:
            self._load(self.label_names, labels, self.label_layouts, "label")
        self._pads = self._pads_of(data_batch)
        for executor in self.execs:
            executor.forward(self.for_training if is_train is None else is_train)

    def _pads_of(self, batch: Any) -> list[int]:
        if isinstance(batch, list):
            return [getattr(each, "pad", None) or 0 for each in batch]
        end = self.batch_size - (getattr(batch, "pad", None) or 0)
        return [max(share.stop - max(end, share.start), 0) for share in self.slices]

    def backward(self, out_grads: Any = None) -> None:
        if not self.for_training:
            raise NotReadyError("backward needs gradients: bind with for_training=True.")
        given = [out_grads] if isinstance(out_grads, NDArray) else list(out_grads or ())
        if len(given) > len(self.output_names):
            raise ArgumentError(f"Got {len(given)} gradients for {len(self.output_names)} outputs.")
        shares = [self._shares(*pair) for pair in zip(given, self.output_layouts, strict=False)]
        for number, (executor, ctx) in enumerate(zip(self.execs, self.contexts, strict=True)):
            executor.backward([parts[number].as_in_context(ctx) for parts in shares])

    def get_output_shapes(self) -> list[tuple[str, Any]]:
        """The name and the shape, for the whole batch, of each output."""
        found = []
        for name, axis, parts in zip(
            self.output_names, self.output_layouts, self.get_outputs(False), strict=True
        ):
            shape = list(parts[0].shape)
            if 0 <= axis < len(shape):
                shape[axis] = sum(part.shape[axis] for part in parts)
            found.append((name, tuple(shape)))
        return found

    def get_outputs(
        self, merge_multi_context: bool = True, begin: int = 0, end: int | None = None
    ) -> list[Any]:
        """Each output for the whole batch, or else a list of its parts."""
        parts = [list(each) for each in zip(*(x.outputs for x in self.execs), strict=True)]
        if not merge_multi_context:
            return parts[begin:end]
        return _merged(parts[begin:end], self.output_layouts[begin:end])

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        if not self.inputs_need_grad:
            raise NotReadyError("The inputs have no gradients: bind with inputs_need_grad=True.")
        parts = self.input_grad_arrays
        return _merged(parts, self.data_layouts) if merge_multi_context else parts

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Give the metric each context's labels and outputs in turn, without the padding."""
        if pre_sliced:
            labels = [list(parts) for parts in zip(*labels, strict=True)]
        labels = [labels] if isinstance(labels, NDArray) else list(labels or ())
        names, axes = self.label_names, self.label_layouts
        if not names:  # a model that was bound without labels can still be scored
            names, axes = [f"label{i}" for i in range(len(labels))], [0] * len(labels)
        shares = [self._shares(label, axis) for label, axis in zip(labels, axes, strict=False)]
        for number, executor in enumerate(self.execs):
            size = self.slices[number].stop - self.slices[number].start
            kept, outputs = size - self._pads[number], executor.outputs
            own = [parts[number] for parts in shares]
            if not kept:
                continue
            if kept < size:
                pairs = zip(outputs, self.output_layouts, strict=True)
                outputs = [_unpadded(*pair, own, axes, kept, size) for pair in pairs]
                own = [first_samples(*pair, kept, size) for pair in zip(own, axes, strict=False)]
            eval_metric.update_dict(
                dict(zip(names, own, strict=False)),
                dict(zip(self.output_names, outputs, strict=True)),
            )


def _unpadded(
    output: NDArray, axis: int, labels: Sequence[Any], axes: Sequence[int], kept: int, size: int
) -> NDArray:
    """An output for labels that have time first seldom says so itself."""
    is_time_major = axis == 0 and labels and 0 < axes[0] < labels[0].ndim
    found = as_its_label(output, labels[0], axes[0], kept) if is_time_major else None
    return first_samples(output, axis, kept, size) if found is None else found


def inputs_of(batch: Any, part: str) -> list[Any]:
    """A batch's `data` or `label`. Given a batch for each context, each input is a list."""
    if not isinstance(batch, list):
        if part == "data" and (isinstance(batch, NDArray | np.ndarray) or not hasattr(batch, part)):
            raise ArgumentError(
                f"A Module takes a DataBatch, not {type(batch).__name__}: write DataBatch([array])."
            )
        return list(getattr(batch, part, None) or ())
    return [list(parts) for parts in zip(*(inputs_of(each, part) for each in batch), strict=True)]


def check_names(kind: str, names: Sequence[str], known: Mapping[str, Any] | Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise ArgumentError(f"There is no {kind} `{name}`.{suggestion(name, known)}")


def _merged(groups: Sequence[Sequence[NDArray]], axes: Sequence[int] | None) -> list[NDArray]:
    return [
        parts[0]
        if len(parts) == 1 or axis < 0
        else nd.concat(*(each.as_in_context(parts[0].context) for each in parts), dim=axis)
        for parts, axis in zip(groups, axes or [0] * len(groups), strict=True)
    ]
