"""Cases for the kernels that only a GPU has, or that it writes in its own way."""

import numpy as np

import nbnet as mx
from nbnet._core.ir.op import make
from tests.cuda.cases import indices, values

mx.np  # noqa: B018  (it registers its operators)


def attention_cases():
    def attention(*mask, queries=5, layout="BHLD", **settings):
        sizes = (4, queries, 3), (2, 6, 3), (2, 6, 2)
        arrays = [values(3, *shape, seed=seed) for seed, shape in enumerate(sizes)]
        arrays = [x.swapaxes(1, 2).copy() if layout == "BLHD" else x for x in arrays]
        op = make("scaled_dot_product_attention", use_mask=bool(mask), layout=layout, **settings)
        return op.in_mode(True), [*arrays, *mask]

    yield attention(causal=True, layout="BLHD", p=0.3)
    yield attention(causal=True, queries=8)  # the first two see nothing
    flags = indices(3, 1, 5, 6, below=2, dtype="?")
    flags[1, 0, 2] = False
    yield attention(flags, scale=0.7)
    for layout, new in ("BLHD", (2, 3, 2, 4)), ("BHLD", (2, 2, 1, 4)):
        query = values(*new).repeat(2, 1 + (layout == "BLHD"))
        cache = values(2, 2, 2, 9, 4)
        cache[:, :, :, 4:] = np.nan
        arrays = [query, values(*new, seed=1), values(*new, seed=2), *cache, np.array([4])]
        yield make("cached_attention", layout=layout), arrays


def _integers():
    a, b = values(3, 5, dtype="i8"), indices(3, 5, below=12, dtype="i8")
    yield make("broadcast_power"), [a, b]
    yield make("_npx_gcd"), [a * 6, b * 4]
    yield make("round"), [a << 55]
    yield make("_recurrence", axis=1), [a.astype("i4"), b.astype("i4")]
    for dtype in "u1", "?":
        shares = indices(300, below=2, dtype=dtype)
        yield make("_backward_gather_nd", shape=(3, 5)), [shares, indices(2, 300, below=3)]


def _calls():
    yield make("_attention_mask", num_args=1), [indices(2, 3, below=2)]
    yield make("softmax", use_length=True, dtype="float32"), [values(3, 5, dtype="f8"), indices(3, below=6, dtype="i4")]
    yield make("_ravel_multi_index", shape=(-1, 3, 4)), [indices(3, 7, below=3)]
    yield make("_unravel_index", shape=(-1, 3, 4)), [indices(2, 7, below=99)]
    yield make("_npx_unravel_index", shape=(2, 3, 4)), [indices(7, below=48, dtype="i8") - 24]


def gpu_cases():
    yield from attention_cases()
    yield from _integers()
    yield from _calls()
    yield make("_fft", axis=1), [values(2, 60, 3, 2)]
    yield from ((make("_fft", inverse=True), [values(2, size, 2)]) for size in (1, 8, 17))
