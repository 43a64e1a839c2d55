"""Real MPI ranks, each with a part of the batch, against one process with all of it."""

import json
import threading

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, distributed, gluon
from nbnet._core.backends.kernel import Kernel
from nbnet._core.ir.site import NOWHERE
from nbnet._core.runtime.engine import engine
from nbnet.gluon import nn
from tests.distributed import jobs
from tests.support import close


def through_the_store():
    store, found = mx.kv.create("dist_sync"), {}
    rank = store.rank
    store.init(["a", "b"], [mx.nd.full(2, rank + 5), mx.nd.full(3, rank, dtype="float16")])
    found["first"] = mx.nd.zeros(2)
    store.pull("a", found["first"])
    found["half"] = mx.nd.full(3, rank + 0.5, dtype="float16")
    store.pushpull("b", found["half"])
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    found["updated"] = mx.nd.zeros(2)
    store.pushpull("a", [mx.nd.full(2, rank + 1, mx.cpu(k)) for k in range(2)], found["updated"])
    store._barrier()
    return (rank, store.num_workers, store.type), {
        k: x.asnumpy().tolist() for k, x in found.items()
    }


def interrupted(folder):
    net = jobs.model("dist_sync")
    trainer = gluon.Trainer(net.collect_params(), "adam", kvstore="dist_sync")
    jobs.train(net, trainer, "dist_sync", range(4))
    if distributed.rank() == 0:
        net.save_parameters(folder / "net.params")
        trainer.save_states(folder / "net.states")
    return jobs.train(net, trainer, "dist_sync", range(4, 10))


def resumed(folder):
    net = jobs.model("dist_sync")
    net.load_parameters(folder / "net.params")
    trainer = gluon.Trainer(net.collect_params(), "adam", kvstore="dist_sync")
    trainer.load_states(folder / "net.states")
    return jobs.train(net, trainer, "dist_sync", range(4, 10))


def recorded(folder):
    """Each layer's weight fills a bucket."""
    mx.kvstore._exchange.BUCKET_BYTES = 64
    net = nn.Sequential()
    net.add(*(nn.Dense(4, use_bias=False, in_units=4, prefix=f"layer{k}_") for k in range(2)))
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", kvstore="dist_sync")
    with mx.debug.record() as run:
        with autograd.record():
            loss = net(mx.nd.ones((2, 4)))
        loss.backward()
        trainer.step(4)
    run.save(folder / f"{distributed.rank()}.json")
    run.save(folder / f"{distributed.rank()}.html")
    sent = [step for step in run.steps if step.op == "allreduce"]
    return {
        "exchanges": [
            (step.writes[0].name, step.worker, step.reads[0].asnumpy(), step.writes[0].asnumpy())
            for step in sent
        ],
        "findings": [each.kind for each in run.findings],
    }


def watched():
    net = jobs.model("dist_sync")
    trainer = gluon.Trainer(net.collect_params(), "adam", kvstore="dist_sync")
    with mx.debug.watch() as history:
        at_the_end = jobs.train(net, trainer, "dist_sync", range(8))
    gradient = history.rewind(7)["2.weight"].grad.asnumpy(), net[2].weight.grad().asnumpy()
    facts = len(history), history.findings, history["2.weight"].update_ratio.tolist()
    history.restore(3)
    return facts, gradient, at_the_end, jobs.train(net, trainer, "dist_sync", range(3, 8))


def overlapped():
    """Whether the last layer's gradient is summed while the first's cannot even be computed."""

    class Held(Kernel):
        work, communicates, gate = 1 << 40, True, threading.Event()

        def run(self, operands, scalars):
            self.gate.wait(60)

    first, last = (
        gluon.Parameter(name, shape=(mx.kvstore._exchange.BUCKET_BYTES // 4,), init="zeros")
        for name in "ab"
    )
    for each in (first, last):
        each.initialize()
    trainer = gluon.Trainer([first, last], "sgd", {"learning_rate": 1}, "dist_sync")
    with autograd.record():
        loss = first.data() + last.data()
    loss.backward()
    storage = first.grad()._array.storage
    with mx.debug.record(optimized=True) as run:
        engine.push(Held(), (), (), [storage], [storage], (), NOWHERE)
        mx.nd.abs(first.grad(), out=first.grad())
        trainer.step(1)
        early = last.data()[0].asscalar(), storage.writer is not None
        Held.gate.set()
    [held] = [step for step in run.steps if step.name == "allreduce 2"]
    return *early, first.data()[0].asscalar(), held.waited_for[0].op


def everything(folder):
    """One job for many tests, since starting one takes seconds."""
    found = {name: way("dist_sync") for name, way in jobs.WAYS.items()}
    return found | {
        "store": through_the_store(),
        "checkpoint": interrupted(folder),
        "overlap": overlapped(),
        "record": recorded(folder),
        "watch": watched(),
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ranks")


@pytest.fixture(scope="module")
def ranks(folder):
    return distributed.run(everything, folder, workers=2, progress=False)


@pytest.mark.parametrize("way", jobs.WAYS)
def test_two_ranks_equal_one_process(ranks, way):
    for first, second, alone in zip(
        ranks[0][way], ranks[1][way], jobs.WAYS[way]("local"), strict=True
    ):
        np.testing.assert_array_equal(first, second)
        close(first, alone, 2e-6)


@pytest.mark.slow
def test_four_ranks_equal_one_process():
    for found in distributed.run(jobs.plainly, "dist_sync", workers=4):
        for ours, alone in zip(found, jobs.plainly("local"), strict=True):
            close(ours, alone, 2e-6)


def test_the_store(ranks):
    expected = {"first": [5, 5], "half": [2, 2, 2], "updated": [-1, -1]}
    assert [each["store"] for each in ranks] == [((k, 2, "dist_sync"), expected) for k in range(2)]


def test_a_checkpoint_resumes_to_the_same_result(ranks, folder):
    for found in distributed.run(resumed, folder, progress=False):
        for ours, uninterrupted in zip(found, ranks[0]["checkpoint"], strict=True):
            np.testing.assert_array_equal(ours, uninterrupted)


def test_a_bucket_leaves_before_backward_is_over(ranks):
    assert [each["overlap"] for each in ranks] == [(-2, True, -2, "abs")] * 2


def test_communication_has_its_own_lane(ranks, folder):
    exchanges = ranks[0]["record"]["exchanges"]
    assert [each[:2] for each in exchanges] == [(f"net[{k}].weight", -1) for k in (1, 0)]
    for _, _, share, total in exchanges:
        close(total, 2 * share)
    assert not ranks[0]["record"]["findings"]
    events = json.loads((folder / "0.json").read_text())["traceEvents"]
    [lane] = [each["tid"] for each in events if each["args"].get("name") == "network"]
    assert [each["args"]["op"] for each in events if each["tid"] == lane and each["ph"] == "X"] == [
        "allreduce"
    ] * 2


def test_each_rank_rewinds_by_itself_and_all_restore(ranks):
    for (count, findings, ratios), gradient, at_the_end, again in (x["watch"] for x in ranks):
        assert (count, findings) == (8, []) and min(ratios) > 0
        close(ratios, ranks[0]["watch"][0][2])
        close(*gradient)
        assert all(map(np.array_equal, at_the_end, again))


def test_asynchronous_training_is_refused():
    with pytest.raises(NotImplementedError, match=r"parameter server.*dist_sync"):
        mx.kv.create("dist_async")
