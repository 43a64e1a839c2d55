"""Values that are too large or too small for float16. bfloat16 has the range of float32."""

import math

from .._core import FLOAT16
from ._captions import short_name
from ._step import Read, Step, Write

_SMALLEST_NORMAL = 2.0**-14
FADED = 2.0**-18  # below it, six of float16's eleven bits are left at most
_CASTS = ("cast", "amp_cast", "astype")
_SCALINGS = (*_CASTS, "mean", "square")
_PRODUCTS = ("mul", "multiply", "dense", "conv", "deconv", "dot", "batch_dot", "matmul")
_WIDER = "bfloat16, which has the range of float32"


def is_float16(access: Read) -> bool:
    return access._tensor.spec.dtype is FLOAT16


def overflow_advice(write: Write) -> str:
    """For an infinity that was computed from finite numbers."""
    remedy = "amp's loss scaling, which finds a scale that fits"
    if not write.is_gradient:
        remedy = "smaller values or float32 for this part (under amp, `fp32_ops`)"
    return f" float16 ends at 65,504, so this may be an overflow. Try {_WIDER}; or {remedy}."


def underflow(step: Step) -> tuple[Write, str] | None:
    """Its first write that has faded as a whole, with the message for it."""
    for write in filter(is_float16, step.writes):
        is_protected = write.is_gradient and step._loss_scale > 1
        if step.phase != "update" and not is_protected and _has_faded(write, step):
            return write, _described(write)
    return None


def _has_faded(write: Write, step: Step) -> bool:
    if _is_of_parameter(write):  # a bias may rightly be tiny, and so may its gradient
        return False
    largest = _largest(write)
    return 0 < largest < FADED or (largest == 0 and _should_not_be_zero(step))


def _should_not_be_zero(step: Step) -> bool:
    """A ReLU or a mask gives zeros on purpose. A scaling of something does not."""
    name = short_name(step._operator) if step._operator else ""
    factors = [_largest(read) for read in step.reads if read.dtype.kind not in "iub"]
    if not factors or not all(each > 0 for each in factors):
        return False
    if name in _PRODUCTS and step._operator is not None:
        factors += [abs(each) for each in step._operator.scalars]
        return 0 < math.prod(factors) < _SMALLEST_NORMAL
    return name in _SCALINGS and factors[0] < _SMALLEST_NORMAL


def _is_of_parameter(write: Write) -> bool:
    if (port := write._tensor.port) is None:
        return False
    vertex = port.vertex
    if vertex.op is not None and vertex.inputs and short_name(vertex.op) in _CASTS:
        vertex = vertex.inputs[0][1].vertex
    return vertex.role in ("parameter", "state")


def _largest(access: Read) -> float:
    """NaN where that is not known."""
    statistics = access.statistics
    if statistics is None or statistics.nans or statistics.infs:
        return math.nan
    return max(-statistics.min, statistics.max)


def _described(write: Write) -> str:
    largest, what = _largest(write), write._tensor.phrase
    lost = f"its largest element is {largest:.2g}" if largest else "all of it was rounded to 0"
    remedy = "larger values or float32 for this part"
    if write.is_gradient:
        remedy = "scale the loss with amp.init_trainer(trainer) and amp.scale_loss(loss, trainer)"
    return (
        f"In float16, {what} underflows: {lost}. That type loses digits below 6.1e-05, and has "
        f"nothing between 0 and 6e-08. Try {_WIDER}; or {remedy}."
    )
