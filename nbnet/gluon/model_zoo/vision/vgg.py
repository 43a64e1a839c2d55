"""VGG (Simonyan and Zisserman 2014, arXiv 1409.1556)."""

from collections.abc import Sequence
from typing import Any

from ...._core import ArgumentError
from ....initializer import Xavier
from ... import nn
from ._parts import Classifier, chain, relu, variant, with_weights

_WIDTHS = [64, 128, 256, 512, 512]
_DEPTHS = {11: [1, 1, 2, 2, 2], 13: [2] * 5, 16: [2, 2, 3, 3, 3], 19: [2, 2, 4, 4, 4]}
vgg_spec = {total: (depths, _WIDTHS) for total, depths in _DEPTHS.items()}


class VGG(Classifier):
    """Stages that each halve the image, after `layers[i]` convolutions of width `filters[i]`."""

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain()
            for depth, width in zip(layers, filters, strict=True):
                for _ in range(depth):
                    start = Xavier("gaussian", "out", 2)
                    self.features.add(nn.Conv2D(width, 3, 1, 1, weight_initializer=start))
                    self.features.add(*([nn.BatchNorm()] if batch_norm else []), relu())
                self.features.add(nn.MaxPool2D())
            for _ in range(2):
                dense = nn.Dense(4096, "relu", weight_initializer="normal")
                self.features.add(dense, nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")


def get_vgg(
    num_layers: int, pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any
) -> VGG:
    """VGG with 11, 13, 16 or 19 layers. See `get_model` for the other arguments."""
    if num_layers not in vgg_spec:
        raise ArgumentError(f"VGG has one of {list(vgg_spec)} layers, not {num_layers}.")
    name = f"vgg{num_layers}{'_bn' * bool(kwargs.get('batch_norm'))}"
    return with_weights(VGG(*vgg_spec[num_layers], **kwargs), name, pretrained, ctx, root)


vgg11, vgg13, vgg16, vgg19 = (variant(f"vgg{n}", get_vgg, n) for n in vgg_spec)
vgg11_bn, vgg13_bn, vgg16_bn, vgg19_bn = (
    variant(f"vgg{n}_bn", get_vgg, n, batch_norm=True) for n in vgg_spec
)
