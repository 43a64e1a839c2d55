"""`mx.npx`: what deep learning needs beside `mx.np`."""

from typing import Any as _Any

from .. import ndarray as _nd
from .. import symbol as _sym
from .._core import suggestion as _suggestion
from ..context import Context, cpu, cpu_pinned, current_context, gpu, gpu_memory_info, num_gpus
from ..ndarray import waitall
from ..util import is_np_array, is_np_shape, reset_np, set_np, use_np, use_np_array, use_np_shape
from . import image, random
from ._attention import rotary_embedding, scaled_dot_product_attention
from ._classic import for_np as _for_np
from ._functions import constraint_check, load, nonzero, reshape, save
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
    "gelu_tanh": "gelu_tanh",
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
    "rms_norm": "rms_norm",
    "rnn": "RNN",
    "roi_pooling": "ROIPooling",
    "sequence_mask": "SequenceMask",
    "shape_array": "shape_array",
    "sigmoid": "sigmoid",
    "silu": "silu",
    "slice": "slice",
    "smooth_l1": "smooth_l1",
    "softmax": "softmax",
    "topk": "topk",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *_CLASSIC})


def __getattr__(name: str) -> _Any:
    if name == "__all__":
        return [each for each in __dir__() if each[0] != "_"]
    if name not in _CLASSIC:
        raise AttributeError(f"npx has no `{name}`.{_suggestion(name, _CLASSIC)}")
    return globals().setdefault(name, _for_np(_nd._internal, _sym._internal, _CLASSIC[name], name))
