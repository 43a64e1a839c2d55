"""Key-value stores within one process, and hints to the engine."""

import pytest

from tests.parity import mx, see, values

nd = mx.nd


def on_each(count=3):
    return [values(2, 2, seed=k).as_in_context(mx.cpu(k)) for k in range(count)]


def pulled(store, key):
    out = nd.empty((2, 2))
    store.pull(key, out=out)
    return out


@pytest.mark.parametrize("kind", ["local", "device"])
@pytest.mark.parametrize("keys", [[3, 5], ["a", "b"]])
def test_push_and_pull(see, kind, keys):
    store = mx.kv.create(kind)
    store.init(keys, [nd.ones((2, 2))] * 2)
    see(store.type, store.rank, store.num_workers, pulled(store, keys[0]))
    store.push(keys[0], on_each())
    see(pulled(store, keys[0]))
    store.push(keys, [on_each(2), on_each(1)])
    outs = [on_each(2), on_each(2)]
    store.pull(keys, outs)
    see(outs)
    seen = []

    def updater(key, pushed, stored):
        seen.append(key.decode() if isinstance(key, bytes) else key)
        stored += pushed * 2

    store._set_updater(updater)
    store.push(keys, [on_each(), on_each()])
    arrays = on_each()
    store.pushpull(keys[1], arrays)
    see(seen, arrays)


def test_an_optimizer(see):
    store = mx.kv.create()
    out = on_each(2)
    store.broadcast("w", nd.ones((2, 2)), out)
    see(out, lambda: store.save_optimizer_states("a.states"), store.is_capable("optimizer"))
    store.set_optimizer(mx.optimizer.SGD(momentum=0.9))
    store.push("w", on_each())
    store.save_optimizer_states("a.states")
    store.push("w", on_each())
    store.load_optimizer_states("a.states")
    store.pushpull("w", on_each(), out=out)
    see(out)


def test_sparse_values(see):
    store, rows = mx.kv.create(), nd.array([[2, 0], [2, 2]])
    store.init("e", values(3, 2).tostype("row_sparse"))
    outs = [nd.zeros((3, 2), mx.cpu(k), stype="row_sparse") for k in range(2)]
    store.row_sparse_pull("e", outs, row_ids=[rows, nd.array([1])])
    see(outs, outs[0].indices)
    store.push("e", outs)
    store.row_sparse_pull("e", outs, row_ids=nd.arange(3))
    see(outs)
    untouched = nd.ones((3, 2)).tostype("row_sparse")
    store.pull("e", untouched, ignore_sparse=True)
    see(untouched)
    store.pull("e", untouched, ignore_sparse=False)
    see(untouched, lambda: store.row_sparse_pull("e", nd.ones((3, 2)), row_ids=rows))


def test_misuse(see):
    store = mx.kv.create()
    store.init(1, nd.ones((2, 2)))
    see(lambda: store.init(1, nd.ones(1)), lambda: store.init("a", nd.ones(1)))
    see(lambda: store.push("a", nd.ones(1)), lambda: pulled(store, 2), lambda: mx.kv.create(3))
    see(lambda: store.push([1, 2], [nd.ones(1)]), lambda: store.push(1.5, nd.ones(1)))


def test_a_registered_store(see):
    store, arrays = mx.kv.create("teststore"), on_each()
    store.pushpull("k", arrays)
    see(arrays, store.type, store.rank, store.num_workers)
    see(store.is_capable("optimizer"), lambda: store.set_optimizer(None))


def test_engine_hints_and_features(see):
    with mx.engine.bulk(5):
        see(mx.engine.set_bulk_size(5), nd.ones(2) + 1)
    features = mx.runtime.Features()
    see(features is mx.runtime.Features(), features.is_enabled("tensorrt"))
    see(
        lambda: features.is_enabled("unknown"),
        sorted(each.name for each in mx.runtime.feature_list()),
    )
