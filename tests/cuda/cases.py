"""Operators and inputs that between them reach every GPU kernel."""

import numpy as np

from nbnet._core.backends.kernel import Task
from nbnet._core.ir.dtype import as_dtype
from nbnet._core.ir.graph import Value
from nbnet._core.ir.infer import infer_outputs, single_node_graph, typed
from nbnet._core.ir.op import OPERATORS, make, underived
from nbnet._core.ir.spec import Spec
from nbnet._core.passes.gradient import differentiate
from nbnet._core.primitives.pointwise import Pointwise


def values(*shape, dtype="f4", seed=0):
    scale = 1 if np.dtype(dtype).kind == "f" else 9
    return (np.random.default_rng([seed, *shape]).standard_normal(shape) * scale).astype(dtype)


def indices(*shape, below, dtype="f4"):
    return np.random.default_rng(shape).integers(0, below, shape).astype(dtype)


def _elementwise():
    needs = {"scalar": 1.5, "a_min": -0.5, "a_max": 0.5, "act_type": "softrelu", "lr": 0.1, "t": 2}
    for name, kind in sorted(OPERATORS.items()):
        if issubclass(kind, Pointwise) and name == kind.name and name[:3] not in ("_np", "_fo"):
            given = {key: value for key, value in needs.items() if key in kind.attributes}
            op = make(name, **given, **({"num_args": 3} if "num_args" in kind.attributes else {}))
            arrays = [values(2, 7, seed=seed) for seed in range(len(op.input_names()))]
            yield op, [abs(each) for each in arrays] if op.mutated_inputs() else arrays


def _recurrent(mode, layers, **settings):
    op = make("RNN", mode=mode, state_size=3, num_layers=layers, state_outputs=True, **settings)
    start, (last,) = op.pieces(2)[-1][-1]
    states = values(1 + (mode == "lstm"), layers * op.directions(), 2, 3)
    return op.in_mode(True), [values(3, 2, 2), values(start + last) / 2, *states]


def _convolution(name, x, w, **settings):
    filters = w[1] * settings.get("num_group", 1) if name == "Deconvolution" else w[0]
    kernel = w[1:-1] if settings.get("layout") == "NHWC" else w[2:]
    op = make(name, kernel=kernel, num_filter=filters, no_bias=False, **settings)
    return op, [values(*x), values(*w, seed=1), values(filters)]


def _scattering():
    """Indices repeat, across blocks too, so the order of threads would show."""
    x, many = values(3, 5, 4), indices(2, 300, below=3)
    yield make("scatter_nd", shape=(3, 5)), [values(300), many]
    yield make("_scatter_set_nd", shape=x.shape), [x, values(300, 4), many]
    yield make("_contrib_index_copy"), [x, many[0], values(300, 5, 4)]
    yield make("fill_element_0index"), [x[0], values(5), indices(5, below=4)]
    key = ("array", (None, None, -2), "array")
    yield make("_setitem", selection=key, arrays=2), [x, values(300, 3), *many.astype("i8")]
    yield make("_getitem", selection=key, arrays=2), [x, *many.astype("i8")]
    for dtype in "i4", "i8":
        yield make("_backward_gather_nd", shape=(3, 5)), [values(300, dtype=dtype), many]
    part = {"begin": (1, None), "end": (3, None), "step": (1, -2)}
    yield make("_slice_assign", **part), [x, values(2, 3, 4)]
    yield make("_slice_assign_scalar", scalar=7, **part), [x]


def _ordering():
    long, tied = values(2, 1100, 3), values(2, 1100, 3).round()
    tied[0, [70, 900], 0], tied[1, 5::99, 1], tied[1, 40, 2] = np.nan, np.inf, -np.inf
    for ascending in True, False:
        yield make("sort", axis=1, is_ascend=ascending), [tied]
        yield make("argsort", axis=None, is_ascend=ascending, dtype="int64"), [tied]
        yield make("topk", axis=1, k=50, ret_typ="both", is_ascend=ascending), [tied]
    for kind, k in ("mask", 3), ("value", 0), ("indices", 1):
        yield make("topk", axis=1, k=k, ret_typ=kind), [tied]
    for name in "argmax", "argmin":
        yield from ((make(name, axis=axis), [tied]) for axis in (None, 1, 2))
    yield make("argmax_channel"), [long[:, :1]]
    for dtype in "f2", "u1", "i8":
        data = values(3, 70, dtype=dtype)
        yield from ((make(name, axis=1), [data]) for name in ("sort", "argmin"))
    yield from ((make("cumsum", axis=axis), [long]) for axis in (None, 1, 2))
    yield make("cumsum", axis=1, dtype="float64"), [long]
    yield make("cumsum", axis=1, dtype="int32"), [long * 3]
    yield make("cumsum", axis=1), [values(3, 70, dtype="i8") << 50]


