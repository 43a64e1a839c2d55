"""SyncBatchNorm: BatchNorm whose statistics are those of the whole batch, over all contexts."""

from collections.abc import Sequence
from typing import Any, ClassVar

from .. import ndarray as nd
from .._core import Array
from .._core.events import deliver, sum_over_contexts
from .._core.operators import BatchNorm, BatchNormBackward, Builder, Term, around, register
from ..ndarray import NDArray


@register("_contrib_SyncBatchNorm")
class SyncBatchNorm(BatchNorm):
    """BatchNorm over a batch that is divided among `ndev` contexts.

    In training, each context's result is ready once all have called the operator with this `key`.
    """

    ndev: int = 1
    hints = ("key",)  # kept as text, since the name Op.key is taken

    def check(self) -> None:
        self.require(self.ndev >= 1, "ndev must be at least 1")
        self.require(not self.output_mean_var, "output_mean_var is not supported")

    def to_strings(self) -> dict[str, str]:
        return {"key": "SyncBatchNorm"} | super().to_strings()  # MXNet has no default for it

    def in_mode(self, training: bool) -> Any:
        settings = {name: getattr(self, name) for name in BatchNorm.attributes}
        if not training or self.use_global_stats or self.ndev == 1:
            return BatchNorm.create(settings).in_mode(training)
        return _Forward(self, **settings)


class _Joint:
    """It works by pushing other operators, one of which waits for the other contexts."""

    runs_python: ClassVar[bool] = True
    only_pushes: ClassVar[bool] = True
    define: Any = None  # BatchNorm's sees only one context
    axis: int

    def __init__(self, whole: SyncBatchNorm, /, **settings: Any) -> None:
        super().__init__(**settings)
        self.whole, self.training = whole, True

    def in_mode(self, training: bool) -> Any:
        return self

    def _rows(self, array: Array, dtype: Any) -> NDArray:
        """As `(before, channels, after)`."""
        x = NDArray._wrap(array).astype(dtype, copy=False)
        return x.reshape(around(x.shape, self.axis))

    def _means(self, phase: str, x: NDArray, *sums: NDArray) -> list[NDArray]:
        """Each of this context's `sums` over `x`, as a float64 mean over all contexts."""
        count = nd.full(sums[0].shape, x.size // x.shape[1], x.context, "float64")
        share = nd.stack(count, *(each.astype("float64") for each in sums))
        name = f"SyncBatchNorm `{self.whole._hints.get('key', '')}` ({phase})"
        total = NDArray._wrap(sum_over_contexts(name, self.whole.ndev, share._array))
        count, *totals = total.copyto(x.context)
        return [each / count for each in totals]


def _column(values: Any, dtype: Any) -> NDArray:
    values = values if isinstance(values, NDArray) else NDArray._wrap(values)
    return values.astype(dtype, copy=False).reshape(1, -1, 1)


def _sum(x: NDArray) -> NDArray:
    return x.sum(axis=(0, 2))


def _deliver(results: Sequence[NDArray], outputs: Sequence[Array]) -> None:
    for result, output in zip(results, outputs, strict=True):
        deliver(result._array, output)


class _Forward(_Joint, BatchNorm):
    name = SyncBatchNorm.name

    def call(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        dtype = inputs[1].spec.dtype
        x, (gamma, beta, *states) = self._rows(inputs[0], dtype), map(NDArray._wrap, inputs[1:])
        # Squares are summed about this context's own mean, so that a large mean costs no digits.
        count, centre = x.size // x.shape[1], x.mean(axis=(0, 2))
        spread, centre = _sum((x - _column(centre, dtype)).square()), centre.astype("float64")
        squares = spread.astype("float64") + count * centre * centre
        mean, mean_square = self._means("forward", x, count * centre, squares)
        variance = (mean_square - mean * mean).relu()
        for state, batch in zip(states, (mean, variance), strict=True):
            state[:] = self.momentum * state + (1 - self.momentum) * batch.astype(dtype)
        if self.fix_gamma:
            gamma[:] = 1
        inverse = (variance + self.eps).rsqrt()
        unit = (x - _column(mean, dtype)) * _column(inverse, dtype)
        _deliver([unit * _column(gamma, dtype) + _column(beta, dtype), mean, inverse], outputs)

    def grad(self, F: Builder, g: Any, data: Term, gamma: Term, *others: Term) -> list[Term]:
        settings = {"axis": self.axis, "eps": self.eps, "fix_gamma": self.fix_gamma}
        op = _Backward(self.whole, uses_batch=True, **settings)
        return F.apply(op, g, data, gamma, *F.outputs[1:])


class _Backward(_Joint, BatchNormBackward):
    name = "_sync_batch_norm_backward"

    def call(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        dtype = inputs[2].spec.dtype
        g, x = (self._rows(each, dtype) for each in inputs[:2])
        gamma, mean, inverse = (_column(each, dtype) for each in inputs[2:])
        unit = (x - mean) * inverse
        of_beta, of_gamma = _sum(g), _sum(g * unit)  # this context's shares, which a Trainer adds
        shift, tilt = (_column(m, dtype) for m in self._means("backward", x, of_beta, of_gamma))
        of_data = (g - shift - unit * tilt) * (inverse * gamma)
        _deliver([of_data, of_gamma * (not self.fix_gamma), of_beta], outputs)
