"""Names that code written for MXNet takes from `mxnet.base`."""

import numpy as np

from ._core.ir.errors import MXNetError

__all__ = [
    "MXNetError",
    "NotImplementedForSymbol",
    "integer_types",
    "numeric_types",
    "string_types",
]

string_types = (str,)
integer_types = (int, np.integer)
numeric_types = (float, int, np.generic)


class NotImplementedForSymbol(MXNetError):  # noqa: N818
    """Something that needs values or a known shape was asked of a Symbol."""
