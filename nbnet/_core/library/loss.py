"""Loss layers. Most give a prediction, and make up their gradient whatever the head gradient is.

Such a gradient reads `data` rather than the output, so that its own derivative is the true one.
"""

import math
from typing import Any, Literal

from ..ir.dim import Dim, Extent, product
from ..ir.dtype import FLOAT64
from ..ir.equations import Equations, Operand
from ..ir.errors import ShapeError
from ..ir.op import Op, register
from ..ir.promotion import position_type
from ..ir.spec import Shape, Spec
from ..primitives.checks import labels
from ..primitives.floats import OnFloats
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term
from .pairing import pairs_up

Normalization = Literal["null", "batch", "valid"]


def _match_label(s: Equations, label: Operand, usual: Any, *others: Any) -> None:
    """`label` has the `usual` shape, unless it is known to have one of the others."""

    def fits(shape: Any) -> bool:
        known = label.unknowns.spec().shape
        pairs = zip(known or (), (Dim.of(size).value for size in shape), strict=False)
        same_rank = known is not None and len(known) == len(shape)
        return same_rank and all(None in pair or pair[0] == pair[1] for pair in pairs)

    s.match(label, *next((shape for shape in (usual, *others) if fits(shape)), usual))


def _one_for_each_row(op: Op, label: Shape, rows: int, advice: str) -> None:
    if math.prod(label) != rows:
        raise ShapeError(
            f"{op.name} has {rows} rows of scores, but labels of shape {label}. {advice}"
        )


@register("SoftmaxOutput", "Softmax")
class SoftmaxOutput(OnFloats):
    """Softmax, whose gradient is that of the cross-entropy with `label`: `output - one_hot(label)`.

    The classes are all axes but the first; axis 1 with `multi_output`; or the last axis with
    `preserve_shape`. `use_ignore` gives no gradient to labels equal to `ignore_label`.
    `normalization` divides by the number of labels (`batch`), or of those other than
    `ignore_label` (`valid`); without it, `multi_output` divides by the number of positions.
    `smooth_alpha` shares that much among the wrong classes. A label in the shape of `data` holds
    probabilities, which are neither ignored nor normalized.

    The head gradient counts only with `out_grad`, and then multiplies that gradient.
    """

    grad_scale: float = 1
    ignore_label: float = -1
    multi_output: bool = False
    use_ignore: bool = False
    preserve_shape: bool = False
    normalization: Normalization = "null"
    out_grad: bool = False
    smooth_alpha: float = 0

    def infer(self, s: Equations, data: Operand, label: Operand) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        s.require(data.ndim >= 2, "needs an input with a batch axis and a class axis")
        batch, rest = data[0], data[2:]
        if self.multi_output:
            _match_label(s, label, (batch, product(rest)), (batch, *rest), (batch, 1, *rest), shape)
        else:
            _match_label(s, label, data[:-1], shape, data[:-1] if self.preserve_shape else (batch,))
        return shape

    def _layout(self, shape: Shape) -> Shape:
        """The sizes before, on and after the classes."""
        if self.multi_output:
            return shape[0], shape[1], math.prod(shape[2:])
        cut = len(shape) - 1 if self.preserve_shape else 1
        return math.prod(shape[:cut]), math.prod(shape[cut:]), 1

    def define(self, F: Builder, data: Term, label: Term) -> Term:
        return F.softmax(data.reshape(self._layout(data.shape)), axis=1)

    def grad(self, F: Builder, g: Term, data: Term, label: Term) -> Term:
        label, output = label.widened(), self.define(F, data.widened(), label)
        if label.shape == data.shape:
            error = (output - self._smoothed(label.reshape(output.shape))) * self.grad_scale
        else:
            error = self._error(F, output, label)
        error = error.reshape(data.shape)
        return error * g.widened() if self.out_grad else error

    def _smoothed(self, target: Term) -> Term:
        alpha, others = self.smooth_alpha, max(target.shape[1] - 1, 1)
        return target * (1 - alpha) + (1 - target) * alpha / others if alpha else target

    def _error(self, F: Builder, output: Term, label: Term) -> Term:
        rows, classes, positions = output.shape
        advice = "For classes along the last axis, pass preserve_shape=True."
        _one_for_each_row(self, label.shape, rows * positions, advice)
        label = label.reshape((rows, 1, positions))
        is_valid = F._not_equal_scalar(label, scalar=self.ignore_label)
        counted = F.pointwise(lambda x, kept: p.where(kept, x, 0), label, is_valid)
        advice = "For padding, pass use_ignore=True and its ignore_label."
        wanted = labels(self, counted if self.use_ignore else label, classes, advice)
        error = output - self._smoothed(_is_wanted(F, wanted, output))
        if self.normalization == "valid":
            count = is_valid.sum(0, 2)
        else:
            size = label.size if self.normalization == "batch" else positions
            count = F.full(Spec((), error.dtype), size)
        scale = self.grad_scale / F._maximum_scalar(count, scalar=1)
        return error * (scale * is_valid if self.use_ignore else scale)


def _is_wanted(F: Builder, wanted: Term, scores: Term) -> Term:
    """1 for each label's own class along axis 1."""
    dtype = position_type(scores.dtype, scores.shape[1])
    own = F.iota(scores.shape[1]).reshape((-1, *[1] * (scores.ndim - 2)))
    return F.broadcast_equal(wanted.astype(dtype), own.astype(dtype)).astype(scores.dtype)


