"""nbnet: a notebook-first deep learning framework with the interface of MXNet 1.9."""

from . import attribute, autograd, base, context, executor, name, ndarray, symbol
from ._core.ir.errors import DTypeError, MXNetError, ShapeError
from .attribute import AttrScope
from .context import Context, cpu, cpu_pinned, current_context, gpu

__version__ = "0.1.0"

nd = ndarray
sym = symbol
