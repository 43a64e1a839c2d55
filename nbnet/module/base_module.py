"""BaseModule: the loops that train, score and predict, in terms of a subclass's single steps."""

import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .. import metric as metrics
from .. import ndarray as nd
from .._core.ir.errors import ArgumentError, MXNetError, NotReadyError
from .._warnings import warn
from ..initializer import Uniform
from ..io import DataBatch
from ..model._checkpoints import BatchEndParam, read_params, write_params
from ..ndarray import NDArray

__all__ = ["BaseModule"]

Params = Mapping[str, NDArray] | None

DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)
_STAGES = {
    "binded": "bind",
    "params_initialized": "init_params or set_params",
    "optimizer_initialized": "init_optimizer",
}


def _call_each(callbacks: Any, *args: Any) -> None:
    for callback in callbacks if isinstance(callbacks, list | tuple) else [callbacks]:
        if callback is not None:
            callback(*args)


def _without_padding(array: NDArray, axis: int, pad: int) -> NDArray:
    """A copy, since the next batch overwrites `array`."""
    if not pad:
        return array.copy()
    kept = slice(array.shape[axis] - pad)
    return array[(*[slice(None)] * axis, kept) if axis else kept].copy()


def _abstract(doc: str) -> Any:
    def missing(self: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define this method: {doc}")

    missing.__doc__ = doc
    return missing


class BaseModule:
    """A computation that is made ready in stages: `bind`, `init_params`, `init_optimizer`.

    A step is then `forward`, `backward` and `update`. `fit` does all of that. Wherever it is taken,
    `sparse_row_id_fn` is passed on to `prepare`.
    """

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.params_initialized = self.optimizer_initialized = False
        self.for_training = self.inputs_need_grad = False
        self._symbol: Any = None

    def _require(self, stage: str) -> None:
        """Raise unless `stage` and all before it are done."""
        for flag, method in _STAGES.items():
            if not getattr(self, flag):
                raise NotReadyError(
                    f"This {type(self).__name__} is not ready: call {method} first."
                )
            if flag == stage:
                return

    def _keeps_binding(self, force_rebind: bool) -> bool:
        if self.binded and not force_rebind:
            self.logger.warning("Already bound. To bind again, pass force_rebind=True.")
        return self.binded and not force_rebind

    def _keeps_params(self, force_init: bool) -> bool:
        if self.params_initialized and not force_init:
            warn(
                "The parameters have values, which were kept. Pass force_init=True to start again."
            )
        return self.params_initialized and not force_init

    def _keeps_optimizer(self, force_init: bool) -> bool:
        self._require("params_initialized")
        if self.optimizer_initialized and not force_init:
            self.logger.warning("The optimizer was kept. For a new one, pass force_init=True.")
        return self.optimizer_initialized and not force_init

    # ---- What a subclass writes

    data_names: Any = property(_abstract("The names of the data inputs."))
    output_names: Any = property(_abstract("The names of the outputs."))
    data_shapes: Any = property(_abstract("The name and shape of each data input."))
    label_shapes: Any = property(_abstract("The name and shape of each label, or None."))
    output_shapes: Any = property(_abstract("The name and shape of each output."))

    bind = _abstract("Make the arrays for inputs of the given shapes.")
    init_params = _abstract("Give the parameters and auxiliary states values.")
    get_params = _abstract("The parameters and the auxiliary states, as two dicts by name.")
    init_optimizer = _abstract("Choose how `update` changes the parameters.")
    forward = _abstract("Compute the outputs for a DataBatch.")
    backward = _abstract("Compute the gradients of the last `forward`.")
    update = _abstract("Change the parameters by the gradients of the last `backward`.")
    get_outputs = _abstract("The outputs of the last `forward`.")
    get_input_grads = _abstract("The gradients of the data inputs.")
    update_metric = _abstract("Give a metric these labels, and the outputs of the last `forward`.")
    install_monitor = _abstract("Let a Monitor see the arrays inside.")

    @property
    def symbol(self) -> Any:
        return self._symbol

    def prepare(self, data_batch: Any, sparse_row_id_fn: Callable[..., Any] | None = None) -> None:
        """Get ready for a batch. Every row of a sparse parameter is here already."""

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs that are neither data nor parameters, and that `set_states` sets."""
        self._require("params_initialized")
        return []

    def set_states(self, states: Any = None, value: Any = None) -> None:
        """Set the state inputs to the arrays `states`, or fill them with `value`."""
        self._require("params_initialized")
        if states or value:
            raise ArgumentError(f"A {type(self).__name__} has no states.")

    # ---- Parameters

    def set_params(
        self,
        arg_params: Params,
        aux_params: Params,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Take these values. With `allow_missing`, the others stay as they are."""
        self.init_params(None, arg_params, aux_params, allow_missing, force_init, allow_extra)

    def save_params(self, fname: Any) -> None:
        """Save the parameters and auxiliary states, as a checkpoint has them."""
        write_params(fname, *self.get_params())

    def load_params(self, fname: Any) -> None:
        self.set_params(*read_params(fname))

    # ---- Loops

    def forward_backward(self, data_batch: Any) -> None:
        self.forward(data_batch, is_train=True)
        self.backward()

    def _batches(self, data: Any, count: int | None, reset: bool, rows: Any) -> Iterator[Any]:
        """Each batch with its number, after it has gone through the model in prediction mode."""
        self._require("params_initialized")
        if reset:
            data.reset()
        for number, batch in enumerate(itertools.islice(data, count)):
            self.prepare(batch, sparse_row_id_fn=rows)
            self.forward(batch, is_train=False)
            yield number, batch

    def _measure(self, metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(metric, [each.label for each in batch], pre_sliced=True)
        else:
            self.update_metric(metric, batch.label)

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, Any]]:
        """The metric's names and values over `eval_data`. Samples that pad a batch count too."""
        eval_metric, nbatch = metrics.create(eval_metric), -1
        eval_metric.reset()
        for nbatch, eval_batch in self._batches(eval_data, num_batch, reset, sparse_row_id_fn):
            self._measure(eval_metric, eval_batch)
            _call_each(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
        _call_each(score_end_callback, BatchEndParam(epoch, nbatch + 1, eval_metric, locals()))
        return eval_metric.get_name_value()

    def iter_predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        reset: bool = True,
        sparse_row_id_fn: Any = None,
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """For each batch: its outputs without the padding, its number, and the batch."""
        for number, batch in self._batches(eval_data, num_batch, reset, sparse_row_id_fn):
            pad = getattr(batch, "pad", None) or 0
            pairs = zip(self.get_outputs(), self._output_axes(), strict=False)
            yield [_without_padding(each, axis, pad) for each, axis in pairs], number, batch

    def _output_axes(self) -> Iterable[int]:
        """The batch axis of each output."""
        return itertools.repeat(0)

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """The outputs for an iterator or a single array: one array, or a list if there are several.

        Without `merge_batches` it is a list with the list of outputs for each batch.
        """
        if isinstance(eval_data, NDArray | np.ndarray):
            eval_data, reset = [DataBatch([nd.array(eval_data)])], False
        passes = self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)
        batches = [outputs for outputs, _, _ in passes]
        if not (merge_batches and batches):
            return batches
        if len(set(map(len, batches))) > 1:
            raise MXNetError(
                "The batches have different numbers of outputs: pass merge_batches=False."
            )
        pairs = zip(zip(*batches, strict=True), self._output_axes(), strict=False)
        merged = [nd.concat(*parts, dim=axis) for parts, axis in pairs]
        return merged if always_output_list or len(merged) > 1 else merged[0]

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Params = None,
        aux_params: Params = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Train from epoch `begin_epoch` up to `num_epoch`, doing first whichever stages are due.

        Progress goes to the logger at level INFO. Each callback may be a list. The one for an
        epoch's end gets `(epoch, symbol, arg_params, aux_params)`, and the others a BatchEndParam.
        `eval_data` is scored after each epoch, with `validation_metric` or else `eval_metric`.
        """
        if num_epoch is None:
            raise ArgumentError("fit needs num_epoch.")
        if not hasattr(train_data, "provide_data"):
            raise ArgumentError(
                f"fit needs an iterator such as io.NDArrayIter, not {type(train_data).__name__}."
            )
        if force_rebind or not (self.binded and self.for_training):
            self.bind(train_data.provide_data, train_data.provide_label, force_rebind=True)
        if monitor is not None:
            self.install_monitor(monitor)
        if force_init or arg_params or aux_params or not self.params_initialized:
            self.init_params(initializer, arg_params, aux_params, allow_missing, force_init)
        self.init_optimizer(kvstore, optimizer, optimizer_params)
        eval_metric = metrics.create(eval_metric)

        for epoch in range(begin_epoch, num_epoch):
            started, nbatch = time.perf_counter(), -1
            eval_metric.reset()
            for nbatch, data_batch in enumerate(train_data):
                self._train_on(data_batch, eval_metric, monitor, sparse_row_id_fn)
                scores = eval_metric.get_global_name_value()  # before a callback resets them
                _call_each(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            if nbatch < 0:
                raise MXNetError("train_data gave no batches. If it has been used, reset() it.")
            for name, value in scores:
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, name, value)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - started)
            arg_params, aux_params = self.get_params()
            self.set_params(arg_params, aux_params)  # so that the contexts' running means agree
            _call_each(epoch_end_callback, epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:
                metric = eval_metric if validation_metric is None else validation_metric
                callbacks = (eval_batch_end_callback, eval_end_callback)
                for name, value in self.score(eval_data, metric, None, *callbacks, epoch=epoch):
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, name, value)
            train_data.reset()

    def _train_on(self, batch: Any, metric: Any, monitor: Any, rows: Any) -> None:
        self.prepare(batch, sparse_row_id_fn=rows)
        if monitor is not None:
            monitor.tic()
        self.forward_backward(batch)
        self.update()
        self._measure(metric, batch)
        if monitor is not None:
            monitor.toc_print()