class _Regression(OnFloats):
    grad_scale: float = 1

    def infer(self, s: Equations, data: Operand, label: Operand) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        s.require(data.ndim > 0, "needs an input with a batch axis")
        if not label.has_rank:
            s.match(label, *(shape[:1] if data.ndim == 2 and data[1] == 1 else shape))
        s.require(label.ndim > 0, "needs a label with a batch axis")
        s.equal(label[0], data[0], "needs a label for each sample")
        s.equal(label.size, data.size, "needs a label for each element of its input")
        return shape

    def define(self, F: Builder, data: Term, label: Term) -> Term:
        return data

    def error(self, F: Builder, difference: Term) -> Term:
        return difference

    def grad(self, F: Builder, g: Term, data: Term, label: Term) -> Term:
        if not pairs_up(label.shape, data.shape):
            raise ShapeError(
                f"{self.name} cannot pair labels of shape {label.shape} with predictions of shape "
                f"{data.shape}. Transpose or reshape the labels."
            )
        error = self.error(F, self.define(F, data, label) - label.reshape(data.shape))
        return error * (self.grad_scale / max(math.prod(data.shape[1:]), 1))


@register("LinearRegressionOutput")
class LinearRegressionOutput(_Regression):
    """`data`, with the gradient `(data - label) * grad_scale / outputs per sample`."""


@register("MAERegressionOutput")
class MAERegressionOutput(_Regression):
    """`data`, with the gradient `sign(data - label) * grad_scale / outputs per sample`."""

    def error(self, F: Builder, difference: Term) -> Term:
        return F.pointwise(p.sign, difference)


@register("LogisticRegressionOutput")
class LogisticRegressionOutput(_Regression):
    """`sigmoid(data)`, with the gradient `(output - label) * grad_scale / outputs per sample`."""

    def define(self, F: Builder, data: Term, label: Term) -> Term:
        return F.sigmoid(data)


@register("SVMOutput")
class SVMOutput(OnFloats):
    """`data`, with the gradient of each class's squared hinge loss; unsquared if `use_linear`."""

    margin: float = 1
    regularization_coefficient: float = 1
    use_linear: bool = False

    def infer(self, s: Equations, data: Operand, label: Operand) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        s.require(data.ndim >= 2, "needs an input with a batch axis and a class axis")
        _match_label(s, label, data[:-1], data[:1])
        return shape

    def define(self, F: Builder, data: Term, label: Term) -> Term:
        return data

    def grad(self, F: Builder, g: Term, data: Term, label: Term) -> Term:
        rows, classes = data.shape[0], math.prod(data.shape[1:])
        _one_for_each_row(self, label.shape, rows, "Give each row its own sample.")
        scores = data.widened().reshape((rows, classes))
        side = _is_wanted(F, labels(self, label.reshape((rows, 1)), classes), scores) * 2 - 1
        shortfall = F.relu(self.margin - side * scores)
        slope = F._greater_scalar(shortfall, scalar=0) if self.use_linear else shortfall * 2
        return (side * slope * -self.regularization_coefficient).reshape(data.shape)


@register("MakeLoss")
class MakeLoss(OnFloats):
    """`data` as a loss: its gradient is `grad_scale` everywhere.

    `normalization` divides that by the batch size, or by the number of values above `valid_thresh`.
    """

    grad_scale: float = 1
    valid_thresh: float = 0
    normalization: Normalization = "null"

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.same(data, s.out)

    def define(self, F: Builder, data: Term) -> Term:
        return data

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        if self.normalization == "valid":
            valid = F._greater_scalar(data, scalar=self.valid_thresh).astype(FLOAT64)
            share = self.grad_scale / F._maximum_scalar(valid.sum_to(()), scalar=1)
            return share.astype(data.dtype).broadcast_to(data.shape)
        batch = max(math.prod(data.shape[:1]), 1) if self.normalization == "batch" else 1
        return F.full(data.spec, self.grad_scale / batch)


@register("make_loss")
class UnitLoss(Op):
    """`data` as a loss: its gradient is 1 everywhere."""

    def output_names(self) -> tuple[str, ...]:
        return ("loss",)

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.same(data, s.out)

    def define(self, F: Builder, data: Term) -> Term:
        return data

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.full(data.spec, 1)


@register("softmax_cross_entropy")
class SoftmaxCrossEntropy(OnFloats):
    """The sum over rows of `-log(softmax(data)[label])`."""

    def infer(self, s: Equations, data: Operand, label: Operand) -> tuple[Extent, ...]:
        s.match(label, rows=s.axes(data, "rows", "classes")[0])
        return (1,)

    def define(self, F: Builder, data: Term, label: Term) -> Term:
        wanted = labels(self, label, data.shape[1])
        return -F.pick(F.log_softmax(data.widened()), wanted, axis=1).sum(0)


@register("IdentityAttachKLSparseReg")
class SparsenessPenalty(OnFloats):
    """`data` itself, with a gradient that also draws each unit's mean to `sparseness_target`.

    The mean is the state `moving_avg`, which each training pass moves towards the batch's.
    """

    sparseness_target: float = 0.1
    penalty: float = 1e-3
    momentum: float = 0.9
    states = ("moving_avg",)
    mode_dependent = True

    def output_names(self) -> tuple[str, ...]:
        return ("output", "mean")

    def visible_outputs(self) -> int:
        return 1

    def infer(self, s: Equations, data: Operand, moving_avg: Operand) -> list[tuple[Dim, ...]]:
        return [data.shape, s.match(moving_avg, units=s.axes(data, "batch", "units")[1])]

    def define(self, F: Builder, data: Term, mean: Term) -> list[Term]:
        if self.training:
            mean += (data.mean(0).reshape(mean.shape) - mean) * (1 - self.momentum)
        return [data, mean, mean]

    def grad(self, F: Builder, g: Term, data: Term, moving_avg: Term) -> Term:
        target, mean = self.sparseness_target, F.outputs[1]
        return g + ((1 - target) / (1 - mean) - target / mean) * self.penalty
