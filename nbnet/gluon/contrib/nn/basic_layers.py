"""Branches side by side, BatchNorm across contexts, and trading channels for resolution."""

from typing import Any, ClassVar

from .... import ndarray as nd
from ....util import is_np_array
from ...block import Block, HybridBlock
from ...nn import BatchNorm, Embedding, HybridSequential, Sequential
from ...nn._containers import _Stack
from ...nn._layer import per_axis
from ...parameter import ParameterDict


class _Branches(_Stack):
    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def _empty_like(self) -> Any:
        part: Any = super()._empty_like()
        part.axis = self.axis
        return part


class Concurrent(_Branches, Sequential):
    """Gives its input to every child, and joins their results along `axis`."""

    def forward(self, x: Any) -> Any:
        joined = nd.concat(*(block(x) for block in self), dim=self.axis)
        return joined.as_np_ndarray() if is_np_array() else joined


class HybridConcurrent(_Branches, HybridSequential):
    """A Concurrent of HybridBlocks, which can be hybridized as a whole."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*(block(x) for block in self), dim=self.axis)


class Identity(HybridBlock):
    """Returns its input, as the branch of a HybridConcurrent that skips the others."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class SparseEmbedding(Block):
    """An Embedding whose weight and gradient are both row_sparse. It cannot be hybridized."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            init=weight_initializer,
            dtype=dtype,
            stype="row_sparse",
            grad_stype="row_sparse",
        )

    def forward(self, x: Any) -> Any:
        rows = self.weight.row_sparse_data(x)
        return nd.Embedding(
            x, rows, rows.shape[0], rows.shape[1], dtype=rows.dtype, sparse_grad=True
        )

    __repr__ = Embedding.__repr__


class SyncBatchNorm(BatchNorm):
    """BatchNorm whose statistics cover the batches of all `num_devices` contexts together.

    Call the model on every context before reading any result. `num_devices` is by default the
    number of contexts that the parameters are on.
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            *(1, momentum, epsilon, center, scale, use_global_stats),
            *(beta_initializer, gamma_initializer),
            *(running_mean_initializer, running_variance_initializer, in_channels),
            **kwargs,
        )
        del self._kwargs["axis"]
        self._kwargs["key"] = self.prefix
        self._num_devices = num_devices

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        is_placed = self.gamma._arrays or self.gamma._deferred_init
        count = self._num_devices or (len(self.gamma.list_ctx()) if is_placed else 1)
        arrays = (x, gamma, beta, running_mean, running_var)
        return F.contrib.SyncBatchNorm(*arrays, **self._kwargs, ndev=count, name="fwd")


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
