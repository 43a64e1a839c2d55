"""Modules, their iterators, callbacks and Monitor."""

import logging
import os
import re

import numpy as np
import pytest

from tests.parity import mx, see, values

nd, sym, io, Module = mx.nd, mx.sym, mx.io, mx.mod.Module
TWO = [mx.cpu(0), mx.cpu(1)]


class Known(mx.init.Initializer):
    def _init_weight(self, name, array):
        array[:] = values(*array.shape, seed=array.size)


def classifier(norm=False):
    hidden = sym.FullyConnected(sym.var("data"), num_hidden=4, name="fc1")
    hidden = sym.BatchNorm(hidden, name="bn") if norm else hidden
    return sym.SoftmaxOutput(
        sym.FullyConnected(hidden.tanh(), num_hidden=3, name="fc2"), name="softmax"
    )


def samples(count=10, size=4, **options):
    return io.NDArrayIter(values(count, 2), np.arange(count) % 3, size, **options)


def ready(graph=None, bind=None, **options):
    module = Module(classifier() if graph is None else graph, **options)
    module.bind(samples().provide_data, samples().provide_label, **(bind or {}))
    module.init_params(Known())
    return module


def described(batch):
    return batch.data, batch.label, batch.pad


@pytest.mark.parametrize("last", ["pad", "discard", "roll_over"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_array_iterator(see, last, shuffle):
    batches = io.NDArrayIter(np.arange(7), nd.arange(7), 3, shuffle, last)
    for _ in range(3):
        # MXNet counts samples that rolled over as padding.
        see([described(batch)[: 2 if last == "roll_over" else 3] for batch in batches])
        batches.reset()


def test_array_iterator_inputs(see):
    named = io.NDArrayIter({"b": values(3, 1), "a": np.ones((3, 2), "int32")}, [values(3)] * 2, 2)
    see([(*each, each.dtype, each.layout) for each in named.provide_data + named.provide_label])
    see(described(next(named)), str(named.next()), lambda: named.next(), list(named))
    sparse = io.NDArrayIter(values(4, 2).tostype("csr"), None, 2, last_batch_handle="discard")
    see(
        [batch.data[0].asnumpy() for batch in sparse],
        sparse.provide_label,
        lambda: io.NDArrayIter(None),
    )
    see([described(batch) for batch in io.ResizeIter(samples(3, 2), 3)])
    both = io.PrefetchingIter([samples(4), samples(4)], [{"data": "a"}, {"data": "b"}])
    see([tuple(each) for each in both.provide_data], [described(batch) for batch in both])
    see(repr(io.DataDesc("a", (1, 2))), io.DataDesc.get_batch_axis("TNC"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"context": TWO},
        {"context": TWO, "work_load_list": [3, 1]},
        {"fixed_param_names": ["fc1_weight", "fc1_bias"]},
    ],
    ids=str,
)
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_fit(see, options, optimizer):
    module = Module(classifier(), **options)
    settings = {"learning_rate": 0.1, "wd": 0.1}
    module.fit(
        samples(), num_epoch=2, initializer=Known(), optimizer=optimizer, optimizer_params=settings
    )
    see(module.get_params(), module.score(samples(12), ["acc", "ce"]), module.predict(samples()))


def test_steps(see):
    module = ready(classifier(norm=True), {"inputs_need_grad": True}, context=TWO)
    see(module.data_names, module.label_names, module.output_names, module.output_shapes)
    module.init_optimizer(optimizer_params={"momentum": 0.9})
    for batch in samples(8):
        module.forward_backward(batch)
        module.update()
    see(module.get_outputs(), module.get_outputs(False), module.get_input_grads())
    see(module.get_input_grads(False), module.get_params(), module._optimizer.rescale_grad)
    module.forward(io.DataBatch([values(6, 2)], [nd.zeros(6)]), is_train=False)
    see(module.get_outputs(), [tuple(each) for each in module.data_shapes])
    module.reshape([("data", (2, 2))], [("softmax_label", (2,))])
    see(module.output_shapes)


def test_predict(see):
    module = ready(bind={"for_training": False})
    see(module.predict(samples(), 2), module.predict(samples(5), merge_batches=False))
    see(module.predict(samples(5), always_output_list=True), module.predict(values(4, 2)))
    see([(outputs[0].copy(), number) for outputs, number, _ in module.iter_predict(samples(5))])
    see(module.score(samples(), "acc", 1), lambda: module.backward())


def test_order_of_calls(see):
    module = Module(classifier())
    see(module.init_params, module.get_params, lambda: module.data_shapes, module.init_optimizer)
    see(lambda: ready().update(), lambda: module.fit(samples()), lambda: ready().get_input_grads())
    see(lambda: Module(classifier(), ["other"]), lambda: module.bind([("other", (1, 2))]))
    see(lambda: Module(classifier(), fixed_param_names=["other"]))


def test_setting_parameters(see):
    module = ready()
    whole = {name: each * 0 + 1 for name, each in module.get_params()[0].items()}
    part, more = {"fc1_bias": nd.ones(4) * 2}, {**whole, "other": nd.ones(1)}
    see(lambda: module.set_params(part, {}), lambda: module.set_params(more, {}, True))
    module.set_params(more, {}, True, allow_extra=True)
    module.set_params(part, {}, allow_missing=True)
    see(module.get_params())
    module.init_params()
    see(module.get_params()[0]["fc1_weight"])
    module.init_params(mx.init.Constant(3), part, allow_missing=True, force_init=True)
    see(module.get_params())


@pytest.mark.parametrize("contexts", [1, 2])
def test_checkpoints(see, contexts):
    settings = {"optimizer_params": {"learning_rate": 0.1, "momentum": 0.9}, "initializer": Known()}
    module = Module(classifier(norm=True), context=TWO[:contexts])
    savers = [
        mx.callback.do_checkpoint("a", 2),
        mx.callback.module_checkpoint(module, "b", 1, True),
    ]
    module.fit(samples(), num_epoch=2, epoch_end_callback=savers, **settings)
    see(sorted(os.listdir()), mx.model.load_checkpoint("a", 2)[1:], mx.model.load_params("b", 1))
    again = Module.load("b", 1, load_optimizer_states=True, context=TWO[:contexts])
    again.fit(samples(), begin_epoch=1, num_epoch=2, **settings)
    again.save_params("c.params")
    see(nd.load("c.params"))


def test_states_types_and_layouts(see):
    module = Module(
        sym.var("data") + sym.var("state"), label_names=None, state_names=["state"], context=TWO
    )
    module.bind([io.DataDesc("data", (4, 1), "float64")], for_training=False)
    module.init_params()
    module.set_states(value=1)
    batch = io.DataBatch([values(4, 1, dtype="float64")])
    module.forward(batch)
    module.set_states(module.get_outputs(False))
    module.forward(batch)
    see(module.get_outputs(), module.get_states(False))
    graph = sym.Activation(sym.var("data"), act_type="relu", __layout__="TNC")
    module = Module(graph, label_names=None, context=TWO)
    module.bind([io.DataDesc("data", (3, 4, 1), layout="TNC")], inputs_need_grad=True)
    module.init_params()
    module.forward(io.DataBatch([values(3, 4, 1)]))
    module.backward([values(3, 4, 1, seed=1)])
    see(module.get_outputs(), module.get_outputs(False), module.get_input_grads())


def test_adding_gradients(see):
    module = ready(bind={"grad_req": "add"})
    for batch in samples():
        module.forward_backward(batch)
    see(module._exec_group.grad_arrays)


def sentences():
    rows = np.random.RandomState(0)
    text = [
        list(rows.randint(1, 6, length)) for length in (2, 3, 4, 4, 2, 1, 2, 3)
    ]  # whole batches
    return mx.rnn.BucketSentenceIter(text, 2, [2, 4], invalid_label=0)


def language_model(length):
    words = sym.Embedding(sym.var("data"), input_dim=6, output_dim=3, name="embed")
    outputs, _ = mx.rnn.GRUCell(3).unroll(length, words, merge_outputs=True)
    scores = sym.FullyConnected(outputs.reshape((-1, 3)), num_hidden=6, name="pred")
    graph = sym.SoftmaxOutput(scores, sym.var("softmax_label").reshape((-1,)), name="softmax")
    return graph, ("data",), ("softmax_label",)


def test_bucketing(see):
    batches = sentences()
    see([(each.bucket_key, each.data, each.label, str(each.provide_data)) for each in batches])
    batches.reset()
    module = mx.mod.BucketingModule(language_model, batches.default_bucket_key, context=TWO)
    measure = mx.metric.Perplexity(0)
    module.fit(batches, eval_metric=measure, num_epoch=2, initializer=Known(), optimizer="adam")
    see(module.get_params(), module.score(batches, measure), sorted(module._buckets))
    module.save_checkpoint("m", 1)
    see(sorted(os.listdir()))
    again = mx.mod.BucketingModule.load("m", 1, language_model, 4)
    again.bind(batches.provide_data, batches.provide_label, for_training=False)
    see(again.score(batches, measure), again.data_names, again.output_names)


def test_sequential(see):
    first = Module(sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc0"), label_names=None)
    chain = mx.mod.SequentialModule().add(first)
    chain.add(Module(classifier()), take_labels=True, auto_wiring=True)
    chain.fit(samples(), num_epoch=2, initializer=Known())
    see(chain.get_params(), chain.score(samples(12), "ce"), chain.output_shapes, chain.data_names)
    see(lambda: chain.add(first, other=True))


def test_python_loss(see):
    scores = Module(sym.FullyConnected(sym.var("data"), num_hidden=1, name="fc"), label_names=None)
    loss = mx.mod.PythonLossModule(grad_func=lambda s, y: s.asnumpy() - y.asnumpy()[:, None])
    chain = mx.mod.SequentialModule().add(scores).add(loss, take_labels=True, auto_wiring=True)
    chain.bind(samples().provide_data, samples().provide_label)
    chain.init_params(Known())
    chain.init_optimizer()
    chain.forward_backward(next(samples()))
    chain.update()
    see(chain.get_params(), chain.get_outputs())


def test_feed_forward(see):
    x, y = values(10, 2).asnumpy(), np.arange(10) % 3
    model = mx.model.FeedForward.create(
        classifier(), samples(), num_epoch=2, initializer=Known(), learning_rate=0.1
    )
    see(model.arg_params, model.predict(x), model.score(samples(12)))
    model.save("f")
    see(mx.model.FeedForward.load("f", 2).predict(io.NDArrayIter(x, y, 4), return_data=True))


def test_logs(see, caplog):
    callbacks = [
        mx.callback.Speedometer(4, 2),
        mx.callback.log_train_metric(2),
        mx.callback.ProgressBar(4, 8),
    ]
    with caplog.at_level(logging.INFO):
        Module(classifier()).fit(
            samples(16),
            samples(12),
            num_epoch=1,
            initializer=Known(),
            batch_end_callback=callbacks,
            eval_end_callback=mx.callback.LogValidationMetricsCallback(),
        )
    see([re.sub(r"(Speed: |cost=)[\d.]+", r"\1", each) for each in caplog.messages])


def test_monitor(see):
    module, monitor = (
        ready(),
        mx.mon.Monitor(2, lambda x: x.abs().sum().round(), "fc.*(output|weight)$", True),
    )
    module.install_monitor(monitor)
    for batch in samples():
        monitor.tic()
        module.forward(batch)
        see(monitor.toc())


LEGACY_CELLS = [
    "RNNCell(3)",
    "LSTMCell(3, forget_bias=2)",
    "GRUCell(3)",
    "ResidualCell(mx.rnn.GRUCell(2))",
    "ZoneoutCell(mx.rnn.RNNCell(3), 0.5, 0.5)",
    "BidirectionalCell(mx.rnn.LSTMCell(3, 'l_'), mx.rnn.GRUCell(2, 'r_'))",
    "FusedRNNCell(3, 2, 'lstm', True, get_next_state=True)",
    "FusedRNNCell(3, 2, 'gru').unfuse()",
]


def evaluated(graph, shape):
    module = Module(graph, label_names=None)
    module.bind([("data", shape)], for_training=False)
    module.init_params(Known())
    module.forward(io.DataBatch([values(*shape)]))
    return module


@pytest.mark.parametrize("source", LEGACY_CELLS)
def test_legacy_cell(see, source):
    cell = eval(f"mx.rnn.{source}")
    outputs, states = cell.unroll(3, sym.var("data"), merge_outputs=True)
    states = [] if "Bidirectional" in source else states  # which are in a list for each direction
    module = evaluated(sym.Group([outputs, *states]), (2, 3, 2))
    weights = module.get_params()[0]
    see(module.get_outputs(), weights, cell.state_shape, sorted(cell.params._params))
    see(cell.unpack_weights(weights), cell.pack_weights(cell.unpack_weights(weights)))
    steps = cell.unroll(2, [sym.var("a"), sym.var("b")], merge_outputs=False)[0]
    see(sym.Group(steps).list_outputs())
    mx.rnn.save_rnn_checkpoint(cell, "r", 1, outputs, weights, {})
    see(sorted(nd.load("r-0001.params")), mx.rnn.load_rnn_checkpoint(cell, "r", 1)[1])


@pytest.mark.parametrize("gates", ["RNN", "LSTM", "GRU"])
def test_legacy_convolutional_cell(see, gates):
    cell = getattr(mx.rnn, f"Conv{gates}Cell")((1, 2, 3, 3), 2)
    graph = sym.Group(cell.unroll(2, sym.var("data"), merge_outputs=False)[0])
    see(graph.list_outputs(), evaluated(graph, (1, 2, 2, 3, 3)).get_outputs())


def test_encode_sentences(see):
    coded, words = mx.rnn.encode_sentences([["a", "b"], ["b", "c"]], invalid_label=0, start_label=0)
    see(coded, words, lambda: mx.rnn.encode_sentences([["d"]], words))
