"""Running code that was written for MXNet, without changing it."""

import os as _os

from .. import context as _context
from .._frontend.warnings import warn as _warn
from . import _alias, _old_numpy

__all__ = ["install"]


def install(*, gpu_as_cpu: bool = False, numpy_aliases: bool = False) -> None:
    """Make `import mxnet` give nbnet, here and in worker processes. `__version__` becomes 1.9.1.

    Call it before anything imports `mxnet`. A further call can turn an option on, but not off.

    Args:
        gpu_as_cpu: let `gpu(i)` mean `cpu(i)`, for code that was written for a GPU.
        numpy_aliases: put back names that NumPy has removed, such as `np.int` and `np.float`.
    """
    _alias.install()
    if numpy_aliases or _os.environ.get(_old_numpy.SWITCH) == "1":
        _old_numpy.restore()
    if gpu_as_cpu and not _context._gpu_means_cpu():
        _context._let_gpu_mean_cpu()
        _warn("From now on gpu(i) means cpu(i), so what asks for a GPU runs on the CPU.")
