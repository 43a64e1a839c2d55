"""MobileNet (Howard and others 2017, arXiv 1704.04861), and version 2 (arXiv 1801.04381)."""

from typing import Any

from ... import nn
from ...block import HybridBlock
from ._parts import Classifier, chain, relu, variant, with_weights

# The output channels and the stride of each layer.
_V1 = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5]
_V1 += [(1024, 2), (1024, 1)]
# For each group of bottlenecks: their channels, how many there are, and the first one's stride.
_V2 = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]


class RELU6(HybridBlock):
    """ReLU that stops at 6."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.clip(x, 0, 6, name="relu6")


def _unit(channels: int, size: int = 1, stride: int = 1, groups: int = 1) -> list[Any]:
    window = (size, stride, size // 2)
    return [nn.Conv2D(channels, *window, groups=groups, use_bias=False), nn.BatchNorm()]


class LinearBottleneck(HybridBlock):
    """Widens `t` times, filters each channel by itself, and narrows to `channels`."""

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut = stride == 1 and in_channels == channels
        wide = in_channels * t
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(*_unit(wide), RELU6(), *_unit(wide, 3, stride, wide), RELU6())
            self.out.add(*_unit(channels))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.elemwise_add(self.out(x), x) if self.use_shortcut else self.out(x)


class MobileNet(Classifier):
    """Each layer filters every channel by itself, then mixes them. `multiplier` scales widths."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width = int(32 * multiplier)
        with self.name_scope():
            self.features = chain(*_unit(width, 3, 2), relu())
            for channels, stride in _V1:
                self.features.add(*_unit(width, 3, stride, width), relu())
                width = int(channels * multiplier)
                self.features.add(*_unit(width), relu())
            self.features.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class MobileNetV2(Classifier):
    """A chain of LinearBottlenecks. `multiplier` scales their widths."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width = int(32 * multiplier)
        with self.name_scope():
            self.features = chain(prefix="features_")
            with self.features.name_scope():
                self.features.add(*_unit(width, 3, 2), RELU6())
                for group, (channels, depth, stride) in enumerate(_V2):
                    for step in [stride] + [1] * (depth - 1):
                        before, width = width, int(channels * multiplier)
                        self.features.add(LinearBottleneck(before, width, 6 if group else 1, step))
                last = int(1280 * max(multiplier, 1))
                self.features.add(*_unit(last), RELU6(), nn.GlobalAvgPool2D())
            self.output = chain(prefix="output_")
            with self.output.name_scope():
                self.output.add(nn.Conv2D(classes, 1, use_bias=False, prefix="pred_"), nn.Flatten())


def get_mobilenet(
    multiplier: float, pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any
) -> MobileNet:
    """MobileNet. See `get_model` for the arguments."""
    net = MobileNet(multiplier, **kwargs)
    return with_weights(net, f"mobilenet{float(multiplier)}", pretrained, ctx, root)


def get_mobilenet_v2(
    multiplier: float, pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any
) -> MobileNetV2:
    """MobileNetV2. See `get_model` for the arguments."""
    net = MobileNetV2(multiplier, **kwargs)
    return with_weights(net, f"mobilenetv2_{float(multiplier)}", pretrained, ctx, root)


_MULTIPLIERS = {"1_0": 1.0, "0_75": 0.75, "0_5": 0.5, "0_25": 0.25}
mobilenet1_0, mobilenet0_75, mobilenet0_5, mobilenet0_25 = (
    variant(f"mobilenet{text}", get_mobilenet, value) for text, value in _MULTIPLIERS.items()
)
mobilenet_v2_1_0, mobilenet_v2_0_75, mobilenet_v2_0_5, mobilenet_v2_0_25 = (
    variant(f"mobilenet_v2_{text}", get_mobilenet_v2, value) for text, value in _MULTIPLIERS.items()
)
