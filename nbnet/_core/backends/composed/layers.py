"""Layers that are one map, one copy or a softmax."""

from typing import Any

from ...ir.op import make
from ...library.activation import _Learned
from ...primitives.scalar import primitives as p
from ..layouts import Ref, Strided, whole
from ..recipe import Recipe, implements
from .softmax import softmax

_SOFTMAX: Any = make("softmax", axis=1)


@implements("MakeLoss", "make_loss", "LinearRegressionOutput", "MAERegressionOutput", "SVMOutput")
def unchanged(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    recipe.map(lambda x: x, [data], recipe.outputs)


@implements("LogisticRegressionOutput")
def logistic(recipe: Recipe, op: Any, data: Ref, label: Ref, out: Ref) -> None:
    recipe.map(p.sigmoid, [data], [out])


@implements("SoftmaxOutput", "SoftmaxActivation")
def softmax_layer(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    shape = (op._layout if op.name == "SoftmaxOutput" else op._rows)(data.shape)
    softmax(recipe, _SOFTMAX, data.reshape(*shape), others[-1].reshape(*shape))


def leak(x: Any, slope: Any) -> Any:
    return p.where(x > 0, x, x * slope)


@implements(_Learned)
def prelu(recipe: Recipe, op: Any, data: Ref, gamma: Ref, out: Ref) -> None:
    recipe.map(leak, [data, gamma.reshape(*op._lined_up(gamma.shape, len(data.shape)))], [out])


@implements("L2Normalization")
def l2_normalization(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    axes = op._axes(len(data.shape))
    squares = recipe.scratch(*(1 if axis in axes else n for axis, n in enumerate(data.shape)))
    recipe.reduce(lambda x: x * x, [data], [squares])
    recipe.map(
        lambda x, total, eps: x / p.sqrt(total + eps), [data, squares], [out], [float(op.eps)]
    )


@implements("depth_to_space", "space_to_depth", any_type=True)
def move_blocks(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    deep, wide = (data, out) if op.name == "depth_to_space" else (out, data)
    (batch, channels, *_), (height, width), block = wide.shape, deep.shape[2:], op.block_size
    spread = whole(wide.reshape(batch, channels, height, block, width, block))
    strides = whole(deep.reshape(batch, block, block, channels, height, width)).strides
    stacked = Strided(deep, spread.shape, [strides[axis] for axis in (0, 3, 4, 1, 5, 2)])
    recipe.copy(*((stacked, spread) if deep is data else (spread, stacked)))
