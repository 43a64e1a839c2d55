"""nbnet: a notebook-first deep learning framework with the interface of MXNet 1.9."""

import importlib as _importlib
from typing import TYPE_CHECKING

from . import (
    attribute,
    autograd,
    base,
    context,
    engine,
    error,
    executor,
    initializer,
    kvstore,
    lr_scheduler,
    name,
    ndarray,
    numpy,
    numpy_extension,
    operator,
    optimizer,
    random,
    registry,
    runtime,
    subgraph,
    symbol,
    util,
)
from ._core import ADVISERS as _ADVISERS
from ._core import CELL_NAMERS as _CELL_NAMERS
from ._core import DTypeError, MXNetError, ShapeError
from ._frontend import display as _display
from ._frontend.numpy_face import numpy_face as _numpy_face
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
sym = symbol
init = initializer
kv = kvstore
rnd = random
np = numpy
npx = numpy_extension

_numpy_face.provide(np, npx)

# Loaded on first use, which keeps `import nbnet` quick. None of them registers an operator.
_LAZY = {
    each: each
    for each in (
        "callback",
        "compat",
        "contrib",
        "debug",
        "distributed",
        "gluon",
        "image",
        "io",
        "metric",
        "model",
        "module",
        "monitor",
        "onnx",
        "profiler",
        "recordio",
        "rnn",
        "test_utils",
        "visualization",
    )
}
_LAZY |= {"img": "image", "mod": "module", "mon": "monitor", "viz": "visualization"}

if TYPE_CHECKING:
    from . import (
        callback,
        compat,
        contrib,
        debug,
        distributed,
        gluon,
        image,
        io,
        metric,
        model,
        module,
        monitor,
        onnx,
        profiler,
        recordio,
        rnn,
        test_utils,
        visualization,
    )
    from ._torch import from_torch


def __getattr__(wanted: str) -> object:
    if wanted == "from_torch":
        return _importlib.import_module("._torch", __name__).from_torch
    if wanted not in _LAZY:
        raise AttributeError(f"module '{__name__}' has no attribute '{wanted}'")
    return globals().setdefault(wanted, _importlib.import_module(f".{_LAZY[wanted]}", __name__))


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY, "from_torch"})


__all__ = [each for each in __dir__() if each[0] != "_" and each != "TYPE_CHECKING"]

_ADVISERS.append(_display.advice)
_CELL_NAMERS.append(_display.cell_name)
_display.join_notebook()