def _layers():
    for rank, shape in (1, (2, 3, 9)), (3, (2, 2, 5, 4, 6)):
        window = {"kernel": (3,) * rank, "stride": (2,) * rank, "pad": (1,) * rank}
        for kind in "max", "avg":
            settings = {"pooling_convention": "full", "count_include_pad": False, **window}
            yield make("Pooling", pool_type=kind, **settings), [values(*shape).round()]
        yield _convolution(
            "Deconvolution", shape, (shape[1], 2, *window["kernel"]), stride=(2,) * rank
        )
    yield make("Dropout", p=0.4, axes=(1,)).in_mode(True), [values(3, 5, 4)]
    yield make("Dropout", p=1).in_mode(True), [values(3, 5, 4)]
    for turned in False, True:
        a, b = values(2, 3, 3, dtype="i8") << 40, values(2, 3, 3, dtype="i8", seed=1)
        yield make("batch_dot", transpose_a=turned, transpose_b=not turned), [a, b]
    yield make("_checked_labels", kind="sign", loss="HingeLoss"), [np.sign(values(7))]


def in_float64(op, inputs):
    """The same case in float64, or None if it has no float32 to change or a type of its own."""
    has_own_type = "dtype" in op.given() or op.name.startswith("mp_")
    if has_own_type or all(each.dtype != "f4" for each in inputs):
        return None
    return op, [each.astype("f8") if each.dtype == "f4" else each for each in inputs]


def all_cases():
    scale = 1009  # for the cases that have to fill many blocks
    x, image, row = values(3, 5, 4), values(2, 3, 6, 5), values(5)
    yield from _elementwise()
    for dtype in "f2", "f8", "i4", "i8", "u1":
        a, b = values(3, 5, dtype=dtype), values(1, 5, dtype=dtype, seed=1)
        yield from ((make(f"broadcast_{name}"), [a, b]) for name in ("mul", "mod", "maximum"))
        yield from ((make(name, axis=1), [a]) for name in ("sum", "max"))
        yield make("Cast", dtype=dtype), [abs(x) * 9]
        yield make("transpose"), [a]
        yield make("take"), [a, indices(4, below=3, dtype=dtype)]
    yield make("_broadcast_floordiv"), [values(3, 5, dtype="i4"), values(5, dtype="i4") | 1]
    yield make("_broadcast_floordiv"), [values(3, 5, dtype="u1"), values(5, dtype="u1") | 1]
    yield make("_fill", shape=(3, 5), dtype="bool", value=1), []
    for name in "sum", "mean", "prod", "max", "min", "nansum", "nanprod", "norm":
        yield from ((make(name, axis=axis), [x]) for axis in (None, 1, (0, 2)))
    for shape, axis in ((700 * scale,), 0), ((300 * scale, 3), 0), ((5 * scale, 67), 1):
        yield make("sum", axis=axis), [values(*shape)]
    yield make("tanh"), [values(301 * scale)]
    yield from ((make(name, axis=1), [x.round()]) for name in ("argmax", "argmin"))
    yield make("moments", axes=(0, 2)), [x]
    yield from (
        (make(name, axis=axis), [x]) for name in ("softmax", "log_softmax") for axis in (1, 2)
    )
    yield make("softmax_cross_entropy"), [x[0], indices(5, below=4)]
    yield make("softmax", axis=1, use_length=True), [x, indices(3, 4, below=6, dtype="i4")]
    yield make("SoftmaxActivation", mode="channel"), [x]
    for settings in {"smooth_alpha": 0.1}, {"use_ignore": True, "normalization": "valid"}:
        yield make("SoftmaxOutput", ignore_label=1, **settings), [x[0], indices(5, below=4)]
    yield make("SoftmaxOutput", multi_output=True, out_grad=True), [x, indices(3, 4, below=5)]
    yield make("SoftmaxOutput", grad_scale=2), [x[0], x[1]]
    yield from ((make(f"{n}RegressionOutput"), [x, -x]) for n in ("Linear", "Logistic", "MAE"))
    yield make("LeakyReLU", act_type="prelu"), [x, row]
    yield make("LeakyReLU", act_type="rrelu"), [x]
    yield make("L2Normalization", mode="channel"), [x]
    yield make("SequenceMask", use_sequence_length=True, axis=1, value=7), [x, indices(3, below=5)]
    for name in "SequenceLast", "SequenceReverse":
        yield make(name, use_sequence_length=True), [x, indices(5, below=3) + 1]
    yield make("BilinearSampler"), [image, values(2, 2, 3, 2)]
    yield make("depth_to_space", block_size=2), [values(2, 8, 2, 3)]
    yield make("_contrib_AdaptiveAvgPooling2D", output_size=(4, 7)), [image]
    yield make("BatchNorm", fix_gamma=False).in_mode(True), [x, row, -row, row, row**2]
    yield make("BatchNorm"), [x, row, -row, row, row**2]
    yield make("LayerNorm", axis=1), [x, row, -row]
    yield make("_batch_statistics").in_mode(True), [x, row, -row, row, row**2]
    yield make("InstanceNorm"), [x, row, -row]
    yield make("GroupNorm", output_mean_var=True), [x, row[:1], -row[:1]]
    for mode in "constant", "edge", "reflect":
        yield make("Pad", mode=mode, pad_width=(0, 0, 2, 1, 0, 3), constant_value=2), [x]
    yield make("UpSampling", scale=2, sample_type="nearest", num_args=1), [image]
    yield make("Dropout", p=0.3).in_mode(True), [x]
    for a, b in (False, False), (True, False), (False, True), (True, True):
        lhs, rhs = (x.mT.copy() if a else x), values(3, *((2, 4) if b else (4, 2)))
        yield make("batch_dot", transpose_a=a, transpose_b=b), [lhs, rhs]
    yield make("dot"), [row, row]
    yield make("FullyConnected", num_hidden=5), [x, values(5, 20), row]
    yield _convolution("Convolution", (2, 3, 5, 4), (2, 3, 3, 2), pad=(1, 0), stride=(2, 1))
    yield _convolution("Convolution", (2, 4, 7), (4, 2, 2), num_group=2, dilate=(3,))
    yield _convolution("Convolution", (2, 4, 4, 3), (2, 2, 2, 3), layout="NHWC")
    yield _convolution("Convolution", (1, 2, 3, 3, 3), (2, 1, 2, 2, 2), num_group=2)
    yield _convolution("Convolution", (1, 3, 2, 2), (2, 3, 1, 1))
    yield _convolution("Deconvolution", (2, 2, 3, 3), (2, 3, 2, 2), stride=(2, 2))
    for kind in "max", "avg", "sum", "lp":
        window = {"kernel": (3, 2), "stride": (2, 1), "pad": (1, 0), "p_value": 2}
        yield make("Pooling", pool_type=kind, **window), [image.round()]
    yield make("Pooling", pool_type="avg", global_pool=True, layout="NHWC"), [image]
    yield _recurrent("lstm", 2, p=0.3)
    yield _recurrent("gru", 1, bidirectional=True)
    yield from (_recurrent(mode, 1) for mode in ("rnn_tanh", "rnn_relu"))
    yield make("Embedding", input_dim=5, output_dim=4), [indices(2, 6, below=5), x[0]]
    yield make("take", axis=1, mode="wrap"), [x, indices(6, below=12) - 3]
    yield make("pick", axis=1), [x, indices(3, 4, below=5)]
    yield make("batch_take"), [x[0], indices(5, below=4)]
    yield make("gather_nd"), [x, indices(2, 6, below=3)]
    yield make("scatter_nd", shape=(7, 4)), [x[0], np.array([[6, 0, 2, 3, 1]], "f4")]
    yield make("one_hot", depth=4, on_value=3, off_value=-1), [indices(2, 3, below=5) - 1]
    yield make("where"), [indices(3, below=2, dtype="i4"), x, -x]
    pair = [indices(2, 1, below=3, dtype="i8"), indices(3, below=4, dtype="i8")]
    yield make("_getitem", selection=((None, None, -2), None, -1)), [x]
    yield make("_getitem", selection=((1, None, None), "array", "array"), arrays=2), [x, *pair]
    yield make("_getitem", selection=("array", (0, 3, None), "array"), arrays=2), [x, *pair]
    yield make("_setitem", selection=(1, (None, None, 2))), [x, values(4)]
    yield make("_setitem", selection=("array",), arrays=1), [x, values(4), np.array([2, 0])]
    yield make("slice", begin=(None, 3), end=(None, 0), step=(2, -1)), [x]
    yield make("Concat", num_args=2, dim=1), [x, x[:, :2].copy()]
    yield make("tile", reps=(2, 1, 1, 2)), [x]
    yield make("repeat", repeats=2, axis=1), [x]
    yield from _scattering()
    yield from _ordering()
    yield from _layers()
    yield make("broadcast_to", shape=(4, 5)), [row[None]]
    yield make("mp_sgd_mom_update", lr=0.1, momentum=0.9), [*values(2, 5, dtype="f2"), row, -row]


