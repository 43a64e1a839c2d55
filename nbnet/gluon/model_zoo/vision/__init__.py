"""Image classifiers. Each is `output(features(x))`, for `x` of `(batch, 3, height, width)`."""

from typing import Any

from ...._core import ArgumentError, suggestion
from ..model_store import _model_sha1
from . import densenet, inception, mobilenet, resnet, squeezenet, vgg
from ._pretrained import from_pretrained
from .alexnet import AlexNet, alexnet
from .densenet import DenseNet, densenet121, densenet161, densenet169, densenet201
from .inception import Inception3, inception_v3
from .mobilenet import (
    MobileNet,
    MobileNetV2,
    get_mobilenet,
    get_mobilenet_v2,
    mobilenet0_5,
    mobilenet0_25,
    mobilenet0_75,
    mobilenet1_0,
    mobilenet_v2_0_5,
    mobilenet_v2_0_25,
    mobilenet_v2_0_75,
    mobilenet_v2_1_0,
)
from .resnet import (
    BasicBlockV1,
    BasicBlockV2,
    BottleneckV1,
    BottleneckV2,
    ResNetV1,
    ResNetV2,
    get_resnet,
    resnet18_v1,
    resnet18_v2,
    resnet34_v1,
    resnet34_v2,
    resnet50_v1,
    resnet50_v2,
    resnet101_v1,
    resnet101_v2,
    resnet152_v1,
    resnet152_v2,
)
from .squeezenet import SqueezeNet, squeezenet1_0, squeezenet1_1
from .vgg import VGG, get_vgg, vgg11, vgg11_bn, vgg13, vgg13_bn, vgg16, vgg16_bn, vgg19, vgg19_bn
from .vit import ViT


def get_model(name: str, **kwargs: Any) -> Any:
    """A model by name, such as `'resnet18_v1'` or `'mobilenet0.5'`.

    Args:
        pretrained: load the weights that MXNet published, trained on ImageNet, onto `ctx`. They are
            looked for in the folder `root`, and otherwise downloaded to it.
        classes: the number of outputs, 1000 by default.
    """
    if (name := name.lower()) not in _model_sha1:
        hint, known = suggestion(name, _model_sha1), ", ".join(sorted(_model_sha1))
        raise ArgumentError(f"There is no model `{name}`.{hint} There are: {known}.")
    function = name.replace(".", "_").replace("netv2", "net_v2").replace("onv3", "on_v3")
    return globals()[function](**kwargs)
