"""Names that code written for MXNet takes from `mxnet.base`."""

import os
from typing import Any

import numpy as np

from ._core import MXNetError, UnsupportedError

__all__ = [
    "MXNetError",
    "NotImplementedForSymbol",
    "NotSupportedForSparseNDArray",
    "data_dir",
    "integer_types",
    "mx_real_t",
    "numeric_types",
    "py_str",
    "string_types",
]

string_types = (str,)
integer_types = (int, np.integer)
numeric_types = (float, int, np.generic)
mx_real_t = np.float32


class NotImplementedForSymbol(MXNetError):  # noqa: N818
    """Something that needs values or a known shape was asked of a Symbol."""


class NotSupportedForSparseNDArray(UnsupportedError):  # noqa: N818
    """Something that needs a dense array was asked of a sparse one."""


def py_str(text: bytes) -> str:
    """UTF-8 bytes as a string."""
    return text.decode()


def data_dir() -> str:
    """The folder in which MXNet keeps models and data: `MXNET_HOME`, or `~/.mxnet`."""
    return os.environ.get("MXNET_HOME") or os.path.expanduser("~/.mxnet")


def _as_list(obj: Any) -> Any:
    return obj if isinstance(obj, list | tuple) else [obj]
