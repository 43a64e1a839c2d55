"""The passes of a softmax and its gradient over one row, several vectors at a time."""

import math

from .code import Code, Numbers, Variable, Word
from .formulas import TOGETHER
from .functions import exp_below_zero
from .lanes import Lanes
from .vector import generated


@generated
def exponentials(
    code: Code, x: Numbers, y: Numbers, length: Word, peak: Lanes, scale: Lanes
) -> Lanes:
    """The lanes' sums of `exp((x - peak) * scale)`, which go to `y` unless that is null."""
    sums = Variable(code.fill(0))
    for lane, count in code.vectors(0, length, TOGETHER):
        power = exp_below_zero(((x + lane).load(count) - code.fitted(peak)) * code.fitted(scale))
        with code.when(y.address != 0):
            (y + lane).store(power, count)
        power = power if count is None else power.choose(code.first(count), power, 0)
        sums.now += power.folded(peak.width)
    return sums.now


@generated
def log_softmax_slopes(
    code: Code, g: Numbers, y: Numbers, dx: Numbers, length: Word, total: Lanes, scale: Lanes,
    add: Word,
) -> None:  # fmt: skip
    """`y` is the output, and `total` the sum of its gradient `g`."""
    for lane, count in code.vectors(0, length, TOGETHER):
        share = exp_below_zero((y + lane).load(count)) * code.fitted(total)
        slope = Variable(((g + lane).load(count) - share) * code.fitted(scale))
        with code.when(add != 0):
            slope.now += (dx + lane).load(count)
        (dx + lane).store(slope.now, count)


@generated
def attention_slopes(
    code: Code, scores: Numbers, slopes: Numbers, factors: Numbers, length: Word,
    log_sum: Lanes, projected: Lanes, scale: Lanes,
) -> None:  # fmt: skip
    """Scores become weights, and the weights' gradients the scores'. `factors` are dropout's."""
    for lane, count in code.vectors(0, length, TOGETHER):
        x, slope, factor = ((each + lane).load(count) for each in (scores, slopes, factors))
        share = exp_below_zero(x - code.fitted(log_sum))
        slope = share * (slope * factor - code.fitted(projected)) * code.fitted(scale)
        (slopes + lane).store(x.choose(x == -math.inf, 0, slope), count)
        (scores + lane).store(share * factor, count)
