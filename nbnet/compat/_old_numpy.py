"""Names that NumPy had when MXNet was current, and has removed since."""

import os

import numpy as np

SWITCH = "NBNET_NUMPY_ALIASES"

_REMOVED = {
    "int": int,
    "float": float,
    "complex": complex,
    "object": object,
    "str": str,
    "unicode": str,
    "float_": np.float64,
    "complex_": np.complex128,
    "string_": np.bytes_,
    "unicode_": np.str_,
    "Inf": np.inf,
    "Infinity": np.inf,
    "infty": np.inf,
    "PINF": np.inf,
    "NINF": -np.inf,
    "PZERO": 0.0,
    "NZERO": -0.0,
    "NaN": np.nan,
    "NAN": np.nan,
    "product": np.prod,
    "cumproduct": np.cumprod,
    "alltrue": np.all,
    "sometrue": np.any,
    "round_": np.round,
    "trapz": np.trapezoid,
    "row_stack": np.vstack,
    "in1d": lambda values, *args, **kwargs: np.isin(values, *args, **kwargs).ravel(),
    "asscalar": lambda array: array.item(),
}


def restore() -> None:
    os.environ[SWITCH] = "1"  # for worker processes
    for name, value in _REMOVED.items():
        vars(np).setdefault(name, value)
