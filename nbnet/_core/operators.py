"""The core's face for defining an operator, and for telling families of them apart."""

from .ir.attributes import REQUIRED, declare, to_text
from .ir.dim import Dim, Origin, Undecided
from .ir.equations import Equations, Operand, Unknowns
from .ir.op import OPERATORS, Op, is_registered, lookup, no_gradient, register
from .library.bands import band
from .library.colours import (
    COLOUR_AXES,
    COLOUR_VARIANCES,
    with_brightness,
    with_contrast,
    with_hsl,
    with_lighting,
    with_saturation,
)
from .library.creation import Shaped
from .library.creation import Source as SourceOp
from .library.dot_attention import Attention, CachedAttention, heads_first
from .library.expand import Broadcasting
from .library.join import Splitting
from .library.normalization import BatchNorm, BatchNormBackward, around
from .library.pairing import ROUNDING, pairs_up
from .library.reduce import Reduction
from .library.resampling import AREA, CUBIC, LANCZOS, LINEAR, METHODS, NEAREST, resize, saturated
from .library.slicing import Slicing
from .primitives.control_flow import UNUSED, Cond, Foreach, WhileLoop
from .primitives.numpy_calls import NumpyCall
from .primitives.outputs import numbered_outputs, plain_outputs
from .primitives.plumbing import View
from .primitives.pointwise import BROADCASTING_TWINS, Pointwise
from .primitives.scalar.formula import LEAVES, Formula
from .primitives.scalar.primitives import PRIMITIVES
from .primitives.subscript import Key, is_assignable
from .primitives.terms import ARRAY, Builder, Term
from .primitives.together import Together
from .primitives.transpose import Permutation
from .primitives.window import Window, first_shape, is_channels_last, join_axes

__all__ = [
    "AREA",
    "ARRAY",
    "Attention",
    "BROADCASTING_TWINS",
    "BatchNorm",
    "BatchNormBackward",
    "Broadcasting",
    "Builder",
    "COLOUR_AXES",
    "COLOUR_VARIANCES",
    "CUBIC",
    "CachedAttention",
    "Cond",
    "Dim",
    "Equations",
    "Foreach",
    "Formula",
    "Key",
    "LANCZOS",
    "LEAVES",
    "LINEAR",
    "METHODS",
    "NEAREST",
    "NumpyCall",
    "OPERATORS",
    "Op",
    "Operand",
    "Origin",
    "PRIMITIVES",
    "Permutation",
    "Pointwise",
    "REQUIRED",
    "ROUNDING",
    "Reduction",
    "Shaped",
    "Slicing",
    "SourceOp",
    "Splitting",
    "Term",
    "Together",
    "UNUSED",
    "Undecided",
    "Unknowns",
    "View",
    "WhileLoop",
    "Window",
    "around",
    "band",
    "declare",
    "first_shape",
    "heads_first",
    "is_assignable",
    "is_channels_last",
    "is_registered",
    "join_axes",
    "lookup",
    "no_gradient",
    "numbered_outputs",
    "pairs_up",
    "plain_outputs",
    "register",
    "resize",
    "saturated",
    "to_text",
    "with_brightness",
    "with_contrast",
    "with_hsl",
    "with_lighting",
    "with_saturation",
]
