"""The block that runs an imported model."""

import os
from pathlib import Path
from typing import Any

from ... import ndarray as nd
from ... import numpy as np
from ..._core import ArgumentError, ShapeError, UnsupportedError, changed
from ...gluon import HybridBlock, Parameter
from ...numpy._call import apply
from ...symbol import Symbol
from .reading import Input, read
from .running import Runner
from .values import NeedsValuesError, as_tensor, cast, is_float, type_of
from .weights import take_weights


class OnnxBlock(HybridBlock):
    """Computes the model in an ONNX file. Its parameters have the names of the initializers.

    It runs as a graph, unless a shape or a loop depends on values. Then it runs node by node.
    """

    def __init__(self, model_file: str | os.PathLike, ctx: Any = None) -> None:
        super().__init__(prefix="")
        self._name = Path(model_file).stem
        self._model, self._inputs, self._half_outputs = read(model_file)
        self._active = self._is_graph_by_default = True
        for name, (values, is_trained) in take_weights(self._model).items():
            self._reg_params[name] = self.params.get(
                name, shape=values.shape, dtype=values.dtype, differentiable=is_trained
            )
            self._reg_params[name]._load_init(nd.array(values, dtype=values.dtype), ctx)

    def __repr__(self) -> str:
        inputs = ", ".join(each.name for each in self._inputs)
        return f"{type(self).__name__}({inputs} -> {', '.join(self._model.outputs)})"

    def hybridize(self, active: bool = True, *args: Any, **kwargs: Any) -> None:
        self._is_graph_by_default = False
        super().hybridize(active, *args, **kwargs)

    def cast(self, dtype: Any) -> None:
        raise UnsupportedError("An ONNX model fixes the type of each value, so it cannot be cast.")

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        names = [each.name for each in self._inputs]
        if len(args) > len(names) or named.keys() != set(names[len(args) :]):
            given = ", ".join([f"{len(args)} by position", *named])
            raise ArgumentError(f"This model takes ({', '.join(names)}), but got {given}.")
        return super().__call__(*args, *(named[name] for name in names[len(args) :]))

    def forward(self, *args: Any) -> Any:
        if not args:
            return self._computed([], {name: p.data() for name, p in self._reg_params.items()})
        try:
            return super().forward(*args)
        except NeedsValuesError:
            if not self._is_graph_by_default or isinstance(args[0], Symbol):
                raise
        self._active = False
        return super().forward(*args)

    def hybrid_forward(self, F: Any, /, *args: Any, **params: Any) -> Any:
        with changed(np_symbols=isinstance(args[0], Symbol)):
            inputs = [_conformed(x, each) for x, each in zip(args, self._inputs, strict=True)]
            outputs = self._computed(inputs, params)
        if isinstance(outputs, list):
            return [each.as_nd_ndarray() for each in outputs]
        return outputs.as_nd_ndarray()

    def _computed(self, inputs: list[Any], params: dict[str, Any]) -> Any:
        weights = {name: each.as_np_ndarray() for name, each in params.items()}
        results = Runner().run(self._model, inputs, weights)
        outputs = [
            cast(as_tensor(x), self._half_outputs.get(name, type_of(x)))
            for name, result in zip(self._model.outputs, results, strict=True)
            for x in (result if isinstance(result, list) else [result])
        ]
        return outputs[0] if len(outputs) == 1 else outputs

    def _input_names(self, count: int) -> list[str]:
        return [each.name for each in self._inputs]

    def _paths(self) -> dict[Parameter, list[str]]:
        return {each: [name] for name, each in self._reg_params.items()}  # they are not attributes


def _conformed(given: Any, declared: Input) -> Any:
    x, (name, shape, dtype) = np.asarray(given), declared
    if shape is not None:
        pairs = zip(x.shape, shape, strict=False)
        if x.ndim != len(shape) or not all(isinstance(n, str) or size == n for size, n in pairs):
            wanted = ", ".join(map(str, shape))
            raise ShapeError(f"The model's input `{name}` has the shape ({wanted}), not {x.shape}.")
    if type_of(x) == dtype:
        return x
    is_rounded = is_float(x) and dtype.kind not in "iub"
    return x.astype(dtype) if is_rounded else apply("_exact_cast", x, dtype=dtype, who=name)
