"""Weights in int8, for prediction: a quarter of the memory, and quicker where that is the limit."""

from operator import is_not
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import ArgumentError, as_dtype
from ..gluon import Block, HybridBlock, Parameter, nn
from ..gluon.nn._layer import call

__all__ = ["Int8Dense", "Int8Embedding", "quantize_weights"]

_ROWS_AT_A_TIME = 1024


def quantize_weights(net: Block, group_size: int = 128) -> Block:
    """Store the weights of the Dense and Embedding layers inside `net` as int8, and return it.

    Each `group_size` neighbours in a row share one scale, or fewer if that divides the row. Layers
    that shared a weight still do. Those weights can no longer be trained.
    """
    if not isinstance(group_size, int) or group_size < 1:
        raise ArgumentError(f"group_size must be a positive integer, not {group_size!r}.")
    blocks: list[Block] = []
    net.apply(blocks.append)
    layers: list[Any] = [x for x in dict.fromkeys(blocks) if type(x) in _CONVERTED and x is not net]
    if not layers:
        raise ArgumentError(
            f"There is no nn.Dense or nn.Embedding inside this {type(net).__name__}, so nothing "
            "can be quantized."
        )
    # All that can fail comes before any change.
    weights = dict.fromkeys(layer.weight for layer in layers)
    stored = {weight: _quantized(weight, group_size) for weight in weights}
    made = {x: _CONVERTED[type(x)](x, *stored[x.weight]) for x in layers}
    for owner in dict.fromkeys(blocks):
        _replace_layers(owner, made)
    return net


def _replace_layers(owner: Block, made: dict[Block, Block]) -> None:
    """Wherever `owner` keeps them: as children, and in plain lists, tuples and dicts."""
    seen = set[int]()

    def replaced(value: Any) -> Any:
        if isinstance(value, Block):
            return made.get(value, value)
        if isinstance(value, tuple):
            items = list(map(replaced, value))
            if any(map(is_not, items, value)):
                return getattr(value, "_make", type(value))(items)  # a named tuple has `_make`
        elif isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
                if (new := replaced(item)) is not item:
                    value[key] = new
        return value

    for name, child in list(owner._children.items()):
        if child in made:
            owner.register_child(made[child], name)
    replaced(vars(owner))


def _quantized(weight: Parameter, group_size: int) -> tuple[Parameter, Parameter]:
    values = weight.data(weight.list_ctx()[0]).as_nd_ndarray()
    units, features = values.shape
    size = max(n for n in range(1, group_size + 1) if features % n == 0)
    size = size if 4 * size >= min(group_size, features) else features  # or scales would outweigh
    codes, scales = np.empty(values.shape, np.int8), np.empty((units, features // size), np.float32)
    for top in range(0, units, _ROWS_AT_A_TIME):
        rows = slice(top, top + _ROWS_AT_A_TIME)
        groups = values[rows].asnumpy().astype(np.float32).reshape(-1, features // size, size)
        scales[rows] = np.abs(groups).max(2) / 127
        if not np.isfinite(scales[rows]).all():
            raise ArgumentError(f"{weight.name} holds NaN or an infinity, which int8 cannot.")
        steps = np.where(scales[rows] > 0, scales[rows], 1)[..., None]
        codes[rows] = np.rint(groups / steps).clip(-127, 127).reshape(-1, features)
    return _fixed(weight, "codes", codes), _fixed(weight, "scales", scales)


def _fixed(weight: Parameter, role: str, values: np.ndarray) -> Parameter:
    made = Parameter(f"{weight.name}_{role}", "null", values.shape, values.dtype, init="zeros")
    made.initialize(ctx=weight.list_ctx())
    made.set_data(nd.array(values, dtype=values.dtype))
    return made


class _Int8Layer(HybridBlock):
    def __init__(self, layer: Any, codes: Parameter, scales: Parameter) -> None:
        super().__init__(prefix=layer.prefix)
        self.codes, self.scales = codes, scales
        self.params.update({each.name: each for each in (codes, scales)})
        self._dtype = np.dtype(layer.weight.dtype).name
        self._forward_hooks, self._forward_pre_hooks = (
            layer._forward_hooks,
            layer._forward_pre_hooks,
        )

    def cast(self, dtype: Any) -> None:
        """Convert what the layer gives. Its codes and scales keep their types."""
        self._dtype = as_dtype(dtype).name

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self.codes.shape}"


class Int8Dense(_Int8Layer):
    """What `quantize_weights` makes of a Dense layer."""

    def __init__(self, layer: nn.Dense, codes: Parameter, scales: Parameter) -> None:
        super().__init__(layer, codes, scales)
        self._flatten, self.act, self.bias = layer._flatten, layer.act, layer.bias
        self.params.update({} if self.bias is None else {self.bias.name: self.bias})

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        if self.bias is not None:
            self.bias.cast(dtype)

    def hybrid_forward(self, F: Any, x: Any, codes: Any, scales: Any, bias: Any = None) -> Any:
        x = call(F, "Flatten", {}, x) if self._flatten else x
        y = call(F, "int8_dense", {"no_bias": bias is None}, x, codes, scales, bias)
        return y if self.act is None else self.act(y)


class Int8Embedding(_Int8Layer):
    """What `quantize_weights` makes of an Embedding."""

    def hybrid_forward(self, F: Any, x: Any, codes: Any, scales: Any) -> Any:
        return call(F, "int8_embedding", {"dtype": self._dtype}, x, codes, scales)


_CONVERTED: dict[type, Any] = {nn.Dense: Int8Dense, nn.Embedding: Int8Embedding}
