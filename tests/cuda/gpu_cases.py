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
    yield (
        make("softmax", use_length=True, dtype="float32"),
        [values(3, 5, dtype="f8"), indices(3, below=6, dtype="i4")],
    )
    yield make("_ravel_multi_index", shape=(-1, 3, 4)), [indices(3, 7, below=3)]
    yield make("_unravel_index", shape=(-1, 3, 4)), [indices(2, 7, below=99)]
    yield make("_npx_unravel_index", shape=(2, 3, 4)), [indices(7, below=48, dtype="i8") - 24]


def _histograms():
    x = np.append(values(300).round(1), np.array([np.nan, 1.5], "f4"))
    yield make("_histogram", bin_cnt=10, range=(-1.5, 1.5)), [x]
    yield make("_histogram"), [x, np.array([-1, 0, 0, 0.3, 1.5], "f4")]
    yield make("_npi_histogram", num_args=1, bin_cnt=30), [np.linspace(-1.7, 1.3, 31)]  # its edges
    yield from ((make("_npi_histogram", num_args=1, bin_cnt=7), [x[:n]]) for n in (1, 300))


def _ctc():
    scores, labels = values(6, 4, 4), np.array([[1, 1, 2], [3, 0, 0], [0, 0, 0], [2, 2, 2]], "f4")
    yield make("CTCLoss"), [scores, labels]
    op = make("CTCLoss", use_data_lengths=True, use_label_lengths=True, blank_label="last")
    yield op, [scores, labels % 3, np.array([6, 0, 3, 4], "f4"), np.array([3, 0, 2, 3], "f4")]


def boxes(*shape, seed=0, size=1):
    rng = np.random.default_rng(seed)
    low = rng.uniform(0, 0.6, (*shape, 2))
    return (np.concatenate([low, low + rng.uniform(0.1, 0.4, low.shape)], -1) * size).astype("f4")


def _boxes():
    rows = np.dstack([indices(2, 300, below=3), values(2, 300).round(1), boxes(2, 300)])
    yield make("_contrib_box_nms", overlap_thresh=0.3), [rows]
    yield make("_contrib_box_nms", id_index=0, background_id=1, topk=40, in_format="center"), [rows]
    yield make("_contrib_box_nms", topk=0), [rows[:, :5]]
    for settings in {"threshold": 0.5}, {"threshold": 0, "is_ascend": True, "topk": 2}:
        yield make("_contrib_bipartite_matching", **settings), [values(2, 40, 9).round(1)]
    anchors, scores = boxes(1, 70), values(3, 4, 70)
    label = np.dstack([indices(3, 4, below=3), boxes(3, 4, seed=1)])
    label[1, 2, 0] = label[2, 0, 0] = -1
    for ratio in -1, 3:
        op = make("_contrib_MultiBoxTarget", negative_mining_ratio=ratio, overlap_threshold=0.4)
        yield op, [anchors, label, scores]
    for settings in (
        {"nms_topk": 30},
        {"force_suppress": True, "clip": False},
        {"nms_threshold": -1},
    ):
        op = make("_contrib_MultiBoxDetection", threshold=0.5, **settings)
        yield op, [scores, values(3, 280), anchors]
    sizes = np.array([[60, 80, 1], [48, 70, 1.5]], "f4")
    for settings in {"output_score": True, "rpn_pre_nms_top_n": 20}, {"iou_loss": True}:
        op = make("_contrib_MultiProposal", scales=(1, 2), rpn_post_nms_top_n=25, **settings)
        yield op, [values(2, 12, 4, 5), values(2, 24, 4, 5) / 3, sizes]


def _regions():
    images = values(2, 6, 7, 9)
    rois = np.hstack([np.array([[1], [0], [-1], [1]], "f4"), boxes(4, size=30) - 4])
    common = {"pooled_size": (2, 3), "spatial_scale": 0.5}
    yield make("ROIPooling", **common), [images.round(), rois]
    for settings in {}, {"sample_ratio": 2, "aligned": True, "position_sensitive": True}:
        yield make("_contrib_ROIAlign", **common, **settings), [images, rois]
    op = make("_image_random_hue", min_factor=0.3, max_factor=0.3)
    yield op, [indices(2, 4, 5, 3, below=4)]


def gpu_cases():
    yield from attention_cases()
    yield from _integers()
    for family in _calls, _histograms, _ctc, _boxes, _regions:
        yield from family()
    yield make("_fft", axis=1), [values(2, 60, 3, 2)]
    yield from ((make("_fft", inverse=True), [values(2, size, 2)]) for size in (1, 8, 17))
