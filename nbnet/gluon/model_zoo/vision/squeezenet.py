"""SqueezeNet (Iandola and others 2016, arXiv 1602.07360)."""

from typing import Any

from ...._core import ArgumentError
from ... import nn
from ._parts import Classifier, branches, chain, relu, variant, with_weights

# The first convolution's channels and kernel, and the squeezed widths after each pooling.
_VERSIONS = {
    "1.0": ((96, 7), [[16, 16, 32], [32, 48, 48, 64], [64]]),
    "1.1": ((64, 3), [[16, 16], [32, 32], [48, 48, 64, 64]]),
}


def _fire(width: int) -> nn.HybridSequential:
    def convolution(channels: int, size: int) -> nn.HybridSequential:
        return chain(nn.Conv2D(channels, size, padding=size // 2), relu())

    squeeze = convolution(width, 1)
    return chain(squeeze, branches(convolution(4 * width, 1), convolution(4 * width, 3)))


class SqueezeNet(Classifier):
    """`version` is `'1.0'`, or `'1.1'`, which pools earlier and so takes less work."""

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        if version not in _VERSIONS:
            raise ArgumentError(f"SqueezeNet's version is '1.0' or '1.1', not {version!r}.")
        super().__init__(**kwargs)
        (channels, size), stages = _VERSIONS[version]
        with self.name_scope():
            self.features = chain(nn.Conv2D(channels, size, 2), relu())
            for widths in stages:
                self.features.add(nn.MaxPool2D(3, 2, ceil_mode=True), *map(_fire, widths))
            self.features.add(nn.Dropout(0.5))
            self.output = chain(nn.Conv2D(classes, 1), relu(), nn.AvgPool2D(13), nn.Flatten())


def get_squeezenet(
    version: str, pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any
) -> SqueezeNet:
    """SqueezeNet. See `get_model` for the arguments."""
    return with_weights(
        SqueezeNet(version, **kwargs), f"squeezenet{version}", pretrained, ctx, root
    )


squeezenet1_0 = variant("squeezenet1_0", get_squeezenet, "1.0")
squeezenet1_1 = variant("squeezenet1_1", get_squeezenet, "1.1")
