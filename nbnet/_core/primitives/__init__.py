"""The few operators that a backend must run and that need a gradient of their own."""

from . import (
    control_flow,
    convolution,
    exact,
    gather,
    join,
    matmul,
    numpy_calls,
    order,
    plumbing,
    pointwise,
    random_bits,
    reduce,
    scan,
    subgraph,
    subscript,
    together,
    transpose,
)
