"""Pooling layers: the maximum or the mean of each window."""

from typing import Any, ClassVar

from ..block import HybridBlock
from ._layer import call, checked_layout, per_axis


class _Pooling(HybridBlock):
    """`strides` defaults to `pool_size`. With `ceil_mode`, a window that overhangs still counts."""

    _axes: ClassVar[int]
    _pool_type: ClassVar[str]
    _global: ClassVar[bool] = False

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        strides = pool_size if strides is None else strides
        self._kwargs: dict[str, Any] = {
            "kernel": per_axis(self, "pool_size", pool_size, self._axes),
            "stride": per_axis(self, "strides", strides, self._axes),
            "pad": per_axis(self, "padding", padding, self._axes, least=0),
            "global_pool": self._global,
            "pool_type": self._pool_type,
            "layout": checked_layout(self, layout, self._axes),
            "pooling_convention": "full" if ceil_mode else "valid",
        }

    def _alias(self) -> str:
        return "pool"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return call(F, "Pooling", self._kwargs, x)

    def __repr__(self) -> str:
        window = "size={kernel}, stride={stride}, padding={pad}".format(**self._kwargs)
        window += ", ceil_mode=True" * (self._kwargs["pooling_convention"] == "full")
        window += ", count_include_pad=False" * (not self._kwargs.get("count_include_pad", True))
        layout = self._kwargs["layout"]
        parts = [window] * (not self._global) + [f"layout={layout}"] * layout.endswith("C")
        return f"{type(self).__name__}({', '.join(parts)})"


class MaxPool1D(_Pooling):
    """The maximum of each window of a `(batch, channels, width)` input."""

    _axes, _pool_type = 1, "max"


class MaxPool2D(_Pooling):
    """The maximum of each window of a `(batch, channels, height, width)` input.

    `strides` defaults to `pool_size`. With `ceil_mode`, a window that overhangs still counts.
    """

    _axes, _pool_type = 2, "max"


class MaxPool3D(_Pooling):
    """The maximum of each window of a `(batch, channels, depth, height, width)` input."""

    _axes, _pool_type = 3, "max"

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, **kwargs)


class _Averaging(_Pooling):
    _pool_type = "avg"

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, **kwargs)
        self._kwargs["count_include_pad"] = count_include_pad


class AvgPool1D(_Averaging):
    """The mean of each window of a `(batch, channels, width)` input."""

    _axes = 1

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: Any = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            pool_size, strides, padding, ceil_mode, layout, count_include_pad, **kwargs
        )


class AvgPool2D(_Averaging):
    """The mean of each window of a `(batch, channels, height, width)` input.

    `strides` defaults to `pool_size`. Padding counts as zeros, unless `count_include_pad` is off.
    """

    _axes = 2


class AvgPool3D(_Averaging):
    """The mean of each window of a `(batch, channels, depth, height, width)` input."""

    _axes = 3


class _GlobalPooling(_Pooling):
    _global = True

    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        super().__init__(1, layout=layout, ceil_mode=True, **kwargs)


class GlobalMaxPool1D(_GlobalPooling):
    """The maximum of each channel, as `(batch, channels, 1)`."""

    _axes, _pool_type = 1, "max"


class GlobalMaxPool2D(_GlobalPooling):
    """The maximum of each channel, as `(batch, channels, 1, 1)`."""

    _axes, _pool_type = 2, "max"


class GlobalMaxPool3D(_GlobalPooling):
    """The maximum of each channel, as `(batch, channels, 1, 1, 1)`."""

    _axes, _pool_type = 3, "max"


class GlobalAvgPool1D(_GlobalPooling):
    """The mean of each channel, as `(batch, channels, 1)`."""

    _axes, _pool_type = 1, "avg"


class GlobalAvgPool2D(_GlobalPooling):
    """The mean of each channel, as `(batch, channels, 1, 1)`."""

    _axes, _pool_type = 2, "avg"


class GlobalAvgPool3D(_GlobalPooling):
    """The mean of each channel, as `(batch, channels, 1, 1, 1)`."""

    _axes, _pool_type = 3, "avg"
