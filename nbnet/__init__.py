"""nbnet: a notebook-first deep learning framework with the interface of MXNet 1.9."""

from . import (
    _display,
    attribute,
    autograd,
    base,
    callback,
    context,
    contrib,
    debug,
    engine,
    error,
    executor,
    gluon,
    image,
    initializer,
    io,
    kvstore,
    lr_scheduler,
    metric,
    model,
    module,
    monitor,
    name,
    ndarray,
    numpy,
    numpy_extension,
    operator,
    optimizer,
    profiler,
    random,
    recordio,
    registry,
    rnn,
    runtime,
    subgraph,
    symbol,
    util,
    visualization,
)
from ._core.ir.errors import DTypeError, MXNetError, ShapeError
from .attribute import AttrScope
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .util import (
    is_np_array,
    is_np_shape,
    np_array,
    np_shape,
    set_np_shape,
    use_np,
    use_np_array,
    use_np_shape,
)

__version__ = "0.1.0"

nd = ndarray
np = numpy
npx = numpy_extension
sym = symbol
img = image
init = initializer
kv = kvstore
mod = module
mon = monitor
rnd = random
viz = visualization


def __getattr__(name: str) -> object:
    if name != "test_utils":  # loaded on first use, since numpy.testing is slow to import
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    import importlib

    return importlib.import_module(f"{__name__}.{name}")


_display.join_notebook()
