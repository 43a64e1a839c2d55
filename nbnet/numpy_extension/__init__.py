"""`mx.npx`: what deep learning needs beside `mx.np`."""

from typing import Any as _Any

from .. import ndarray as _nd
from .. import symbol as _sym
from .._core import suggestion as _suggestion
from ..context import Context, cpu, cpu_pinned, current_context, gpu, gpu_memory_info, num_gpus
from ..ndarray import waitall
from ..numpy import _call
from ..util import is_np_array, is_np_shape, reset_np, set_np, use_np, use_np_array, use_np_shape
from ..util import np_shape as _np_shape
from . import image, random
from ._classic import for_np as _for_np
from .random import seed

_CLASSIC = {
    "activation": "Activation",
    "arange_like": "_contrib_arange_like",
    "batch_dot": "batch_dot",
    "batch_flatten": "Flatten",
    "batch_norm": "BatchNorm",
    "cast": "Cast",
    "convolution": "Convolution",
    "deconvolution": "Deconvolution",
    "dropout": "Dropout",
    "embedding": "Embedding",
    "erf": "erf",
    "erfinv": "erfinv",
    "fully_connected": "FullyConnected",
    "gamma": "gamma",
    "gammaln": "gammaln",
    "gather_nd": "gather_nd",
    "layer_norm": "LayerNorm",
    "leaky_relu": "LeakyReLU",
    "log_softmax": "log_softmax",
    "multibox_detection": "_contrib_MultiBoxDetection",
    "multibox_prior": "_contrib_MultiBoxPrior",
    "multibox_target": "_contrib_MultiBoxTarget",
    "one_hot": "one_hot",
    "pick": "pick",
    "pooling": "Pooling",
    "relu": "relu",
    "reshape_like": "reshape_like",
    "rnn": "RNN",
    "roi_pooling": "ROIPooling",
    "sequence_mask": "SequenceMask",
    "shape_array": "shape_array",
    "sigmoid": "sigmoid",
    "slice": "slice",
    "smooth_l1": "smooth_l1",
    "softmax": "softmax",
    "topk": "topk",
}


def reshape(
    a: _Any, newshape: _Any, reverse: bool = False, order: str = "C", out: _Any = None
) -> _Any:
    """A copy in another shape, whose codes use up the input's axes from the left.

    -1 takes what is left, -2 keeps an axis, -3 drops one of size 1, -4 keeps all the rest, -5 joins
    two, and -6 splits one into the next two sizes. `reverse` reads both shapes from the right.
    """
    return _call.apply("_npx_reshape", a, newshape=newshape, reverse=reverse, order=order, out=out)


def nonzero(a: _Any) -> _Any:
    """A row of indices for each element that is not 0."""
    return _call.apply("_npx_nonzero", a)


def constraint_check(data: _Any, msg: str = "A constraint was broken.") -> _Any:
    """True if all of `data` is. Otherwise reading the result raises a ValueError with `msg`."""
    return _call.apply("_npx_constraint_check", data, msg=msg)


def load(file: _Any) -> _Any:
    """What `save` wrote, as `np` arrays: a dict if they have names, and otherwise a list."""
    loaded = _nd.load(file)
    if isinstance(loaded, dict):
        return {name: each.as_np_ndarray() for name, each in loaded.items()}
    return [each.as_np_ndarray() for each in loaded]


def save(file: _Any, arr: _Any) -> None:
    """Save an array, a list of them or a dict of them by name, in MXNet's format."""
    with _np_shape():
        _nd.save(file, arr)


def __dir__() -> list[str]:
    return sorted({*globals(), *_CLASSIC})


def __getattr__(name: str) -> _Any:
    if name == "__all__":
        return [each for each in __dir__() if each[0] != "_"]
    if name not in _CLASSIC:
        raise AttributeError(f"npx has no `{name}`.{_suggestion(name, _CLASSIC)}")
    return globals().setdefault(name, _for_np(_nd._internal, _sym._internal, _CLASSIC[name], name))
