"""DenseNet (Huang and others 2016, arXiv 1608.06993)."""

from collections.abc import Sequence
from typing import Any

from ...._core import ArgumentError
from ... import nn
from ...contrib.nn import Identity
from ._parts import Classifier, branches, chain, relu, variant, with_weights

densenet_spec = {
    121: (64, 32, [6, 12, 24, 16]),
    161: (96, 48, [6, 12, 36, 24]),
    169: (64, 32, [6, 12, 32, 32]),
    201: (64, 32, [6, 12, 48, 32]),
}


def _unit(channels: int, size: int) -> list[Any]:
    return [nn.BatchNorm(), relu(), nn.Conv2D(channels, size, 1, size // 2, use_bias=False)]


class DenseNet(Classifier):
    """Each layer adds `growth_rate` channels to all of those before it in its stage.

    `block_config` has the number of layers in each stage. A layer is `bn_size * growth_rate` wide
    in its middle.
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        channels = num_init_features
        with self.name_scope():
            stem = nn.Conv2D(channels, 7, 2, 3, use_bias=False)
            self.features = chain(stem, nn.BatchNorm(), relu(), nn.MaxPool2D(3, 2, 1))
            for number, depth in enumerate(block_config, 1):
                stage = chain(prefix=f"stage{number}_")
                with stage.name_scope():
                    for _ in range(depth):
                        new = chain(*_unit(bn_size * growth_rate, 1), *_unit(growth_rate, 3))
                        new.add(*([nn.Dropout(dropout)] if dropout else []))
                        stage.add(branches(Identity(), new))
                self.features.add(stage)
                if number < len(block_config):
                    channels = (channels + depth * growth_rate) // 2
                    self.features.add(chain(*_unit(channels, 1), nn.AvgPool2D()))
            self.features.add(nn.BatchNorm(), relu(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


def get_densenet(
    num_layers: int, pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any
) -> DenseNet:
    """DenseNet with 121, 161, 169 or 201 layers. See `get_model` for the other arguments."""
    if num_layers not in densenet_spec:
        raise ArgumentError(f"DenseNet has one of {list(densenet_spec)} layers, not {num_layers}.")
    net = DenseNet(*densenet_spec[num_layers], **kwargs)
    return with_weights(net, f"densenet{num_layers}", pretrained, ctx, root)


densenet121, densenet161, densenet169, densenet201 = (
    variant(f"densenet{n}", get_densenet, n) for n in densenet_spec
)
