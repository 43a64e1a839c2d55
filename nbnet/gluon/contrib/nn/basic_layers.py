"""Branches side by side, the identity, and trading channels for resolution."""

from typing import Any, ClassVar

from .... import ndarray as nd
from ....util import is_np_array
from ...block import HybridBlock
from ...nn import HybridSequential, Sequential
from ...nn._layer import per_axis
from ...parameter import ParameterDict


class Concurrent(Sequential):
    """Gives its input to every child, and joins their results along `axis`."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        joined = nd.concat(*(block(x) for block in self), dim=self.axis)
        return joined.as_np_ndarray() if is_np_array() else joined


class HybridConcurrent(HybridSequential):
    """A Concurrent of HybridBlocks, which can be hybridized as a whole."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*(block(x) for block in self), dim=self.axis)


class Identity(HybridBlock):
    """Returns its input, as the branch of a HybridConcurrent that skips the others."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class _PixelShuffle(HybridBlock):
    _axes: ClassVar[int]

    def __init__(self, factor: Any) -> None:
        super().__init__()
        self._factors = per_axis(self, "factor", factor, self._axes)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors if self._axes > 1 else self._factors[0]})"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        n = self._axes
        for factor in reversed(self._factors):  # to (batch, channels, *factors, *sizes)
            x = F.reshape(x, (0, -4, -1, factor, -2))
        pairs = [axis for i in range(n) for axis in (2 + n + i, 2 + i)]
        return F.reshape(F.transpose(x, (0, 1, *pairs)), (0, 0, *[-3] * n))


class PixelShuffle1D(_PixelShuffle):
    """`(batch, channels * f, width)` gives `(batch, channels, width * f)`, where f is `factor`."""

    _axes = 1


class PixelShuffle2D(_PixelShuffle):
    """`(batch, channels * f * g, height, width)` gives `(batch, channels, height * f, width * g)`.

    `factor` is `(f, g)`, or one number for both.
    """

    _axes = 2


class PixelShuffle3D(_PixelShuffle):
    """As PixelShuffle2D, with depth, height and width."""

    _axes = 3
