"""Other names that MXNet has for operators, and which old graphs use."""

from ..ir.op import OPERATORS, lookup
from ..primitives import plumbing  # noqa: F401
from . import arithmetic, convolution, normalization, pooling, reshape  # noqa: F401

_CAPITALISED = """
    Plus Minus Mul Div Mod Power Maximum Minimum Hypot Equal Not_Equal Greater Greater_Equal
    Lesser Lesser_Equal Logical_And Logical_Or Logical_Xor
"""
_REFLECTED = ("Minus", "Div", "Mod", "Power")

_OLD_NAMES = {
    **{f"_{name}": f"_{name.lower()}" for name in _CAPITALISED.split()},
    **{f"_{n.replace('_', '')}Scalar": f"_{n.lower()}_scalar" for n in _CAPITALISED.split()},
    **{f"_R{name}Scalar": f"_r{name.lower()}_scalar" for name in _REFLECTED},
    "_copyto": "_copy",
    "_grad_add": "elemwise_add",
    "BatchNorm_v1": "BatchNorm",
    "Convolution_v1": "Convolution",
    "Pooling_v1": "Pooling",
}

for _old, _name in _OLD_NAMES.items():
    OPERATORS[_old] = lookup(_name)
    OPERATORS[_old].aliases += (_old,)
