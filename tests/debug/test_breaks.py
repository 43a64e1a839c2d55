"""Where a live run pauses, and what stopping it or training beside it does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
from nbnet.gluon import nn
from tests.debug.models import forward_backward, randn, ready, recorded


class Training:
    def __init__(self, hybridize=False, optimizer="sgd", **options):
        self.net = net = nn.HybridSequential()
        net.stem, net.norm, net.head = nn.Dense(4, "tanh"), nn.LayerNorm(), nn.Dense(2)
        ready(net, hybridize)(randn(2, 3))
        self.trainer = gluon.Trainer(net.collect_params(), optimizer, options)

    def step(self, iterations=1, reads=False):
        for _ in range(iterations):
            loss = forward_backward(self.net, randn(2, 3))
            if reads:
                loss.asscalar()
            self.trainer.step(2)

    def weights(self):
        return np.concatenate([p.data().asnumpy().flat for p in self.net.collect_params().values()])


@pytest.fixture(params=[False, True], ids=["imperative", "hybridized"])
def training(request):
    return Training(request.param)


def pauses(dbg):
    found = []
    while dbg.paused:
        found.append(f"{dbg.current.phase} {dbg.current._title}")
        dbg.resume()
    return found


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("stem:forward", ["forward stem.tanh"]),
        ("stem:backward", ["backward stem"]),
        ("stem.tanh", ["forward stem.tanh", "backward stem.tanh"]),
        ("head:update", ["update head.weight"]),
        ("head.bias", ["update head.bias"]),
        ("head", ["forward head", "backward head", "update head.weight"]),
    ],
)
def test_a_block_pauses_once_in_each_phase(training, place, expected):
    assert pauses(debug.start(training.step, break_after=place)) == expected


@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("iterations", [1, 3])
@pytest.mark.parametrize("place", ["haed:backward", "head:backwards", "head.wieght"])
def test_a_misspelt_breakpoint_is_refused_before_any_update(training, place, iterations, reads):
    before = training.weights()
    with pytest.raises(mx.MXNetError, match="Did you mean `head"):
        debug.start(training.step, iterations, reads, break_after=place)
    assert_array_equal(training.weights(), before)
    training.step()


def test_a_misspelt_breakpoint_leaves_a_paused_run_as_it_was(training):
    dbg = debug.start(training.step, break_after="head:backward")
    with pytest.raises(mx.MXNetError, match="Did you mean `stem"):
        dbg.break_after("stme")
    assert (dbg.paused, dbg.breaks) == (True, ["head:backward"])
    dbg.stop()


def test_a_breakpoint_may_be_in_a_model_that_runs_after_an_update():
    training, later = Training(), nn.Sequential()
    later.critic = ready(nn.Dense(1))
    dbg = debug.start(lambda: (training.step(2), later(randn(2, 2))), break_after="critic")
    assert dbg.current.block == "critic"
    dbg.stop()


def test_the_viewer_and_python_share_one_list_of_breaks(training):
    dbg = debug.start(training.step, 2)
    steps = dbg._document()["steps"]
    number = 1 + [(s["title"], s["phase"]) for s in steps].index(("norm", "backward"))
    dbg._answer({"ask": "breakpoint", "step": number, "on": True})
    dbg._answer({"ask": "condition", "name": "nonfinite", "on": True})
    assert dbg.step().break_after("head:update").breaks[1:] == ["head:update", "nonfinite"]
    assert dbg.resume().current.number == number
    dbg._answer({"ask": "breakpoint", "step": dbg.resume().current.number, "on": False})
    assert (dbg.resume().current.block, dbg.current.phase) == ("norm", "backward")
    assert not dbg.resume().paused


def test_the_count_of_steps_includes_the_updates_to_come(training):
    dbg = debug.start(training.step)
    document = dbg._document()
    assert (len(document["steps"]), document["live"]["goesOn"]) == (len(dbg.resume().steps), False)


@pytest.mark.parametrize("trained", [0, 1])
@pytest.mark.parametrize("optimizer", ["sgd", "adam", "nadam", "lamb", "lars", "adadelta"])
def test_stopping_anywhere_leaves_all_of_an_optimizers_step_or_none(optimizer, trained):
    def fresh():
        schedule = mx.lr_scheduler.FactorScheduler(1, 0.5)
        training = Training(False, optimizer, learning_rate=0.1, lr_scheduler=schedule)
        training.step(trained)
        return training

    twin = fresh()
    steps = [step.phase for step in recorded(twin.step).steps]
    expected = [twin.weights(), (twin.step(), twin.weights())[1]]
    first = steps.index("update") + 1
    for number in 1, first - 1, first, (first + len(steps)) // 2, len(steps) - 1, len(steps):
        training = fresh()
        debug.start(training.step).goto(number).stop()
        training.step()  # which shows any count, state or rate that was left changed
        assert_allclose(training.weights(), expected[number == len(steps)], 1e-4, 1e-6)


def test_stopping_in_a_later_iteration_keeps_the_earlier_ones():
    training, twin = Training(optimizer="adam"), Training(optimizer="adam")
    dbg = debug.start(training.step, 5, break_after="head:update").resume().resume().stop()
    assert "optimizer step was undone" in dbg._document()["notes"][0]
    twin.step(2)
    assert_allclose(training.weights(), twin.weights(), 1e-4, 1e-6)


def sparse_embedding():
    net = ready(nn.Embedding(9, 2, sparse_grad=True), False)
    head = ready(nn.Dense(1, in_units=2))
    parameters = [net.weight, head.weight, head.bias]
    trainer = gluon.Trainer(parameters, "adam")

    def step():
        forward_backward(lambda x: head(net(x)), nd.array([1, 4]))
        trainer.step(2)

    return step, lambda: [each.data() for each in parameters]


def two_contexts():
    net, contexts = nn.Dense(2, in_units=3), [mx.cpu(0), mx.cpu(1)]
    mx.random.seed(0)
    net.initialize(ctx=contexts)
    trainer = gluon.Trainer(net.collect_params(), "adam")

    def step():
        for context in contexts:
            forward_backward(net, randn(2, 3).as_in_context(context))
        trainer.step(4)

    return step, lambda: [*net.weight.list_data(), *net.bias.list_data()]


def module():
    layer = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc")
    model = mx.mod.Module(mx.sym.SoftmaxOutput(layer, name="softmax"))
    model.bind([("data", (2, 3))], [("softmax_label", (2,))])
    mx.random.seed(0)
    model.init_params()
    model.init_optimizer(optimizer="adam")

    def step():
        model.forward_backward(mx.io.DataBatch([randn(2, 3)], [nd.array([0, 1])]))
        model.update()

    return step, lambda: list(model.get_params()[0].values())


@pytest.mark.parametrize("make", [sparse_embedding, two_contexts, module])
def test_other_ways_to_train_stop_whole_too(make):
    def flat(arrays):
        return np.concatenate([each.asnumpy().flat for each in arrays()])

    step, arrays = make()
    step()
    count = len(recorded(step).steps)
    expected = [flat(arrays), (step(), flat(arrays))[1]]
    for number in range(1, count + 1):
        step, arrays = make()
        step()
        debug.start(step).goto(number).stop()
        step()
        assert_allclose(flat(arrays), expected[number == count], 1e-4, 1e-6, err_msg=str(number))


def test_a_modules_update_is_found_by_its_nodes_name():
    assert pauses(debug.start(module()[0], break_after="fc:update")) == ["update fc_bias"]


def test_updates_by_hand_are_undone_too():
    weights = [randn(3), randn(3, seed=1)]
    for weight in weights:
        weight.attach_grad()

    def step():
        with autograd.record():
            loss = (weights[0] * weights[1]).sum()
        loss.backward()
        for weight in weights:
            weight[:] = weight - 0.1 * weight.grad

    count = len(recorded(step).steps)
    before = [each.asnumpy() for each in weights]
    debug.start(step).goto(count - 1).stop()
    assert_array_equal([each.asnumpy() for each in weights], before)


def test_stopping_a_models_first_call_leaves_it_usable():
    net = ready(nn.Dense(2))
    trainer = gluon.Trainer(net.collect_params(), "adam")

    def step():
        forward_backward(net, randn(2, 3))
        trainer.step(2)

    debug.start(step).stop()
    step()
    assert np.isfinite(net.weight.data().asnumpy()).all()


@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("place", ["stem:forward", "head:backward", "head:update"])
def test_training_a_model_that_a_paused_run_is_using_is_refused(training, place, reads):
    twin = Training()
    dbg = debug.start(training.step, 1, reads, break_after=place)
    for change in training.step, training.net.collect_params().zero_grad:
        with pytest.raises(mx.MXNetError, match=r"paused run of step .* dbg\.stop\(\)"):
            change()
    twin.step()
    assert training.net(randn(2, 3)).asnumpy().shape == (2, 2)
    dbg.resume()
    assert_allclose(training.weights(), twin.weights(), 1e-4, 1e-6)


def test_a_model_with_batch_norm_predicts_during_a_pause():
    net, x = ready(nn.BatchNorm()), randn(4, 3)
    dbg = debug.start(forward_backward, net, x)
    assert net(x).asnumpy().shape == (4, 3)
    dbg.stop()


@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("place", ["head:update", "norm.beta", "stem:forward"])
def test_starting_a_function_again_stops_its_paused_run(training, place, reads):
    twin = Training()
    first = debug.start(training.step, break_after=place)
    with pytest.raises(mx.MXNetError, match="paused"):
        debug.start(lambda: training.step()).resume()
    debug.start(training.step, 1, reads).resume()
    twin.step()
    assert not first.paused
    assert_allclose(training.weights(), twin.weights(), 1e-4, 1e-6)


@pytest.mark.parametrize("breaks", ["nonfinite", lambda step: step.writes[0].name == "none"])
def test_the_work_of_naming_steps_grows_linearly(breaks, monkeypatch):
    def work(iterations):
        sizes.clear()
        debug.start(Training().step, iterations, True, break_when=breaks)
        return sum(sizes)

    sizes, outline = [], debug._transcript.outline
    monkeypatch.setattr(
        debug._transcript, "outline", lambda v: (sizes.append(len(v)), outline(v))[1]
    )
    assert work(40) < 5 * work(10)


def test_breaks_hold_beyond_max_steps_with_the_values_of_that_iteration(training):
    length = len(recorded(training.step).steps)
    dbg = debug.start(training.step, 9, break_after="stem:backward", max_steps=2 * length + 5)
    for _ in range(8):
        dbg.resume()
    assert 8 * length < dbg.current.number < 9 * length
    assert len(dbg.steps) <= 2 * length + 5
    stem = training.net.stem
    assert_array_equal(dbg[stem.weight].grad.asnumpy(), stem.weight.grad().asnumpy())
    number = dbg.current.number
    assert dbg.back(2).step(3).current.number == number + 1
    assert dbg.goto(8 * length + 1)[stem.weight].value.shape == (4, 3)
    assert "no longer kept" in dbg._document()["notes"][0]
    assert dbg.resume().current.number == 9 * length


def test_a_condition_holds_beyond_max_steps():
    def count():
        x = nd.ones(3)
        for _ in range(100):
            (x := x + 1).wait_to_read()
        return nd.log(-x).asnumpy()

    dbg = debug.start(count, break_when="nonfinite", max_steps=50)
    assert (dbg.paused, dbg.current.op, dbg.first_nonfinite()) == (True, "log", dbg.current)
    assert_array_equal(dbg.current.reads[0].asnumpy(), [-101] * 3)
    dbg.stop()
