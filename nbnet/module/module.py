"""Module: one Symbol, run on one or more contexts."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from typing import Any, Self

from .. import initializer as initializers
from .. import kvstore as stores
from .. import ndarray as nd
from .. import optimizer as optimizers
from .._core import ArgumentError, ShapeError, UnsupportedError, changed
from .._core.formats import together
from .._core.graphs import ancestors
from .._frontend.warnings import warn
from ..context import cpu
from ..io import DataDesc
from ..model._checkpoints import checkpoint_name, load_checkpoint, save_checkpoint
from ..ndarray import NDArray
from ..symbol import Symbol
from ._stepper import Stepper
from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, Params
from .executor_group import DataParallelExecutorGroup, check_names, described, inputs_of

__all__ = ["Module"]

Names = Sequence[str] | None


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


class Module(BaseModule):
    """Trains and runs `symbol`. Each argument that is not named as an input is a parameter.

    Args:
        context: one context or a list, which divide each batch in proportion to `work_load_list`.
        fixed_param_names: parameters that are not trained.
        state_names: inputs that are set with `set_states` rather than by batches.
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Names = ("data",),
        label_names: Names = ("softmax_label",),
        logger: Any = logging,
        context: Any = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Names = None,
        state_names: Names = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        if group2ctxs:
            raise UnsupportedError("group2ctxs is not supported: one executor runs on one context.")
        if compression_params:
            raise UnsupportedError("Gradient compression is not supported.")
        if not isinstance(symbol, Symbol):
            raise ArgumentError(f"A Module needs a Symbol, not {type(symbol).__name__}.")
        self._symbol = symbol
        self._context = list(context) if isinstance(context, list | tuple) else [context or cpu()]
        self._work_load_list = list(work_load_list or [1] * len(self._context))
        if not self._context or len(self._work_load_list) != len(self._context):
            raise ArgumentError("A Module needs a context, and work_load_list a number for each.")
        self._data_names, self._label_names = _listed(data_names), _listed(label_names)
        self._state_names, self._fixed_param_names = map(_listed, (state_names, fixed_param_names))
        arguments = symbol.list_arguments()
        named = self._data_names + self._state_names + self._fixed_param_names
        check_names("argument", named, arguments)
        if absent := [name for name in self._label_names if name not in arguments]:
            warn(
                f"The symbol has no label `{absent[0]}`. Set label_names, to None if it needs none."
            )
        inputs = {*self._data_names, *self._label_names, *self._state_names}
        self._param_names = [name for name in arguments if name not in inputs]
        self._aux_names, self._output_names = symbol.list_auxiliary_states(), symbol.list_outputs()
        self._exec_group: Any = None
        self._bound_labels: list[DataDesc] = []  # remembered while batches come without labels
        self._arg_params: Any = None  # the copies on the CPU that `get_params` gives
        self._aux_params: Any = None
        self._unset: set[str] = set()  # what a checkpoint or `set_params` gave no value
        self._stepper: Any = None
        self._preload_opt_states: Any = None

    @staticmethod
    def load(
        prefix: Any, epoch: int, load_optimizer_states: bool = False, **kwargs: Any
    ) -> "Module":
        """The module of a checkpoint. `bind` and `init_optimizer` put its values in place."""
        symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)._holding(arg_params, aux_params)
        if load_optimizer_states:
            module._preload_opt_states = checkpoint_name(prefix, epoch, "states")
        return module

    def _holding(self, arg_params: Params, aux_params: Params) -> Self:
        self._arg_params, self._aux_params = dict(arg_params or {}), dict(aux_params or {})
        self.params_initialized = True
        return self

    def save_checkpoint(
        self,
        prefix: Any,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
    ) -> None:
        """Write `prefix-symbol.json`, `prefix-0001.params` and, if asked, `prefix-0001.states`."""
        with together():
            if save_optimizer_states:
                self.save_optimizer_states(checkpoint_name(prefix, epoch, "states"))
            save_checkpoint(prefix, epoch, self._symbol, *self.get_params(), remove_amp_cast)

    # ---- Names and shapes

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def label_names(self) -> list[str]:
        return self._label_names

    @property
    def output_names(self) -> list[str]:
        return self._output_names

    @property
    def data_shapes(self) -> list[DataDesc]:
        return self._group("binded").data_shapes

    @property
    def label_shapes(self) -> list[DataDesc] | None:
        return self._group("binded").label_shapes

    @property
    def output_shapes(self) -> list[tuple[str, Any]]:
        return self._group("binded").get_output_shapes()

    def _output_axes(self) -> Iterable[int]:
        known = (max(axis, 0) for axis in self._group("binded").output_layouts)
        return itertools.chain(known, super()._output_axes())  # a subclass may give more outputs

    def _group(self, stage: str = "params_initialized") -> DataParallelExecutorGroup:
        self._require(stage)
        return self._exec_group

    # ---- Binding

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: "Module | None" = None,
        grad_req: Any = "write",
    ) -> None:
        """Make the arrays, given lists of `(name, shape)` such as an iterator's `provide_data`.

        With `shared_module`, which must be ready, its parameters and its optimizer are ours too.
        """
        if self._keeps_binding(force_rebind):
            return
        if inputs_need_grad and not for_training:
            raise ArgumentError("inputs_need_grad needs for_training=True.")
        if shared_module is not None:
            shared_module._require("params_initialized")
            theirs = shared_module._param_names + shared_module._aux_names
            check_names("shared parameter", self._param_names + self._aux_names, theirs)
        data, labels = self._checked(data_shapes, label_shapes)
        values = self.get_params() if self.params_initialized and shared_module is None else None
        group = DataParallelExecutorGroup(
            self._symbol,
            self._context,
            self._work_load_list,
            data,
            labels,
            self._param_names,
            for_training,
            inputs_need_grad,
            shared_module._exec_group if shared_module else None,
            self.logger,
            self._fixed_param_names,
            grad_req,
            self._state_names,
        )
        if values is not None:
            group.set_params(*values, allow_extra=True)
            absent = {*self._param_names, *self._aux_names} - {*values[0], *values[1]}
            self._unset |= absent - _labels_of(self._symbol)
        self._exec_group, self._bound_labels, self.binded = group, labels, True
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self._arg_params = _host_copies(self._param_names, group.param_arrays)
        self._aux_params = _host_copies(self._aux_names, group.aux_arrays)
        if shared_module is not None:
            self.params_initialized, self._unset = True, shared_module._unset
            if shared_module.optimizer_initialized:
                self.borrow_optimizer(shared_module)

    def _checked(self, data_shapes: Any, label_shapes: Any) -> tuple[Any, Any]:
        data, labels = described(data_shapes), described(label_shapes)
        if sorted(names := [desc.name for desc in data]) != sorted(self._data_names):
            raise ArgumentError(f"The data is named {names}, but data_names is {self._data_names}.")
        names = [desc.name for desc in labels]
        arguments = self._symbol.list_arguments()
        if (
            unfed := [n for n in self._label_names if n in arguments and n not in names]
        ) and labels:
            raise ArgumentError(
                f"The labels are named {names}, so `{unfed[0]}` would never get any. Give the "
                f"iterator label_name='{unfed[0]}'."
            )
        if taken := [name for name in names if name in self._param_names]:
            raise ArgumentError(f"`{taken[0]}` is given as a label, but is not in label_names.")
        return data, labels

    def reshape(self, data_shapes: Any, label_shapes: Any = None) -> None:
        """Take inputs of other shapes. `forward` does this by itself when a batch needs it."""
        data, labels = self._checked(data_shapes, label_shapes)
        self._group("binded").reshape(data, labels)
        self._bound_labels = labels or self._bound_labels

    # ---- Parameters

    def get_params(self) -> tuple[dict[str, NDArray], dict[str, NDArray]]:
        """The parameters and the auxiliary states, by name. A later call overwrites them."""
        if not self.params_initialized:
            self._require("params_initialized")
        if self.binded:
            self._exec_group.get_params(self._arg_params, self._aux_params)
        return self._arg_params, self._aux_params

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Params = None,
        aux_params: Params = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Give the parameters the values in the two dicts, or else those of `initializer`.

        A dict that is given must be complete, unless `allow_missing` is set. If no initializer
        then fills the gaps, a name that fits nothing may be a slip, and needs `allow_extra`.
        """
        if self._keeps_params(force_init, initializer, arg_params, aux_params):
            return
        group = self._group("binded")
        if isinstance(initializer, str):
            initializer = initializers.create(initializer)
        is_first, only_gaps = not self.params_initialized, self._has_gaps() and not force_init
        given, attributes = (arg_params, aux_params), self._symbol.attr_dict()
        chosen: tuple[dict[str, Any], dict[str, Any]] = ({}, {})
        for held, values, new in zip(
            (self._arg_params, self._aux_params), given, chosen, strict=True
        ):
            if allow_missing and initializer is None and not allow_extra:
                check_names(
                    "parameter", list(values or ()), {**held, **dict.fromkeys(group.arg_names)}
                )
            for name in sorted(held):
                if values is not None and name in values:
                    new[name] = _fitting(name, values[name], held[name])
                elif only_gaps and name not in self._unset:
                    continue
                elif not allow_missing and (values is not None or initializer is None):
                    raise ArgumentError(
                        f"There is no value for `{name}`. Pass allow_missing=True if that is meant."
                    )
                elif initializer is not None:
                    with changed(recording=False, observer=None):
                        new[name] = nd.zeros(held[name].shape, cpu(), held[name].dtype)
                        initializer(initializers.InitDesc(name, attributes.get(name)), new[name])
        with changed(observer=None):
            group.set_params(*chosen)
        if is_first:  # with allow_missing, zeros may be meant for all but these
            names = self._param_names + self._aux_names
            self._unset |= {name for name in names if name.endswith(("weight", "gamma", "_var"))}
        self._unset -= {*chosen[0], *chosen[1]}
        self.params_initialized = True

    def _has_gaps(self) -> bool:
        return bool(self._unset)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return self._group().get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        self._group().set_states(states, value)

    # ---- The optimizer

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Choose an Optimizer, or the name of one.

        Gradients are averaged over the batch, unless it was given a `rescale_grad` of its own.
        `kvstore` sums the gradients of the contexts. With None, each trains by itself.
        """
        if self._keeps_optimizer(force_init, optimizer, optimizer_params):
            return
        group = self._exec_group
        store = stores.create(kvstore) if isinstance(kvstore, str) else kvstore
        scale = 1 / (group.batch_size * (store.num_workers if store else 1))
        names = dict(enumerate(self._param_names))
        if not isinstance(optimizer, optimizers.Optimizer):
            settings = {"rescale_grad": scale, **dict(optimizer_params or ())}
            optimizer = optimizers.create(
                optimizer, sym=self._symbol, param_idx2name=names, **settings
            )
        elif optimizer_params and optimizer_params is not DEFAULT_OPTIMIZER_PARAMS:
            _check_settings(optimizer, dict(optimizer_params))
        is_named = optimizer.idx2name and optimizer._trainee is None  # and not by another model
        stepper = Stepper(optimizer, self._param_names, store, scale)
        stepper.updaters[0]._attending()._annotate_from(self._symbol)
        optimizer.idx2name = optimizer.idx2name if is_named else names
        stepper.share(dict(zip(self._param_names, group.param_arrays, strict=True)))
        if self._preload_opt_states is not None:
            stepper.load(self._preload_opt_states, self._shapes(), len(self._context))
        self._stepper, self._preload_opt_states, self.optimizer_initialized = stepper, None, True

    def borrow_optimizer(self, shared_module: "Module") -> None:
        """Use the optimizer of another module, and its states."""
        shared_module._require("optimizer_initialized")
        self._stepper, self.optimizer_initialized = shared_module._stepper, True

    @property
    def _updater(self) -> Any:
        return self._stepper and self._stepper.updaters[0]

    @property
    def _optimizer(self) -> Any:
        return self._stepper and self._updater._attending()

    @property
    def _kvstore(self) -> Any:
        return self._stepper and self._stepper.store

    def _shapes(self) -> dict[str, Any]:
        return {name: array.shape for name, array in self._arg_params.items()}

    def save_optimizer_states(self, fname: Any) -> None:
        """Save the optimizer's states, such as momenta, and how many updates it has made."""
        self._require("optimizer_initialized")
        self._stepper.save(fname)

    def load_optimizer_states(self, fname: Any) -> None:
        """Go on from `save_optimizer_states`, here or in MXNet. Settings stay as they are."""
        self._require("optimizer_initialized")
        self._stepper.load(fname, self._shapes(), len(self._context))

    # ---- Stepping

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Compute the outputs. By default it is in training mode if it was bound for training."""
        group = self._group()
        if self._unset:
            raise ArgumentError(
                f"`{min(self._unset)}` has no value, since the saved or given parameters lack it. "
                "For a new layer, call init_params with an initializer."
            )
        data = _resized(group.data_shapes, inputs_of(data_batch, "data"))
        labels = _resized(self._bound_labels, inputs_of(data_batch, "label"))
        if len(data) == len(group.data_shapes) and (
            data != group.data_shapes or (labels and labels != group.label_shapes)
        ):
            group.reshape(data, labels)
        group.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        """Compute the gradients. `out_grads` weights the outputs, unless they are loss layers."""
        self._group().backward(out_grads)

    def update(self) -> None:
        group = self._group("optimizer_initialized")
        gradients = zip(group.param_names, group.grad_arrays, strict=True)
        self._stepper.step(
            dict(zip(group.param_names, group.param_arrays, strict=True)),
            {name: shares for name, shares in gradients if shares[0] is not None},
        )

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The outputs, which the next `forward` overwrites; or each one's parts, by context."""
        return self._group().get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return self._group().get_input_grads(merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """With `pre_sliced`, `labels` has a list of labels for each context."""
        self._group().update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        self._group("binded").install_monitor(mon)


def _labels_of(symbol: Symbol) -> set[str]:
    """The labels of its loss layers, which count as parameters if `label_names` is None."""
    return {
        value.node.name
        for node in ancestors(symbol._outputs)
        for role, value in zip(node.op.input_names() if node.op else (), node.inputs, strict=False)
        if role == "label"
    } | {name for name in symbol.list_arguments() if name.endswith("label")}


def _check_settings(optimizer: Any, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if getattr(optimizer, {"learning_rate": "lr"}.get(name, name), None) != value:
            raise ArgumentError(
                f"optimizer_params go with an optimizer's name. Give {name} to the object itself."
            )


def _host_copies(names: Sequence[str], arrays: Sequence[Sequence[NDArray]]) -> dict[str, NDArray]:
    with changed(recording=False, observer=None):
        return {name: copies[0].copyto(cpu()) for name, copies in zip(names, arrays, strict=True)}


def _fitting(name: str, value: Any, held: NDArray) -> Any:
    if getattr(value, "shape", None) != held.shape:
        found = getattr(value, "shape", type(value).__name__)
        raise ShapeError(f"`{name}` has shape {held.shape}, but its given value is {found}.")
    return value


def _resized(descs: Sequence[DataDesc], arrays: Sequence[Any]) -> list[DataDesc]:
    """`descs` with the shapes of `arrays`, of which a list is one that has been divided."""
    found = []
    for desc, array in zip(descs, arrays, strict=False):
        parts = array if isinstance(array, list) else [array]
        if not all(hasattr(part, "shape") for part in parts):
            raise ArgumentError(f"`{desc.name}` must be an array, not {type(array).__name__}.")
        shape, axis = list(parts[0].shape), DataDesc.get_batch_axis(desc.layout)
        if len(parts) > 1 and axis >= 0:
            shape[axis] = sum(part.shape[axis] for part in parts)
        is_same = tuple(shape) == tuple(desc.shape)
        found.append(
            desc if is_same else DataDesc(desc.name, tuple(shape), desc.dtype, desc.layout)
        )
    return found
