"""What the architectures share."""

from collections.abc import Callable
from typing import Any, TypeVar

from ... import nn
from ...block import HybridBlock
from ...contrib.nn import HybridConcurrent
from ..model_store import get_model_file

Net = TypeVar("Net", bound=HybridBlock)


class Classifier(HybridBlock):
    """`output(features(x))`. To use it on other classes, keep `features` and replace `output`."""

    features: Any
    output: Any

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))


def chain(*blocks: HybridBlock, prefix: str = "") -> nn.HybridSequential:
    """By default it adds nothing to the names of what is in it."""
    container = nn.HybridSequential(prefix=prefix)
    container.add(*blocks)
    return container


def branches(*blocks: HybridBlock, prefix: str = "") -> HybridConcurrent:
    """Blocks side by side, whose results are joined along the channels."""
    container = HybridConcurrent(axis=1, prefix=prefix)
    container.add(*blocks)
    return container


def relu() -> nn.Activation:
    return nn.Activation("relu")


def with_weights(net: Net, name: str, pretrained: bool, ctx: Any, root: Any) -> Net:
    if pretrained:
        net.load_parameters(get_model_file(name, root), ctx)
    return net


def variant(name: str, make: Callable[..., Any], *args: Any, **fixed: Any) -> Callable[..., Any]:
    """The function `name`, which is `make` with its first arguments given."""

    def model(**kwargs: Any) -> Any:
        return make(*args, **fixed, **kwargs)

    given = ", ".join([*map(repr, args), *(f"{k}={v!r}" for k, v in fixed.items())])
    model.__name__ = model.__qualname__ = name
    model.__module__, model.__doc__ = make.__module__, f"`{make.__name__}({given}, **kwargs)`."
    return model
