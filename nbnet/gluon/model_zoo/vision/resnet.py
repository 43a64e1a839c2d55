"""ResNet: version 1 (He and others 2015, arXiv 1512.03385), and version 2 (arXiv 1603.05027).

Each block adds a correction to its input. Version 1 normalises after each convolution, and version
2 before it. With `downsample`, the input is first convolved to the shape of the correction.
"""

from collections.abc import Sequence
from typing import Any

from ...._core import ArgumentError
from ... import nn
from ...block import HybridBlock
from ._parts import Classifier, chain, relu, variant, with_weights

_NARROW, _WIDE = [64, 64, 128, 256, 512], [64, 256, 512, 1024, 2048]
resnet_spec = {
    18: ("basic_block", [2, 2, 2, 2], _NARROW),
    34: ("basic_block", [3, 4, 6, 3], _NARROW),
    50: ("bottle_neck", [3, 4, 6, 3], _WIDE),
    101: ("bottle_neck", [3, 4, 23, 3], _WIDE),
    152: ("bottle_neck", [3, 8, 36, 3], _WIDE),
}


def _conv(channels: int, size: int, stride: int = 1, in_channels: int = 0) -> nn.Conv2D:
    return nn.Conv2D(channels, size, stride, size // 2, use_bias=False, in_channels=in_channels)


class _BlockV1(HybridBlock):
    def __init__(
        self,
        channels: int,
        stride: int,
        downsample: bool = False,
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.body = chain()
        for position, convolution in enumerate(self._convolutions(channels, stride, in_channels)):
            self.body.add(*([relu()] if position else []), convolution, nn.BatchNorm())
        self.downsample: Any = None
        if downsample:
            self.downsample = chain(_conv(channels, 1, stride, in_channels), nn.BatchNorm())

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        raise NotImplementedError

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        correction = self.body(x)
        shortcut = x if self.downsample is None else self.downsample(x)
        return F.Activation(correction + shortcut, act_type="relu")


class BasicBlockV1(_BlockV1):
    """Two convolutions of 3 by 3."""

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        return [_conv(channels, 3, stride, in_channels), _conv(channels, 3, 1, channels)]


class BottleneckV1(_BlockV1):
    """Narrows to a quarter of `channels`, convolves by 3 by 3, and widens again."""

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        inner = channels // 4
        return [nn.Conv2D(inner, 1, stride), _conv(inner, 3, 1, inner), nn.Conv2D(channels, 1)]


class BottleneckV15(_BlockV1):
    """The bottleneck of most weights today, in which the 3 by 3 convolution has the stride."""

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        inner = channels // 4
        return [_conv(inner, 1), _conv(inner, 3, stride, inner), _conv(channels, 1)]


class _BlockV2(HybridBlock):
    def __init__(
        self,
        channels: int,
        stride: int,
        downsample: bool = False,
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        convolutions = self._convolutions(channels, stride, in_channels)
        self._depth = len(convolutions)
        for number, convolution in enumerate(convolutions, 1):
            setattr(self, f"bn{number}", nn.BatchNorm())
            setattr(self, f"conv{number}", convolution)
        self.downsample = _conv(channels, 1, stride, in_channels) if downsample else None

    def _convolutions(self, channels: int, stride: int, in_channels: int) -> list[nn.Conv2D]:
        raise NotImplementedError

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        shortcut = x
        for number in range(1, self._depth + 1):
            x = F.Activation(self._children[f"bn{number}"](x), act_type="relu")
            if number == 1 and self.downsample is not None:
                shortcut = self.downsample(x)
            x = self._children[f"conv{number}"](x)
        return x + shortcut


class BasicBlockV2(_BlockV2):
    """Two convolutions of 3 by 3."""

    _convolutions = BasicBlockV1._convolutions


class BottleneckV2(_BlockV2):
    """Narrows to a quarter of `channels`, convolves by 3 by 3, and widens again."""

    _convolutions = BottleneckV15._convolutions


def _trunk(
    block: Any, layers: Sequence[int], channels: Sequence[int], thumbnail: bool
) -> list[Any]:
    if len(channels) != len(layers) + 1:
        raise ArgumentError("`channels` has the stem's width, and then one for each of `layers`.")
    trunk: list[Any] = [_conv(channels[0], 3) if thumbnail else _conv(channels[0], 7, 2)]
    if not thumbnail:
        trunk += [nn.BatchNorm(), relu(), nn.MaxPool2D(3, 2, 1)]
    for number, depth in enumerate(layers, 1):
        before, width = channels[number - 1 : number + 1]
        stride, stage = min(number, 2), chain(prefix=f"stage{number}_")
        with stage.name_scope():
            reshapes = width != before or stride > 1
            stage.add(block(width, stride, reshapes, in_channels=before, prefix=""))
            stage.add(
                *(block(width, 1, False, in_channels=width, prefix="") for _ in range(1, depth))
            )
        trunk.append(stage)
    return trunk


class ResNetV1(Classifier):
    """A stem of `channels[0]`, and then stages of `layers[i]` blocks with `channels[i + 1]`.

    With `thumbnail`, the stem keeps the size of the image, as suits small ones.
    """

    def __init__(
        self,
        block: Any,
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(*_trunk(block, layers, channels, thumbnail), nn.GlobalAvgPool2D())
            self.output = nn.Dense(classes, in_units=channels[-1])


class ResNetV2(Classifier):
    """As ResNetV1, but it standardises its input first, and normalises after the last stage."""

    def __init__(
        self,
        block: Any,
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(nn.BatchNorm(scale=False, center=False))
            self.features.add(*_trunk(block, layers, channels, thumbnail))
            self.features.add(nn.BatchNorm(), relu(), nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes, in_units=channels[-1])


resnet_net_versions = [ResNetV1, ResNetV2]
resnet_block_versions: list[dict[str, Any]] = [
    {"basic_block": BasicBlockV1, "bottle_neck": BottleneckV1},
    {"basic_block": BasicBlockV2, "bottle_neck": BottleneckV2},
]


def get_resnet(
    version: int,
    num_layers: int,
    pretrained: bool = False,
    ctx: Any = None,
    root: Any = None,
    **kwargs: Any,
) -> Classifier:
    """Version 1 or 2, with 18, 34, 50, 101 or 152 layers. See `get_model` for the rest."""
    if version not in (1, 2) or num_layers not in resnet_spec:
        raise ArgumentError(f"ResNet is of version 1 or 2, with one of {list(resnet_spec)} layers.")
    kind, layers, channels = resnet_spec[num_layers]
    block = resnet_block_versions[version - 1][kind]
    net = resnet_net_versions[version - 1](block, layers, channels, **kwargs)
    return with_weights(net, f"resnet{num_layers}_v{version}", pretrained, ctx, root)


resnet18_v1, resnet34_v1, resnet50_v1, resnet101_v1, resnet152_v1 = (
    variant(f"resnet{n}_v1", get_resnet, 1, n) for n in resnet_spec
)
resnet18_v2, resnet34_v2, resnet50_v2, resnet101_v2, resnet152_v2 = (
    variant(f"resnet{n}_v2", get_resnet, 2, n) for n in resnet_spec
)
