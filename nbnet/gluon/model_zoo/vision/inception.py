"""Inception, version 3 (Szegedy and others 2015, arXiv 1512.00567)."""

from collections.abc import Callable
from typing import Any

from ... import nn
from ._parts import Classifier, branches, chain, relu, with_weights

__all__ = ["Inception3", "inception_v3"]

_ACROSS, _DOWN = (1, 7), (7, 1)


def _unit(channels: int, size: Any = 1, stride: int = 1, padded: bool = True) -> Any:
    """A convolution, BatchNorm and ReLU. It is padded to keep the size, unless it strides."""
    sizes = size if isinstance(size, tuple) else (size, size)
    padding = tuple(each // 2 * (padded and stride == 1) for each in sizes)
    convolution = nn.Conv2D(channels, sizes, stride, padding, use_bias=False)
    return chain(convolution, nn.BatchNorm(epsilon=0.001), relu())


def _path(*units: tuple[Any, ...]) -> Any:
    return chain(*(_unit(*each) for each in units))


def _smoothed(channels: int) -> Any:
    return chain(nn.AvgPool2D(3, 1, 1), _unit(channels))


def _forked(*units: tuple[Any, ...]) -> Any:
    return chain(_path(*units), branches(_path((384, (1, 3))), _path((384, (3, 1)))))


def _a(pooled: int) -> list[Any]:
    return [_path((64,)), _path((48,), (64, 5)), _path((64,), (96, 3), (96, 3)), _smoothed(pooled)]


def _b() -> list[Any]:
    return [_path((384, 3, 2)), _path((64,), (96, 3), (96, 3, 2)), chain(nn.MaxPool2D(3, 2))]


def _c(n: int) -> list[Any]:
    return [
        _path((192,)),
        _path((n,), (n, _ACROSS), (192, _DOWN)),
        _path((n,), (n, _DOWN), (n, _ACROSS), (n, _DOWN), (192, _ACROSS)),
        _smoothed(192),
    ]


def _d() -> list[Any]:
    return [
        _path((192,), (320, 3, 2)),
        _path((192,), (192, _ACROSS), (192, _DOWN), (192, 3, 2)),
        chain(nn.MaxPool2D(3, 2)),
    ]


def _e() -> list[Any]:
    return [_path((320,)), _forked((384,)), _forked((448,), (384, 3)), _smoothed(192)]


def _module(name: str, make_paths: Callable[..., list[Any]], *args: int) -> Any:
    module = branches(prefix=f"{name}_")
    with module.name_scope():
        module.add(*make_paths(*args))
    return module


class Inception3(Classifier):
    """Modules of parallel paths with windows of several sizes, for images of 299 by 299."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(
                *(_unit(32, 3, 2), _unit(32, 3, padded=False), _unit(64, 3), nn.MaxPool2D(3, 2)),
                *(_unit(80), _unit(192, 3, padded=False), nn.MaxPool2D(3, 2)),
                *(_module(f"A{i}", _a, n) for i, n in enumerate([32, 64, 64], 1)),
                _module("B", _b),
                *(_module(f"C{i}", _c, n) for i, n in enumerate([128, 160, 160, 192], 1)),
                *(_module("D", _d), _module("E1", _e), _module("E2", _e)),
                *(nn.AvgPool2D(8), nn.Dropout(0.5)),
            )
            self.output = nn.Dense(classes)


def inception_v3(
    pretrained: bool = False, ctx: Any = None, root: Any = None, **kwargs: Any
) -> Inception3:
    """Inception3. See `get_model` for the arguments."""
    return with_weights(Inception3(**kwargs), "inceptionv3", pretrained, ctx, root)
