"""Recurrent cells and layers."""

import pytest

from tests.parity import filled, mx, see, trained, values

rnn, more, nd = mx.gluon.rnn, mx.gluon.contrib.rnn, mx.nd


def stack(kind, *cells):
    whole = kind()
    for cell in cells:
        whole.add(cell)
    return whole


CELLS = [
    "rnn.RNNCell(4)",
    "rnn.RNNCell(4, 'relu', prefix='mine_')",
    "rnn.LSTMCell(4)",
    "rnn.LSTMCell(4, activation='softsign', recurrent_activation='softrelu')",
    "rnn.GRUCell(4)",
    "rnn.ResidualCell(rnn.GRUCell(3))",
    "rnn.ZoneoutCell(rnn.LSTMCell(4))",
    "rnn.BidirectionalCell(rnn.LSTMCell(4), rnn.GRUCell(2))",
    "rnn.ResidualCell(rnn.BidirectionalCell(rnn.GRUCell(1), rnn.GRUCell(2)))",
    "stack(rnn.SequentialRNNCell, rnn.LSTMCell(4), rnn.DropoutCell(0), rnn.GRUCell(2))",
    "stack(rnn.HybridSequentialRNNCell, rnn.GRUCell(4), rnn.ResidualCell(rnn.LSTMCell(4)))",
    "more.LSTMPCell(4, 2)",
    "more.VariationalDropoutCell(rnn.LSTMCell(4))",
]


class Unrolled(mx.gluon.Block):
    def __init__(self, cell, **options):
        super().__init__()
        self.cell, self.options = cell, options

    def forward(self, x):
        return self.cell.unroll(3, x, **self.options)


@pytest.mark.parametrize("source", CELLS)
def test_cell(see, source):
    cell, x = eval(source), values(2, 3, 3)
    see(
        sorted(cell.collect_params()),
        cell.state_info(2),
        cell.begin_state(batch_size=2, func=nd.zeros),
    )
    see(trained(filled(Unrolled(cell, merge_outputs=True), x), x))
    see(sorted(cell._collect_params_with_prefix()))
    lengths = nd.array([3, 1])
    for merge in (None, True, False):
        see(cell.unroll(3, x.swapaxes(0, 1), layout="TNC", merge_outputs=merge))
        see(cell.unroll(3, list(x.swapaxes(0, 1)), merge_outputs=merge))
    see(lambda: cell.unroll(3, x, merge_outputs=True, valid_length=lengths))
    see(lambda: cell(x[:, 0], cell.begin_state(batch_size=2, func=nd.ones)))
    cell.hybridize()
    see(cell.unroll(3, x, merge_outputs=True))


@pytest.mark.parametrize("source", CELLS[:-1])
def test_cell_on_symbols(see, source):
    steps = [mx.sym.var(f"t{i}") for i in range(3)]
    outputs, states = eval(source).unroll(3, steps, merge_outputs=False)
    graph = mx.sym.Group(outputs)
    see(graph.list_outputs(), sorted(graph.list_arguments()), len(states))
    see(graph.infer_shape(t0=(5, 3), t1=(5, 3), t2=(5, 3))[1])


@pytest.mark.parametrize("gates", ["RNN", "LSTM", "GRU"])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_convolutional_cell(see, gates, axes):
    cell = getattr(more, f"Conv{axes}D{gates}Cell")((2, *[4] * axes), 2, 2, 3, i2h_pad=1)
    x = values(1, 3, 2, *[4] * axes, dtype="float64")  # which keeps MXNet off a failing fast path
    cell.cast("float64")
    whole = Unrolled(cell, begin_state=cell.begin_state(1, dtype="float64"))
    see(cell.state_info(1), cell.collect_params().keys(), trained(filled(whole, x), x))
    see(mx.sym.Group(cell.unroll(2, [mx.sym.var("a"), mx.sym.var("b")])[0]).list_outputs())
    see(lambda: type(cell)((2, *[4] * axes), 2, 3, 2))


@pytest.mark.parametrize(
    "source",
    [
        "rnn.RNN(4)",
        "rnn.RNN(4, 2, 'tanh', bidirectional=True)",
        "rnn.LSTM(4)",
        "rnn.LSTM(4, 2, 'NTC', bidirectional=True)",
        "rnn.GRU(4, 2, input_size=3)",
        "rnn.GRU(4, layout='NTC', bidirectional=True)",
    ],
)
def test_layer(see, source):
    layer, x = eval(source), values(2, 2, 3)
    see(repr(layer), {k: p.shape for k, p in layer.collect_params().items()}, layer.state_info(2))
    see(trained(filled(layer, x), x), repr(layer))
    states = [values(*info["shape"]) for info in layer.state_info(2)]
    see(trained(layer, x, states), layer._unfuse().unroll(2, x, None, layer._layout, True)[0])
    see(lambda: layer(x, layer.begin_state(5)), layer.begin_state(1, nd.ones, ctx=mx.cpu(1)))
    layer.hybridize()
    see(layer(x, states))
    net = mx.gluon.nn.HybridSequential()
    net.add(eval(source), mx.gluon.nn.Dense(2))
    net.hybridize()
    see(filled(net, x)(x), net(values(5, 2, 3).swapaxes(0, layer._layout.index("T"))[:2, :2]))


def test_projection(see):
    layer, x = rnn.LSTM(4, 2, projection_size=2, input_size=3), values(2, 2, 3)
    see({k: p.shape for k, p in layer.collect_params().items()}, filled(layer)(x))


@pytest.mark.parametrize("layout", ["TNC", "NTC"])
@pytest.mark.parametrize("lengths", [None, [3, 1, 2]])
def test_dynamic_unroll(see, layout, lengths):
    cell, x = rnn.LSTMCell(2), values(3, 3, 4)
    filled(Unrolled(cell), x)
    options = {"layout": layout, "valid_length": lengths and nd.array(lengths)}
    see(more.rnn_cell.dynamic_unroll(cell, x, cell.begin_state(3), **options))


def test_a_modified_cell_is_exported(see):
    cell, x = filled(rnn.ResidualCell(rnn.GRUCell(2, input_size=2))), values(1, 2)
    cell.hybridize()
    see(cell(x, [x]))
    cell.export("m")
    see(mx.gluon.SymbolBlock.imports("m-symbol.json", ["data0", "data1"], "m-0000.params")(x, x))


def test_misuse(see):
    inner = rnn.LSTMCell(2)
    outer = rnn.ZoneoutCell(inner)
    see(lambda: inner.begin_state(1), lambda: rnn.ResidualCell(inner), outer.prefix)
    see(lambda: rnn.ZoneoutCell(rnn.BidirectionalCell(rnn.GRUCell(1), rnn.GRUCell(1))))
    see(lambda: rnn.LSTM(2, layout="CNT"), lambda: rnn.GRUCell(1).unroll(2, [values(1, 1)]))
    cells = stack(rnn.SequentialRNNCell, rnn.GRUCell(1), rnn.DropoutCell(0.5))
    see(len(cells), repr(outer), repr(cells[1]))


def test_dropout_masks(see):
    x = nd.ones((2, 3, 40))
    cell = more.VariationalDropoutCell(rnn.RNNCell(40), drop_outputs=0.5)
    cell.initialize()
    with mx.autograd.train_mode():
        kept = (cell.unroll(3, x, merge_outputs=True)[0] != 0).asnumpy()
        shared = (rnn.DropoutCell(0.5, axes=(1,)).unroll(3, x, merge_outputs=True)[0]).asnumpy()
    see([bool((each == each[:, :1]).all() and not each.all()) for each in (kept, shared)])