def task_of(op, inputs):
    specs = tuple(Spec(array.shape, array.dtype) for array in inputs)
    return Task(op, specs, tuple(infer_outputs(op, specs)))


def _head(*shape):
    return values(*shape, seed=5)


def with_gradients(op, inputs, run, head=_head):
    """Call `run(op, inputs)`, which gives the outputs, for `op` and each step of its gradient."""
    outputs = run(op, inputs)
    has_gradient = (op.grad or op.define) and type(op).grad is not underived
    if not (has_gradient and inputs and outputs) or as_dtype(outputs[0].dtype).kind != "f":
        return
    graph = typed(single_node_graph(op, len(inputs)), task_of(op, inputs).inputs)
    heads = graph.outputs[: op.visible_outputs()]
    backward = differentiate(graph, heads, graph.inputs)
    forward = dict(
        zip([*map(Value, graph.inputs), *graph.outputs], [*inputs, *outputs], strict=True)
    )
    given = [head(*each.shape).astype(each.dtype, copy=False) for each in outputs[: len(heads)]]
    given += [forward[value] for value in backward.saved]
    known = dict(zip(map(Value, backward.graph.inputs), given, strict=True))
    for node in backward.graph.nodes:
        results = run(node.op, [known[value] for value in node.inputs])
        known.update(zip(node.outputs, results, strict=True))
