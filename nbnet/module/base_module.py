"""BaseModule: the loops that train, score and predict, in terms of a subclass's single steps."""

import copy
import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .. import metric as metrics
from .. import ndarray as nd
from .._core import ArgumentError, MXNetError, NotReadyError
from .._frontend.fingerprint import fingerprint
from .._frontend.warnings import warn
from ..initializer import Uniform
from ..io import DataBatch, DataDesc
from ..model._checkpoints import BatchEndParam, read_params, write_params
from ..ndarray import NDArray
from ._padding import every_sample_once, first_samples, rolls_over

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


def _request(initializer: Any, arg_params: Params, aux_params: Params) -> tuple[str, str]:
    return fingerprint(initializer), fingerprint({**(arg_params or {}), **(aux_params or {})})


def _size_of(batch: Any, data: Any) -> int:
    """How many samples `batch` has, with its padding."""
    [first, *_] = getattr(batch, "provide_data", None) or getattr(data, "provide_data", [None])
    return batch.data[0].shape[max(DataDesc.get_batch_axis(getattr(first, "layout", None)), 0)]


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

    _started_from: tuple[str, ...] = ()  # fingerprints of the initializer and of the given values
    _optimizer_request: tuple[str, Any] = ("", None)  # that of `init_optimizer`, and the thing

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

    def _has_gaps(self) -> bool:
        """Whether it was given values, but not for every parameter."""
        return False

    def _keeps_params(
        self, force_init: bool, initializer: Any, arg_params: Params, aux_params: Params
    ) -> bool:
        """A call that is repeated changes nothing. One whose values would go unused is an error."""
        if force_init or not self.params_initialized or self._has_gaps():
            self._started_from = (
                _request(initializer, arg_params, aux_params) if initializer else ()
            )
            return False
        request = _request(initializer, arg_params, aux_params)
        if given := {**(arg_params or {}), **(aux_params or {})}:
            is_harmless = request[1:] == self._started_from[1:] or self._holds(given)
        else:
            is_harmless = initializer is DEFAULT_INITIALIZER or request[0] in self._started_from
        if not is_harmless:
            raise ArgumentError(
                "The parameters have other values already. Pass force_init=True to replace them, "
                "or leave out these to keep them."
            )
        self._started_from = request if given else self._started_from
        warn("The parameters have values, which were kept. Pass force_init=True to start again.")
        return True

    def _holds(self, values: Mapping[str, Any]) -> bool:
        held = {name: x for group in self.get_params() for name, x in group.items()}
        return all(fingerprint(values[k]) == fingerprint(held[k]) for k in values.keys() & held)

    def _keeps_optimizer(self, force_init: bool, optimizer: Any, settings: Any) -> bool:
        """As `_keeps_params`."""
        self._require("params_initialized")
        is_usual = settings is DEFAULT_OPTIMIZER_PARAMS
        request = [
            optimizer.lower() if isinstance(optimizer, str) else optimizer,
            dict(settings or ()),
        ]
        if force_init or not self.optimizer_initialized:
            self._optimizer_request = fingerprint(request), request
            return False
        then, earlier = self._optimizer_request  # whose objects training may have changed
        is_repeated = earlier is None or fingerprint(request) in (then, fingerprint(earlier))
        if not (is_repeated or (is_usual and request[0] in ("sgd", earlier[0]))):
            raise ArgumentError(
                "This module has an optimizer with other settings already. To change them, call "
                "init_optimizer with the new ones and force_init=True."
            )
        return True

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
        with every_sample_once(data, reset):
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
        """The metric's names and values over `eval_data`, without the samples that pad a batch."""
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
            outputs = self.get_outputs()
            if pad := getattr(batch, "pad", None):
                size = _size_of(batch, eval_data)
                pairs = zip(outputs, self._output_axes(), strict=False)
                outputs = [first_samples(*pair, size - pad, size) for pair in pairs]
            yield [each.copy() for each in outputs], number, batch  # the next batch overwrites them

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
        is_new = initializer is not DEFAULT_INITIALIZER and (self._started_from or self._has_gaps())
        if force_init or arg_params or aux_params or is_new or not self.params_initialized:
            self.init_params(initializer, arg_params, aux_params, allow_missing, force_init)
        self.init_optimizer(kvstore, optimizer, optimizer_params)
        eval_metric = metrics.create(eval_metric)

        for epoch in range(begin_epoch, num_epoch):
            started, nbatch = time.perf_counter(), -1
            eval_metric.reset()
            for nbatch, data_batch in enumerate(train_data):
                if rolls_over(train_data):  # its `pad` counts real samples
                    data_batch = copy.copy(data_batch)
                    data_batch.pad = 0
                self._train_on(data_batch, eval_metric, monitor, sparse_row_id_fn)
                scores = eval_metric.get_global_name_value()  # before a callback resets them
                _call_each(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            if nbatch < 0:
                raise MXNetError("train_data gave no batches. If it has been used, reset() it.")
            for name, value in scores:
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, name, value)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - started)
            arg_params, aux_params = self.get_params()
            started_from = self._started_from
            self.set_params(arg_params, aux_params)  # so that the contexts' running means agree
            self._started_from = started_from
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
