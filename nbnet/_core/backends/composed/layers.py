"""Layers that are one map, one copy or a softmax."""

from typing import Any

from ...ir.op import make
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


@implements("SoftmaxOutput")
def softmax_layer(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    shape = op._layout(data.shape)
    softmax(recipe, _SOFTMAX, data.reshape(*shape), others[-1].reshape(*shape))


@implements("depth_to_space", "space_to_depth", any_type=True)
def move_blocks(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    deep, wide = (data, out) if op.name == "depth_to_space" else (out, data)
    (batch, channels, *_), (height, width), block = wide.shape, deep.shape[2:], op.block_size
    spread = whole(wide.reshape(batch, channels, height, block, width, block))
    strides = whole(deep.reshape(batch, block, block, channels, height, width)).strides
    stacked = Strided(deep, spread.shape, [strides[axis] for axis in (0, 3, 4, 1, 5, 2)])
    recipe.copy(*((stacked, spread) if deep is data else (spread, stacked)))
