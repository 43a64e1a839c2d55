"""Which call a step of a definition serves, so that an overflow in the step can name that call."""

import re

from ..ir.op import Op


def caller_of(op: Op) -> str:
    """The name by which the user called `op`, or the operator that it is a step of."""
    return vars(op).get("_caller") or re.sub(r"^_np[ix]?_|_[lr]scalar$", "", op.name)


def serving(op: Op, caller: str) -> Op:
    """`op` as a step of `caller`. It has a key of its own, since a kernel holds the name."""
    step = op.with_scalars(op.scalars)
    vars(step).update(_caller=caller, key=(op.key, caller))
    return step
