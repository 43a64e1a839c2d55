"""BucketingModule: graphs that share their weights, such as one for each sequence length."""

import logging
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import ndarray as nd
from .. import symbol as sym
from .._core import ArgumentError
from .._core.formats import together
from ..model._checkpoints import checkpoint_name, load_params
from ..name import NameManager
from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, Params
from .module import Module

__all__ = ["BucketingModule"]


def _of_current(name: str) -> Any:
    return property(lambda self: getattr(self._curr_module, name), doc="Of the current bucket.")


class BucketingModule(BaseModule):
    """Runs each batch on the graph for its `bucket_key`.

    `sym_gen(key)` returns `(symbol, data_names, label_names)`. The graph of `default_bucket_key`
    must have every parameter. See Module for the other arguments.
    """

    def __init__(
        self,
        sym_gen: Callable[[Any], Any],
        default_bucket_key: Any = None,
        logger: Any = logging,
        context: Any = None,
        work_load_list: Any = None,
        fixed_param_names: Any = None,
        state_names: Any = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        if default_bucket_key is None:
            raise ArgumentError("A BucketingModule needs a default_bucket_key.")
        self._sym_gen, self._default_bucket_key = sym_gen, default_bucket_key
        self._settings = [logger, context, work_load_list, fixed_param_names, state_names]
        self._settings += [group2ctxs, compression_params]
        self._default = self._curr_module = self._module_for(default_bucket_key)
        self._buckets = {default_bucket_key: self._default}
        self._curr_bucket_key = default_bucket_key
        self._grad_req: Any = "write"
        self._monitor: Any = None

    def _module_for(self, key: Any) -> Module:
        with NameManager():  # so that layers without a name get the same one in every bucket
            made = self._sym_gen(key)
        if not isinstance(made, tuple | list) or len(made) != 3:
            raise ArgumentError("sym_gen must return (symbol, data_names, label_names).")
        return Module(*made, *self._settings)

    data_names, output_names = _of_current("data_names"), _of_current("output_names")
    data_shapes, label_shapes = _of_current("data_shapes"), _of_current("label_shapes")
    output_shapes, symbol = _of_current("output_shapes"), _of_current("symbol")

    def _output_axes(self) -> Any:
        return self._curr_module._output_axes()

    # ---- Getting ready

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: "BucketingModule | None" = None,
        grad_req: Any = "write",
    ) -> None:
        """Bind the default bucket. The others are bound when their first batch comes."""
        if self._keeps_binding(force_rebind):
            return
        donor = shared_module._default if shared_module else None
        modes = (for_training, inputs_need_grad)
        self._default.bind(data_shapes, label_shapes, *modes, True, donor, grad_req)
        self.for_training, self.inputs_need_grad, self._grad_req = *modes, grad_req
        self._buckets = {self._default_bucket_key: self._default}
        self._curr_bucket_key, self._curr_module = self._default_bucket_key, self._default
        self.binded, self.params_initialized = True, self._default.params_initialized
        self.optimizer_initialized = self._default.optimizer_initialized

    def switch_bucket(self, bucket_key: Any, data_shapes: Any, label_shapes: Any = None) -> None:
        """Make `bucket_key` the current bucket, binding it to these shapes if it is new."""
        self._require("binded")
        if bucket_key not in self._buckets:
            if data_shapes is None:
                raise ArgumentError(f"The first batch of bucket {bucket_key!r} needs provide_data.")
            module, modes = self._module_for(bucket_key), (self.for_training, self.inputs_need_grad)
            module.bind(data_shapes, label_shapes, *modes, False, self._default, self._grad_req)
            if self._monitor is not None:
                module.install_monitor(self._monitor)
            self._buckets[bucket_key] = module
        self._curr_bucket_key, self._curr_module = bucket_key, self._buckets[bucket_key]

    def get_params(self) -> Any:
        return self._default.get_params()

    def _has_gaps(self) -> bool:
        return self._default._has_gaps()

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Params = None,
        aux_params: Params = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        options = (allow_missing, force_init, allow_extra)
        self._default._started_from = self._started_from
        self._default.init_params(initializer, arg_params, aux_params, *options)
        self.params_initialized, self._started_from = True, self._default._started_from

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        self._default.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        for module in self._buckets.values():
            module.borrow_optimizer(self._default)
        self.optimizer_initialized = True

    def install_monitor(self, mon: Any) -> None:
        for module in self._buckets.values():
            module.install_monitor(mon)
        self._monitor = mon

    # ---- Stepping

    def _switch_for(self, batch: Any) -> None:
        key = getattr(batch, "bucket_key", None)
        key = self._default_bucket_key if key is None else key
        shapes = (getattr(batch, part, None) for part in ("provide_data", "provide_label"))
        self.switch_bucket(key, *shapes)

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Bind the batch's bucket, without making it the current one."""
        current = self._curr_bucket_key
        self._switch_for(data_batch)
        self.switch_bucket(current, None)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require("params_initialized")
        self._switch_for(data_batch)
        self._curr_module.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._curr_module.backward(out_grads)

    def update(self) -> None:
        self._curr_module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_input_grads(merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._curr_module.update_metric(eval_metric, labels, pre_sliced)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        self._curr_module.set_states(states, value)

    # ---- Files

    def save_optimizer_states(self, fname: Any) -> None:
        """Save the states of the one optimizer that all buckets share."""
        self._default.save_optimizer_states(fname)

    def load_optimizer_states(self, fname: Any) -> None:
        """Go on from `save_optimizer_states`."""
        self._default.load_optimizer_states(fname)

    def save_checkpoint(
        self,
        prefix: Any,
        epoch: int,
        remove_amp_cast: bool = False,
        *,
        save_optimizer_states: bool = False,
    ) -> None:
        """Write the parameters, the graph of each bucket so far, and the list of those buckets.

        If asked, the optimizer's states go to `prefix-0001.states`, for `load_optimizer_states`.
        """
        if not all(isinstance(key, int | np.integer) for key in self._buckets):
            raise ArgumentError("Only buckets whose keys are integers can be saved.")
        stem = os.fspath(prefix)
        with together():
            if save_optimizer_states:
                self.save_optimizer_states(checkpoint_name(prefix, epoch, "states"))
            self.save_params(checkpoint_name(prefix, epoch))
            for key, module in self._buckets.items():
                module.symbol.save(f"{stem}-{key}-symbol.json", remove_amp_cast=remove_amp_cast)
            nd.save(f"{stem}.buckets", nd.array(list(self._buckets), dtype="int32"))

    @staticmethod
    def load(
        prefix: Any, epoch: int, sym_gen: Any = None, default_bucket_key: Any = None, **kwargs: Any
    ) -> "BucketingModule":
        """What `save_checkpoint` wrote. `sym_gen` is still needed, for the names of the inputs."""
        stem = os.fspath(prefix)
        keys = nd.load(f"{stem}.buckets")[0].asnumpy().tolist()
        symbols = {key: sym.load(f"{stem}-{key}-symbol.json") for key in keys}
        values = load_params(prefix, epoch)
        return BucketingModule.load_dict(symbols, sym_gen, default_bucket_key, *values, **kwargs)

    @staticmethod
    def load_dict(
        sym_dict: Mapping[Any, Any] | None = None,
        sym_gen: Any = None,
        default_bucket_key: Any = None,
        arg_params: Params = None,
        aux_params: Params = None,
        **kwargs: Any,
    ) -> "BucketingModule":
        """A module with these values, whose buckets in `sym_dict` have the graphs given there."""
        if sym_gen is None:
            raise ArgumentError("Loading a BucketingModule needs its sym_gen.")

        def with_saved_graphs(key: Any) -> Any:
            symbol, *names = sym_gen(key)
            return (sym_dict or {}).get(key, symbol), *names

        module = BucketingModule(with_saved_graphs, default_bucket_key, **kwargs)
        module._default._holding(arg_params, aux_params)
        module.params_initialized = True
        return module
