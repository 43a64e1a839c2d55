"""FeedForward: a Module behind an interface like scikit-learn's."""

import logging
from typing import Any

import numpy as np

from .._core import ArgumentError, MXNetError
from ..initializer import Uniform
from ..io import NDArrayIter, ResizeIter
from ..ndarray import NDArray
from ._checkpoints import load_checkpoint, save_checkpoint


class FeedForward:
    """A model that takes arrays or data iterators, and predicts NumPy arrays.

    Args:
        symbol: the graph, or for bucketing a function from a bucket's key to a graph.
        epoch_size: how many batches make an epoch. The default is one pass.
        numpy_batch_size: the batch size when the data is given as arrays.
        arg_params, aux_params: values to start from; `initializer` fills the rest. With
            `allow_extra_params` they may hold names that the graph lacks.
        kwargs: the optimizer's settings, such as `learning_rate`.
    """

    def __init__(
        self,
        symbol: Any,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = None,
        numpy_batch_size: int = 128,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        self.symbol, self.ctx = symbol, ctx
        self.num_epoch, self.epoch_size, self.begin_epoch = num_epoch, epoch_size, begin_epoch
        self.optimizer, self.initializer = optimizer, initializer or Uniform(0.01)
        self.numpy_batch_size, self.kwargs = numpy_batch_size, kwargs
        self.arg_params, self.aux_params = arg_params, aux_params
        self.allow_extra_params = allow_extra_params
        self.sym_gen = None if hasattr(symbol, "list_arguments") else symbol

    def _label_names(self, symbol: Any) -> list[str]:
        return [name for name in symbol.list_arguments() if name.endswith("label")]

    def _iterator(self, x: Any, y: Any, training: bool) -> Any:
        if not isinstance(x, np.ndarray | NDArray):
            return x
        if y is None and training:
            raise ArgumentError("Training on an array needs the labels y.")
        y = np.asarray(y) if isinstance(y, list | tuple) else y
        if y is not None and y.ndim == 2 and y.shape[1] == 1:
            y = y.reshape(-1)
        name = next(iter(self._label_names(self.symbol)), "softmax_label")
        size, ending = min(len(x), self.numpy_batch_size), "roll_over" if training else "pad"
        return NDArrayIter(x, y, size, training, ending, label_name=name)

    def _module(self, data: Any, logger: Any = None, work_load_list: Any = None) -> Any:
        from ..module import BucketingModule, Module  # which build on this package's checkpoints

        def with_names(key: Any) -> tuple[Any, list[str], list[str]]:
            symbol = self.symbol if self.sym_gen is None else self.sym_gen(key)
            labels = [desc[0] for desc in data.provide_label or ()]
            labels = [name for name in labels if name in symbol.list_arguments()]
            return (
                symbol,
                [desc[0] for desc in data.provide_data],
                labels or self._label_names(symbol),
            )

        settings = (logger or logging, self.ctx, work_load_list)
        if self.sym_gen is None:
            module: Any = Module(*with_names(None), *settings)
        else:
            module = BucketingModule(with_names, data.default_bucket_key, *settings)
            self.symbol = module.symbol
        given = {*(self.arg_params or ()), *(self.aux_params or ())}
        if (extra := given - set(self.symbol.list_inputs())) and not self.allow_extra_params:
            raise ArgumentError(f"The graph has no `{min(extra)}`. Pass allow_extra_params=True.")
        return module

    def _trained(self, data: Any, labelled: bool) -> Any:
        if self.arg_params is None:
            raise MXNetError("This model has no values yet: call fit, or make it with load.")
        module = self._module(data)
        module.bind(data.provide_data, data.provide_label if labelled else None, for_training=False)
        module.set_params(self.arg_params, self.aux_params or {})
        return module

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        monitor: Any = None,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Train on an iterator, or on arrays. `eval_data` is an iterator or a pair of arrays."""
        data = self._iterator(X, y, training=True)
        if self.epoch_size is not None:
            data = ResizeIter(data, self.epoch_size, reset_internal=False)
        if isinstance(eval_data, tuple | list):
            eval_data = self._iterator(np.asarray(eval_data[0]), np.asarray(eval_data[1]), False)
        module = self._module(data, logger, work_load_list)
        data.reset()
        module.fit(
            *(data, eval_data, eval_metric, epoch_end_callback, batch_end_callback, kvstore),
            *(self.optimizer, self.kwargs, eval_end_callback, eval_batch_end_callback),
            *(self.initializer, self.arg_params, self.aux_params),
            allow_missing=True,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )
        self.arg_params, self.aux_params = module.get_params()

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """The outputs, as NumPy arrays; with `return_data`, also the data and the labels."""
        data = self._iterator(X, None, training=False)
        columns: tuple[list[Any], ...] = ([], [], [])
        for outputs, _, batch in self._trained(data, False).iter_predict(data, num_batch, reset):
            columns[0].append([each.asnumpy() for each in outputs])
            for column, arrays in zip(columns[1:], (batch.data, batch.label), strict=True):
                if return_data:
                    column.append([x.asnumpy()[: len(x) - (batch.pad or 0)] for x in arrays or ()])
        joined = ([np.concatenate(x) for x in zip(*each, strict=True)] for each in columns)
        results = tuple(arrays[0] if len(arrays) == 1 else arrays for arrays in joined)
        return results if return_data else results[0]

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value over an iterator that has labels."""
        if not getattr(X, "provide_label", None):
            raise ArgumentError("score needs labels: pass an iterator such as NDArrayIter(X, y).")
        module = self._trained(X, True)
        scores = module.score(X, eval_metric, num_batch, batch_end_callback, reset=reset)
        return scores[0][1] if len(scores) == 1 else [value for _, value in scores]

    def save(self, prefix: Any, epoch: int | None = None, remove_amp_cast: bool = True) -> None:
        """Write a checkpoint, by default numbered `num_epoch`."""
        if (epoch := self.num_epoch if epoch is None else epoch) is None:
            raise ArgumentError("Say which epoch to save this as.")
        if self.arg_params is None:
            raise MXNetError("This model has no values to save: call fit first.")
        save_checkpoint(
            prefix, epoch, self.symbol, self.arg_params, self.aux_params, remove_amp_cast
        )

    @staticmethod
    def load(prefix: Any, epoch: int, ctx: Any = None, **kwargs: Any) -> "FeedForward":
        """The model of a checkpoint, which goes on from that epoch if it is trained."""
        symbol, arguments, states = load_checkpoint(prefix, epoch)
        return FeedForward(
            symbol, ctx, arg_params=arguments, aux_params=states, begin_epoch=epoch, **kwargs
        )

    @staticmethod
    def create(
        symbol: Any,
        X: Any,
        y: Any = None,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        **kwargs: Any,
    ) -> "FeedForward":
        """A new model, trained."""
        model = FeedForward(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        model.fit(
            *(X, y, eval_data, eval_metric, epoch_end_callback, batch_end_callback, kvstore),
            *(logger, work_load_list, None, eval_end_callback, eval_batch_end_callback),
        )
        return model
