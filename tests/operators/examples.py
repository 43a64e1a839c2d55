"""Inputs and attributes for operators that the defaults do not fit, by registered name.

An input is a shape, which is filled with distinct numbers, or an array, which is used as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import nbnet as mx
from nbnet._core.ir.op import make
from nbnet._core.primitives.scalar.formula import trace_body


@dataclass(frozen=True)
class Fixed:
    """An input that has no gradient, such as indices or labels."""

    values: object
    dtype: str | None = None  # that of the other inputs by default


@dataclass
class Example:
    inputs: tuple
    attributes: dict = field(default_factory=dict)
    # For an operator whose gradient is not that of its outputs: the number whose gradient it is,
    # from lists of the outputs, the inputs and the head gradients.
    objective: Callable | None = None
    build: Callable | None = None  # makes the Symbol from the inputs, instead of a plain call
    outputs: int | None = None  # how many have a gradient, if not all


def call(*inputs, objective=None, build=None, outputs=None, **attributes):
    return Example(inputs, attributes, objective, build, outputs)


CODES, SCALES = np.arange(-10, 10).reshape(5, 4), np.arange(10).reshape(5, 2) / 8


def svd_without_signs(a):
    return mx.sym.Group(abs(each) for each in mx.sym._internal._svd(a))


def attention_gradients(head, *inputs):
    forward = mx.sym.scaled_dot_product_attention(*inputs)._outputs[0].node
    saved = [mx.sym.Symbol([value]) for value in forward.outputs]
    return mx.sym._internal._attention_backward(head, *inputs, *saved, forward=forward.op)


def picked_log_softmax(data, index):
    pick = mx.sym.pick(data, index)._outputs[0].node.op
    return mx.sym._internal._picked_log_softmax(data, index, pick=pick)


def picked_log_softmax_gradient(data, index, head):
    forward = picked_log_softmax(data, index)._outputs[0].node
    moments = [mx.sym.Symbol([value]) for value in forward.outputs[1:]]
    backward = mx.sym._internal._picked_log_softmax_backward
    return backward(data, index, head, *moments, pick=forward.op.pick)


def unchanged(outputs, inputs, heads):
    return (inputs[0] * heads[0]).sum()


def cross_entropy(outputs, inputs, heads):
    return -np.log(outputs[0][np.arange(len(inputs[1])), inputs[1].astype(int)]).sum()


def logistic_loss(outputs, inputs, heads):
    p, label = outputs[0], inputs[1]
    return -(label * np.log(p) + (1 - label) * np.log(1 - p)).sum() / p.shape[1]


def squared_hinge(outputs, inputs, heads):
    side = np.where(inputs[1][:, None] == np.arange(inputs[0].shape[1]), 1, -1)
    return np.square(np.maximum(1 - side * inputs[0], 0)).sum()


def symmetric(name):
    """These read one triangle, and their gradient is that for a symmetric matrix."""
    operator = getattr(mx.sym._internal, name)
    return lambda a: operator(a + mx.sym.swapaxes(a, -1, -2))


def lower_triangle(name):
    operator, linalg = getattr(mx.sym._internal, name), mx.sym.linalg
    return lambda a: operator(linalg.maketrian(linalg.extracttrian(a)))


class Cube(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] ** 3)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], 3 * in_data[0] ** 2 * out_grad[0])


@mx.operator.register("example_cube")
class CubeProp(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return Cube()


M, CUBE, IMAGES = (2, 3), (2, 3, 2), (2, 2, 4, 3)
PIXELS = (2, 2, 1, 3)
SIGNED = np.array([[-1.3, 0.4, 2.1], [0.7, -0.2, -2.4]])
SQUARE = np.array([[[2.0, 0.3, -0.4], [0.1, 1.5, 0.2], [0.5, -0.6, 3.0]]])
ROWS, LENGTHS = Fixed([2, 0]), Fixed([2, 1, 2])
POINTS = Fixed([[1, 0, 1], [2, 0, 2]])
TARGETS = Fixed([[0.0, 1, 1], [1, 0, 1]])
REGIONS = Fixed([[0, 0.2, 0.3, 2.4, 3.1], [1, 0.9, 0.1, 1.8, 2.6]])
GRID = np.linspace(-0.93, 0.88, 16).reshape(2, 2, 2, 2)
AFFINE = np.array([[0.83, 0.11, 0.04, -0.07, 0.71, 0.13], [0.6, -0.21, 0.1, 0.17, 0.9, -0.06]])
BOXES = np.array([[0, 0.9, 0, 0, 1, 1], [0, 0.6, 0.1, 0, 1, 1], [1, 0.7, 2, 2, 3, 3.0]])
FILTERS = make("Convolution", kernel=(2, 2), num_filter=3, no_bias=True).filters
CSR_INDICES = Fixed([0, 2, 1], "int64"), Fixed([0, 2, 3], "int64")
CSR_DOT = make("_csr_dot", columns=3, transposed=False)
KEY = ((None, None, -1), 1)

EXAMPLES = {
    # Elementwise
    "_formula": [
        call(M, (1, 3), expression=trace_body(lambda a, b: a * a / b, 2)),
    ],
    "abs": [call(SIGNED)],
    "relu": [call(SIGNED)],
    "softsign": [call(SIGNED)],
    "smooth_l1": [call(SIGNED)],
    "hard_sigmoid": [call(SIGNED, alpha=0.3)],
    "arccosh": [call(abs(SIGNED) + 1)],
    "clip": [call(SIGNED, a_min=-1, a_max=1)],
    "Activation": [
        call(SIGNED, act_type=kind) for kind in ("relu", "sigmoid", "tanh", "softrelu", "softsign")
    ],
    "LeakyReLU": [
        *(call(SIGNED, act_type=kind) for kind in ("leaky", "elu", "selu", "gelu")),
        call(SIGNED, (3,), act_type="prelu"),
        call(SIGNED, act_type="rrelu", outputs=1),
    ],
    "add_n": [call(M, M, M)],
    "broadcast_add": [call(M, (1, 3))],
    "broadcast_mul": [call((2, 1), (1, 3)), call(M, build=lambda x: mx.sym.broadcast_mul(x, x))],
    "broadcast_div": [call((3,), M)],
    "broadcast_power": [call(M, (2, 1))],
    "Cast": [call(M, dtype="float64")],
    "_exact_cast": [call(M, dtype="float64", who="Assignment")],
    "amp_cast": [call(M, dtype="float64")],
    "amp_multicast": [call(M, (2,), num_outputs=2)],
    "_contrib_quadratic": [call(M, a=2, b=-1, c=3)],
    "_contrib_gradientmultiplier": [
        call(M, scalar=-2, objective=lambda *lists: -2 * unchanged(*lists))
    ],
    "_contrib_round_ste": [call(M, objective=unchanged)],
    "_contrib_sign_ste": [call(M, objective=unchanged)],
    "Dropout": [call(M), call(CUBE, axes=(1,))],
    "_dropout_again": [call(M, Fixed([7], "int64"), p=0.5, axes=())],
    "Custom": [call(M, op_type="example_cube")],
    # Shapes
    "Reshape": [call(CUBE, shape=(0, -1))],
    "_reshape": [call(M, shape=(3, 2))],
    "reshape_like": [call(M, (3, 2))],
    "_checked_labels": [call(M, kind="leaning", loss="LogisticLoss")],
    "_checked": [call(M, test=lambda x: x > 0, problem="", role="label")],
    "expand_dims": [call(M, axis=1)],
    "squeeze": [call((2, 1, 3))],
    "transpose": [call(M), call(CUBE, axes=(1, 2, 0))],
    "SwapAxis": [call(CUBE, dim1=0, dim2=1)],
    "_broadcast": [call((1, 3), shape=(2, 2, 3))],
    "_matmul": [call(M, (3, 2)), call(CUBE, CUBE, transpose_a=True), call(M, M, transpose_b=True)],
    "_iota": [call(size=4)],
    "_scan": [
        call(CUBE, how=how, axis=1, reverse=reverse)
        for how in ("sum", "prod")
        for reverse in (False, True)
    ]
    + [call(np.array([[2.0, 0, 3, 0, 1]]), how="prod", axis=-1)],
    "_recurrence": [call(M, M, axis=1, reverse=reverse) for reverse in (False, True)],
    "scaled_dot_product_attention": [
        call((1, 2, 2, 2), (1, 1, 3, 2), (1, 1, 3, 2), causal=True),
        call((1, 2, 1, 2), (1, 3, 1, 2), (1, 3, 1, 1), M, use_mask=True, layout="BLHD", p=0.2),
    ],
    "_attention_mask": [call(Fixed([1, 1, 1]), M)],
    "_attention_backward": [call(*[(1, 1, 2, 2)] * 4, build=attention_gradients)],
    "int8_dense": [call((2, 4), Fixed(CODES, "int8"), Fixed(SCALES, "float32"), (5,))],
    "int8_embedding": [call(Fixed([4, 0]), Fixed(CODES, "int8"), SCALES, dtype="float64")],
    "rms_norm": [call(M, (3,))],
    "rotary_embedding": [call((1, 2, 3, 4)), call((1, 2, 1, 3), frequencies=(0.5,), layout="BLHD")],
    "_reduce": [call(CUBE, how=how, shape=(3, 1)) for how in ("sum", "prod", "max")],
    "broadcast_to": [call((1, 3), shape=(2, 0))],
    "broadcast_axis": [call((2, 1), axis=1, size=3)],
    "broadcast_like": [call((1, 3), M)],
    "tile": [call(M, reps=(2, 1, 2))],
    "repeat": [call(M, repeats=2), call(M, repeats=2, axis=0)],
    "Pad": [
        call((1, 1, 3, 3), mode=mode, pad_width=(0, 0, 0, 0, 1, 2, 2, 0))
        for mode in ("constant", "edge", "reflect")
    ],
    "Concat": [call(M, (2, 1)), call(M, build=lambda x: mx.sym.concat(x, x, dim=0))],
    "_rnn_param_concat": [call((3,), (2,), dim=0)],
    "stack": [call(M, M, axis=1)],
    "SliceChannel": [call(M, num_outputs=3, squeeze_axis=True), call(M, num_outputs=3, outputs=1)],
    "_split_v2": [call(M, indices=(0, 1))],
    "depth_to_space": [call((1, 4, 2, 1), block_size=2)],
    "space_to_depth": [call((1, 2, 2, 4), block_size=2)],
    "diag": [call(M, k=1), call((3,), k=-1)],
    # Choosing elements
    "slice": [call(M, begin=(None, 2), end=(None, None), step=(1, -2))],
    "slice_axis": [call(M, axis=1, begin=1, end=None)],
    "slice_like": [call(M, (1, 2))],
    "Crop": [call(IMAGES, h_w=(2, 2), offset=(1, 0))],
    "reverse": [call(M, axis=1)],
    "_getitem": [call(M, selection=KEY)],
    "_getitem_backward": [call((2,), selection=KEY, shape=M)],
    "take": [call(M, Fixed([[2, 0], [2, -2]]), axis=1), call(M, Fixed([7, -1]), mode="clip")],
    "_backward_take": [call(M, Fixed([1, 1]), shape=(3, 3))],
    "batch_take": [call(M, ROWS)],
    "_take_along": [call(M, POINTS, axis=1)],
    "_add_along": [call(M, POINTS, axis=1, size=4)],
    "fill_element_0index": [call(M, (2,), ROWS)],
    "gather_nd": [call(M, POINTS)],
    "scatter_nd": [call((2,), Fixed([[1, 0], [2, 0]]), shape=M)],
    "_backward_gather_nd": [call((3,), POINTS, shape=M)],
    "where": [call(TARGETS, M, M), call(ROWS, M, M)],
    "pick": [call(M, ROWS)],
    "_picked_log_softmax": [call(M, ROWS, build=picked_log_softmax)],
    "_picked_log_softmax_backward": [call(M, ROWS, (2,), build=picked_log_softmax_gradient)],
    "_pick_backward": [call((2,), ROWS, axis=1, mode="clip", shape=M)],
    "Embedding": [call(POINTS, (3, 2), input_dim=3, output_dim=2)],
    "_embedding_backward": [call(CUBE, POINTS, shape=(3, 2))],
    "_contrib_boolean_mask": [call((3, 2), Fixed([1, 0, 1]))],
    "_contrib_index_copy": [call((3, 3), ROWS, M), call((3, 3), Fixed([1, 1]), M)],
    "_scatter_set_nd": [call(M, (3,), POINTS, shape=M), call(M, (3,), Fixed([1]), shape=M)],
    "topk": [call(M, k=2, ret_typ="value"), call(M, axis=0, ret_typ="both", outputs=1)],
    "_sample_multinomial": [
        call(M, build=lambda p: mx.sym.random.multinomial(p, 4, get_prob=True)[1])
    ],
    # Sparse arrays
    "cast_storage": [call(M, stype=stype) for stype in ("default", "csr", "row_sparse")],
    "_sparse_retain": [call((3, 2), ROWS)],
    "_contrib_SparseEmbedding": [call(POINTS, (3, 2), input_dim=3, output_dim=2)],
    "_csr_dot": [
        call(Fixed([1, 2, 3]), *CSR_INDICES, (3, 2), columns=3, transposed=False),
        call(Fixed([1, 2, 3]), *CSR_INDICES, (2,), columns=3, transposed=True),
    ],
    "_csr_product": [
        call((3, 2), Fixed([1, 2, 3]), *CSR_INDICES, owner=CSR_DOT, rows=2),
    ],
    # Reductions
    "sum": [call(M), call(CUBE, axis=1, exclude=True)],
    "mean": [call(CUBE, axis=(0, 2), keepdims=True)],
    "max": [call(M, axis=1)],
    "prod": [call(M, axis=0), call(SIGNED * [[1, 0, 1], [1, 0, 0]], axis=1)],
    "nanprod": [call(M, axis=0), call(SIGNED * [[1, 0, 1], [1, 0, 0]], axis=1)],
    "norm": [call(M), call(SIGNED, ord=1, axis=1)],
    "multi_sum_sq": [  # whose output is float32, too coarse for small steps
        call(M, (2,), objective=lambda y, x, g: g[0] @ [np.square(each).sum() for each in x])
    ],
    "moments": [call(M, axes=(1,))],
    "_np_cumsum": [call(M), call(M, axis=1)],
    # Products and linear algebra
    "dot": [call(M, (3, 2)), call(M, (3, 2), transpose_a=True, transpose_b=True)],
    "batch_dot": [call(CUBE, CUBE, transpose_a=True), call(CUBE, CUBE, transpose_b=True)],
    "FullyConnected": [
        call(CUBE, (2, 6), (2,), num_hidden=2),
        call(CUBE, (3, 2), num_hidden=3, no_bias=True, flatten=False),
    ],
    "khatri_rao": [call(M, (3, 3))],
    "_linalg_gemm": [call(M, M, (3, 3), transpose_a=True, alpha=2, beta=-1)],
    "_linalg_gemm2": [call(CUBE, CUBE, transpose_b=True, alpha=2)],
    "_linalg_trmm": [call(SQUARE, (1, 3, 2)), call(SQUARE, (1, 2, 3), rightside=True, lower=False)],
    "_linalg_trsm": [
        call(SQUARE, (1, 3, 2), transpose=True),
        call(SQUARE, (1, 2, 3), rightside=True, lower=False),
    ],
    "_linalg_potrf": [call(SQUARE, build=symmetric("_linalg_potrf"))],
    "_linalg_syevd": [call(SQUARE, build=symmetric("_linalg_syevd"))],
    "_linalg_potri": [call(SQUARE, build=lower_triangle("_linalg_potri"))],
    "_linalg_gelqf": [call(SIGNED)],
    "_linalg_slogdet": [call(SQUARE)],
    "_linalg_det": [call(SQUARE)],
    "_cofactors": [call(SQUARE)],
    "_linalg_inverse": [call(SQUARE)],
    "_solve": [
        call(SQUARE, (1, 3, 2), triangle=part, transposed=turned)
        for part in (None, "lower", "upper")
        for turned in (False, True)
    ],
    "_cholesky": [call(SQUARE, build=symmetric("_cholesky"))],
    "_eigh": [call(SQUARE, build=symmetric("_eigh"))],
    "_slogdet": [call(SQUARE), call(-SQUARE[0])],
    "_qr": [call(SIGNED), call(SIGNED.T), call(SQUARE)],
    "_fft": [call(CUBE), call(CUBE, axis=0, inverse=True)],
    "_pinv": [call(shape, Fixed(1e-6)) for shape in ((2, 3), (3, 2))],
    "_svd": [call(shape, build=svd_without_signs) for shape in ((2, 3), (3, 2))],
    "_linalg_sumlogdiag": [call(SQUARE)],
    "_linalg_extractdiag": [call(SQUARE, offset=1)],
    "_linalg_extracttrian": [call(SQUARE, lower=False)],
    # Layers
    "Convolution": [
        call(IMAGES, (2, 2, 2, 2), (2,), kernel=(2, 2), num_filter=2, stride=(2, 1), pad=(1, 0)),
        call((1, 2, 5), (2, 1, 2), kernel=(2,), num_filter=2, num_group=2, dilate=2, no_bias=True),
    ],
    "Deconvolution": [
        call(
            (1, 2, 2, 3), (2, 1, 2, 2), (1,), kernel=(2, 2), num_filter=1, stride=(2, 1), no_bias=0
        )
    ],
    "_convolve": [call((1, 2, 3, 3), (3, 2, 2, 2), filters=FILTERS, shape=(1, 3, 2, 2))],
    "_convolution_data_gradient": [
        call((1, 3, 2, 2), (3, 2, 2, 2), filters=FILTERS, shape=(1, 2, 3, 3))
    ],
    "_convolution_weight_gradient": [
        call((1, 3, 2, 2), (1, 2, 3, 3), filters=FILTERS, shape=(3, 2, 2, 2))
    ],
    "Pooling": [
        call(IMAGES, kernel=(2, 2), pool_type="max"),
        call(IMAGES, kernel=(3, 2), pool_type="avg", pad=(1, 1), count_include_pad=False),
        call(
            (1, 2, 5), kernel=(2,), pool_type="lp", p_value=2, stride=2, pooling_convention="full"
        ),
        call(IMAGES, pool_type="sum", global_pool=True),
    ],
    "_with_states_set": [call(CUBE, Fixed([1, 2]), Fixed([3, 4]))],
    "BatchNorm": [
        call(CUBE, (3,), (3,), Fixed([0, 1, 0]), Fixed([1, 2, 3]), fix_gamma=False, **more)
        for more in ({}, {"use_global_stats": True})
    ],
    "_contrib_SyncBatchNorm": [
        call(CUBE, (3,), (3,), Fixed([0, 1, 0]), Fixed([1, 2, 3]), fix_gamma=False, key="one")
    ],
    "LayerNorm": [call(M, (3,), (3,)), call(CUBE, (3,), (3,), axis=1)],
    "InstanceNorm": [call((2, 2, 3), (2,), (2,))],
    "GroupNorm": [call((2, 4, 2), (2,), (2,), num_groups=2)],
    "L2Normalization": [call(CUBE, mode=mode) for mode in ("instance", "channel", "spatial")],
    "LRN": [call((1, 4, 2, 1), nsize=3, alpha=0.5)],
    "softmax": [call(M, axis=0, temperature=2), call(M, Fixed([2, 3], "int32"), use_length=True)],
    "_softmax_backward": [call(M, M, axis=1, log=log, scale=2) for log in (False, True)],
    "RNN": [
        call((2, 2, 1), (40,), (1, 2, 2), (1, 2, 2), state_size=2, num_layers=1, mode="lstm"),
        call(
            *((3, 1, 1), (54,), (4, 1, 1)),
            state_size=1,
            num_layers=2,
            mode="gru",
            bidirectional=True,
            state_outputs=True,
        ),
        call((2, 2, 1), (8,), (2, 2, 1), state_size=1, num_layers=2, mode="rnn_tanh", p=0.5),
    ],
    "SequenceMask": [call(CUBE, LENGTHS, use_sequence_length=True)],
    "SequenceLast": [call(CUBE, LENGTHS, use_sequence_length=True)],
    "SequenceReverse": [call(CUBE, LENGTHS, use_sequence_length=True)],
    # Images
    "_image_to_tensor": [  # whose output is float32, too coarse for small steps
        call(shape, objective=lambda y, x, g: (np.moveaxis(x[0], -1, -3) * g[0]).sum() / 255)
        for shape in (CUBE, IMAGES)
    ],
    "_image_normalize": [call(CUBE, mean=(1, 2), std=(2, 3))],
    "_image_crop": [call(IMAGES, x=1, y=0, width=2, height=1)],
    "_image_flip_left_right": [call(CUBE)],
    "_image_flip_top_bottom": [call(IMAGES)],
    "_image_resize": [
        call(IMAGES, size=size, interp=method) for size in ((3, 1), (5, 3)) for method in range(5)
    ],
    "_cvcopyMakeBorder": [
        call(CUBE, top=1, bot=0, left=2, right=1, type=kind, values=(3,)) for kind in range(5)
    ],
    "_image_random_flip_left_right": [call((5, 1, 2, 1))],
    "_image_random_flip_top_bottom": [call((5, 2, 1, 1))],
    "_image_adjust_lighting": [call(PIXELS, alpha=(0.1, -0.2, 0.3))],
    "_image_random_lighting": [call(PIXELS)],
    **{
        f"_image_random_{name}": [call(PIXELS, min_factor=0.5, max_factor=1.5)]
        for name in ("brightness", "contrast", "saturation")
    },
    "UpSampling": [
        call((1, 1, 2, 2), (1, 1, 1, 1), scale=2, sample_type="nearest"),
        call((1, 2, 2, 2), (2, 1, 4, 4), scale=2, sample_type="bilinear", num_filter=2),
    ],
    "_contrib_AdaptiveAvgPooling2D": [call(IMAGES, output_size=(3, 2))],
    "_mix_rows": [
        call(M, method="edges", size=2, new=7),
        call(M, method="mean", size=5, new=2, transposed=True),
    ],
    "_contrib_BilinearResize2D": [call(IMAGES, height=3, width=5)],
    "ROIPooling": [call(IMAGES, REGIONS, pooled_size=(2, 2), spatial_scale=1)],
    "_contrib_ROIAlign": [call(IMAGES, REGIONS, pooled_size=(2, 2), spatial_scale=1)],
    "_contrib_DeformableConvolution": [
        call((1, 2, 3, 2), (1, 8, 2, 1), (2, 2, 2, 2), (2,), kernel=(2, 2), num_filter=2)
    ],
    "_contrib_ModulatedDeformableConvolution": [
        call(
            (1, 2, 3, 2),
            (1, 8, 2, 1),
            (1, 4, 2, 1),
            (2, 2, 2, 2),
            (2,),
            kernel=(2, 2),
            num_filter=2,
        )
    ],
    "BilinearSampler": [call(IMAGES, GRID)],
    "GridGenerator": [
        call((2, 6), transform_type="affine", target_shape=(2, 3)),
        call(IMAGES, transform_type="warp"),
    ],
    "SpatialTransformer": [
        call(IMAGES, AFFINE, target_shape=(2, 2), transform_type="affine", sampler_type="bilinear")
    ],
    "_contrib_box_iou": [call(BOXES[:2, 2:], BOXES[1:, 2:] + 0.25)],
    "_contrib_box_decode": [call((1, 2, 4), (1, 2, 4), std0=0.1)],
    "_contrib_box_nms": [call(BOXES), call(BOXES + 0.05, out_format="center")],
    "_contrib_PSROIPooling": [
        call((1, 4, 3, 3), Fixed([[0, 0, 0, 2, 2]]), pooled_size=2, output_dim=1, spatial_scale=1)
    ],
    "_contrib_RROIAlign": [
        call(IMAGES, Fixed([[0, 1, 1, 2, 2, 30]]), pooled_size=(2, 1), spatial_scale=1)
    ],
    "_contrib_hawkesll": [
        call(
            *((2, 2), (2,), (2,), (2, 2), (2, 4)),
            *(Fixed([[1, 0, 1, 1], [0, 0, 1, 7]], "int32"), Fixed([4, 2]), np.array([4.0, 5])),
        )
    ],
    "_contrib_DeformablePSROIPooling": [
        call(
            *((1, 1, 4, 4), Fixed([[0, 1, 1, 2, 2]]), (1, 2, 2, 2)),
            spatial_scale=1,
            output_dim=1,
            group_size=1,
            pooled_size=2,
            trans_std=0.2,
        )
    ],
    "im2col": [call((1, 2, 3, 2), kernel=(2, 2), pad=(1, 0))],
    "col2im": [call((1, 4, 2), kernel=(2, 2), output_size=(3, 2))],
    "Correlation": [call((1, 2, 2, 2), (1, 2, 2, 2), pad_size=1, is_multiply=b) for b in (0, 1)],
    "_compare_at": [call((1, 2, 1, 2), (1, 2, 3, 4), top=1, left=1, step=2, is_multiply=True)],
    # Attention, sketches, densities and assignment
    "_contrib_interleaved_matmul_selfatt_qk": [call((2, 1, 6), heads=2)],
    "_contrib_interleaved_matmul_selfatt_valatt": [call((2, 1, 6), (2, 2, 2), heads=2)],
    "_contrib_interleaved_matmul_encdec_qk": [call((1, 1, 2), (2, 1, 4), heads=1)],
    "_contrib_interleaved_matmul_encdec_valatt": [call((2, 1, 4), (2, 1, 2), heads=2)],
    "_contrib_ifft": [call((2, 6))],
    "_contrib_count_sketch": [call((2, 3), Fixed([[1, 0, 1]]), Fixed([[1, 1, -1]]), out_dim=2)],
    "_random_pdf_uniform": [call((2, 2), (2,), [1.5, 2.5])],
    "_random_pdf_poisson": [call(Fixed([[0, 2], [1, 3]]), (2,))],
    "_random_pdf_negative_binomial": [call(Fixed([[0, 2], [1, 3]]), (2,), (2,))],
    "_random_pdf_generalized_negative_binomial": [call(Fixed([[0, 2], [1, 3]]), (2,), (2,))],
    "_slice_assign": [call((3, 2), (1, 2), begin=1, end=2)],
    "_slice_assign_scalar": [call((3, 2), scalar=2, begin=1, end=2)],
    # Losses
    "IdentityAttachKLSparseReg": [call((2, 2), Fixed([0.5, 0.5]), penalty=0)],
    "SoftmaxOutput": [call(M, ROWS, objective=cross_entropy)],
    "softmax_cross_entropy": [call(M, ROWS)],
    "LinearRegressionOutput": [
        call(M, TARGETS, objective=lambda y, x, g: np.square(y[0] - x[1]).sum() / 6)
    ],
    "MAERegressionOutput": [call(M, TARGETS, objective=lambda y, x, g: abs(y[0] - x[1]).sum() / 3)],
    "LogisticRegressionOutput": [call(M, TARGETS, objective=logistic_loss)],
    "SVMOutput": [call(SIGNED, ROWS, objective=squared_hinge)],
    "MakeLoss": [call(M, grad_scale=3, objective=lambda y, x, g: 3 * y[0].sum())],
    "make_loss": [call(M, objective=lambda y, x, g: y[0].sum())],
    "CTCLoss": [
        call((4, 2, 3), Fixed([[1, 2], [2, 0]])),
        call(
            *((4, 3, 3), Fixed([[1, 1], [0, 1], [-1, -1]]), Fixed([4, 2, 1])),
            use_data_lengths=True,
            blank_label="last",
        ),
    ],
    "_ctc_paths": [call((2, 1, 2), *(Fixed(x, "int64") for x in ([[0, 1, 0]], [2], [1])))],
}

# For operators that have no gradient, but a faster way beside their definition.
WITHOUT_GRADIENT = {
    "_unwrapped": [call(Fixed([3, 2**63], "float64"), Fixed([3, 2**63 - 1], "int64"), who="add")],
    "_with_epilogue": [
        call(
            M,
            (4, 3),
            (4,),
            (2, 4),
            num_args=4,
            first=make("FullyConnected", num_hidden=4),
            expression=trace_body(lambda a, b: a * b, 2),
        )
    ],
    "_expanded_groups": [
        call(
            *((2, 4, 9, 2), (3, 1, 1, 2), (3,), (3, 2, 3, 1), (3,)),
            num_args=5,
            first=make(
                "_with_epilogue",
                first=make("Convolution", kernel=(1, 1), num_filter=3, no_bias=True, layout="NHWC"),
                expression=trace_body(lambda a, b: a * b, 2),
                num_args=3,
            ),
            second=make("Convolution", kernel=(2, 3), num_filter=3, num_group=3, layout="NHWC"),
        )
    ],
    "cached_attention": [
        call(
            *[(1, 1, 2, 2)] * 3,
            *[Fixed(np.zeros((1, 1, 40, 2)))] * 2,
            Fixed([0], "int64"),
        )
    ],
    "_contrib_group_adagrad_update": [call(M, M, (2, 1), lr=0.1, clip_gradient=0.5)],
}
