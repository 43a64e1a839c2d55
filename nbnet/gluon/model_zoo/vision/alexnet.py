"""AlexNet (Krizhevsky 2014, arXiv 1404.5997)."""

from typing import Any

from ... import nn
from ._parts import Classifier, chain, with_weights

__all__ = ["AlexNet", "alexnet"]


class AlexNet(Classifier):
    """Five convolutions and three Dense layers, for images of 224 by 224."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                nn.Conv2D(64, 11, 4, 2, activation="relu"),
                nn.MaxPool2D(3, 2),
                nn.Conv2D(192, 5, 1, 2, activation="relu"),
                nn.MaxPool2D(3, 2),
                *(nn.Conv2D(width, 3, 1, 1, activation="relu") for width in (384, 256, 256)),
                nn.MaxPool2D(3, 2),
                nn.Flatten(),
            )
            for _ in range(2):
                self.features.add(nn.Dense(4096, "relu"), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def alexnet(pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any) -> AlexNet:
    """AlexNet. See `get_model` for the arguments."""
    return with_weights(AlexNet(**kwargs), "alexnet", pretrained, ctx, root)
