"""The few operators that a backend must run and that need a gradient of their own."""

from . import (
    control_flow,
    exact,
    numpy_calls,
    plumbing,
    pointwise,
    subgraph,
    subscript,
    together,
    transpose,
)
