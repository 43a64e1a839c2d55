"""SequentialModule: a chain of modules."""

import copy
import logging
from typing import Any, Self

from .._core import ArgumentError, UnsupportedError
from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, Params
from .executor_group import check_names

__all__ = ["SequentialModule"]


class SequentialModule(BaseModule):
    """Each module's outputs are the data of the next, and gradients flow back through them all."""

    META_TAKE_LABELS, META_AUTO_WIRING = "take_labels", "auto_wiring"

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._modules: list[Any] = []
        self._metas: list[dict[str, bool]] = []
        self._label_shapes: Any = None

    def add(self, module: Any, **kwargs: bool) -> Self:
        """Append `module`. The chain must then be bound again.

        With `take_labels=True` it gets the labels, and metrics get its outputs. With
        `auto_wiring=True` its inputs are matched to the outputs before by position, not by name.
        """
        check_names("option", list(kwargs), [self.META_TAKE_LABELS, self.META_AUTO_WIRING])
        self._modules.append(module)
        self._metas.append(kwargs)
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    @property
    def data_names(self) -> Any:
        return self._modules[0].data_names if self._modules else []

    @property
    def output_names(self) -> Any:
        return self._modules[-1].output_names if self._modules else []

    @property
    def data_shapes(self) -> Any:
        self._require("binded")
        return self._modules[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        self._require("binded")
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        self._require("binded")
        return self._modules[-1].output_shapes

    def _output_axes(self) -> Any:
        return self._modules[-1]._output_axes()

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        if self._keeps_binding(force_rebind):
            return
        if shared_module is not None:
            raise UnsupportedError("A SequentialModule cannot share another module's parameters.")
        if not self._modules:
            raise ArgumentError("This SequentialModule is empty: add modules first.")
        for position, (module, meta) in enumerate(zip(self._modules, self._metas, strict=True)):
            if meta.get(self.META_AUTO_WIRING):
                if len(names := module.data_names) != len(data_shapes):
                    raise ArgumentError(
                        f"Module {position} takes {names}, but gets {len(data_shapes)} arrays."
                    )
                data_shapes = [(n, desc[1]) for n, desc in zip(names, data_shapes, strict=True)]
            labels = label_shapes if meta.get(self.META_TAKE_LABELS) else None
            passes_back = inputs_need_grad or (for_training and position > 0)
            module.bind(data_shapes, labels, for_training, passes_back, True, None, grad_req)
            data_shapes = module.output_shapes
        self._label_shapes = label_shapes if self._labelled() else None
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    def _labelled(self) -> list[Any]:
        pairs = zip(self._modules, self._metas, strict=True)
        return [module for module, meta in pairs if meta.get(self.META_TAKE_LABELS)]

    def get_params(self) -> tuple[dict[str, Any], dict[str, Any]]:
        self._require("params_initialized")
        return self._gathered()

    def _gathered(self) -> tuple[dict[str, Any], dict[str, Any]]:
        found: tuple[dict[str, Any], dict[str, Any]] = ({}, {})
        for module in self._modules:
            for whole, part in zip(found, module.get_params(), strict=True):
                if twice := whole.keys() & part.keys():
                    raise ArgumentError(f"Two modules have a parameter named `{min(twice)}`.")
                whole.update(part)
        return found

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Params = None,
        aux_params: Params = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self._keeps_params(force_init, initializer, arg_params, aux_params):
            return
        self._require("binded")
        for module in self._modules:  # what is extra to one belongs to another
            module.init_params(initializer, arg_params, aux_params, allow_missing, force_init, True)
        arguments, states = self._gathered()
        if allow_missing and initializer is None and not allow_extra:
            check_names("parameter", [*(arg_params or ()), *(aux_params or ())], arguments | states)
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        if not self._keeps_optimizer(force_init, optimizer, optimizer_params):
            for module in self._modules:
                module.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
            self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require("params_initialized")
        batch = copy.copy(data_batch)
        for module in self._modules:
            module.forward(batch, is_train)
            batch.data = module.get_outputs()
            shapes = (each.shape for each in batch.data)
            batch.provide_data = list(zip(module.output_names, shapes, strict=True))

    def backward(self, out_grads: Any = None) -> None:
        self._require("params_initialized")
        for module in reversed(self._modules[1:]):
            module.backward(out_grads)
            out_grads = module.get_input_grads()
        self._modules[0].backward(out_grads)

    def update(self) -> None:
        self._require("optimizer_initialized")
        for module in self._modules:
            module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        self._require("params_initialized")
        return self._modules[-1].get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        self._require("params_initialized")
        return self._modules[0].get_input_grads(merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._require("params_initialized")
        for module in self._labelled():
            module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        self._require("binded")
        for module in self._modules:
            module.install_monitor(mon)
