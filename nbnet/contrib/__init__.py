"""Less common parts of MXNet's interface."""

from ..ndarray import contrib as ndarray
from ..symbol import contrib as symbol
from . import amp, autograd, io, onnx, quantization, text

nd, sym = ndarray, symbol
