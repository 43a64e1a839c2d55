"""For each ATen operator, a function of `np` values that takes its arguments in PyTorch's order.

Operands arrive in the type that PyTorch computes in, and a result is cast to the type that it
gives. So a rule can leave a `dtype` argument alone.
"""

from . import (
    attention,
    creation,
    elementwise,
    images,
    indexing,
    layers,
    reductions,
    resampling,
    shapes,
)
from ._registry import RULES
from .creation import RANDOM
