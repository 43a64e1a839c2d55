"""What the ranks of the tests do. Each function trains on its share of every batch."""

import numpy as np

import nbnet as mx
from nbnet import autograd, gluon
from nbnet.gluon import nn
from tests.support import values

BATCH = 8


def place(store):
    """This process's rank, and the number of ranks."""
    return (mx.distributed.rank(), mx.distributed.size()) if store == "dist_sync" else (0, 1)


def share(step, store):
    rank, size = place(store)
    return values(BATCH, 2, 5, seed=step)[rank::size], (np.arange(BATCH) % 3)[rank::size]


def model(store, contexts=None, hidden=4):
    """Every rank draws other weights, and most of their shapes wait for the first batch."""
    mx.random.seed(place(store)[0])
    net = nn.HybridSequential()
    net.add(nn.Conv1D(3, 2, activation="tanh", in_channels=2), nn.Dense(hidden), nn.Dense(3))
    net.initialize(mx.init.Xavier(), contexts)
    return net


def train(net, trainer, store, steps):
    loss_of, contexts = gluon.loss.SoftmaxCrossEntropyLoss(), net.collect_params().list_ctx()
    for step in steps:
        parts = (gluon.utils.split_and_load(each, contexts) for each in share(step, store))
        with autograd.record():
            losses = [loss_of(net(x), y) for x, y in zip(*parts, strict=True)]
        autograd.backward(losses)
        trainer.step(BATCH)
    return weights(net)


def weights(net):
    return [each.list_data()[-1].asnumpy() for each in net.collect_params().values()]


def plainly(store, hybrid=False, contexts=1, optimizer="adam", **options):
    net = model(store, [mx.cpu(k) for k in range(contexts)])
    net.hybridize(hybrid)
    trainer = gluon.Trainer(net.collect_params(), optimizer, {"wd": 0.1}, store, **options)
    return train(net, trainer, store, range(10))


def with_clipping(store):
    net = model(store)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}, store, None, False)
    for step in range(10):
        with autograd.record():
            loss = net(mx.nd.array(share(step, store)[0])).square()
        loss.backward()
        trainer.allreduce_grads()
        gluon.utils.clip_global_norm([each.grad() for each in net.collect_params().values()], 1)
        trainer.update(BATCH)
    return weights(net)


def with_embeddings(store):
    """The gradient is sparse, and rank 1 never uses the second table."""
    mx.random.seed(place(store)[0])
    net = nn.Sequential()
    net.add(
        nn.Embedding(30, 2, sparse_grad=True),
        nn.Embedding(4, 2, dtype="float64"),
        nn.Dense(1, in_units=1),
    )
    net.initialize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"wd": 1, "momentum": 0.9}, store)
    rank, size = place(store)
    for step in range(10):
        with autograd.record():
            losses = [net[0](mx.nd.array([step, 2 * step][rank::size])).square()]
            losses += [net[1](mx.nd.array([step % 4])).square()] if rank == 0 else []
        autograd.backward(losses)
        trainer.step(1, ignore_stale_grad=True)
    return weights(net)


def with_a_module(store):
    mx.random.seed(place(store)[0])
    hidden = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4, name="a").tanh()
    scores = mx.sym.FullyConnected(hidden, num_hidden=3, name="b")
    module = mx.mod.Module(mx.sym.SoftmaxOutput(scores, name="softmax"))
    x, y = share(0, store)
    settings = {"learning_rate": 0.5, "momentum": 0.9}
    module.fit(
        mx.io.NDArrayIter(x, y, len(x)), num_epoch=10, kvstore=store, optimizer_params=settings
    )
    return [each.asnumpy() for each in module.get_params()[0].values()]


WAYS = {
    "imperative": plainly,
    "hybridized": lambda store: plainly(store, hybrid=True, optimizer="nag"),
    "two contexts": lambda store: plainly(store, contexts=2, update_on_kvstore=False),
    "clipping": with_clipping,
    "embeddings": with_embeddings,
    "module": with_a_module,
}


def until(step, action, rank=1):
    """Train, until one rank does `action` instead of a step."""
    net = model("dist_sync")
    trainer = gluon.Trainer(net.collect_params(), "sgd", kvstore="dist_sync")
    if mx.distributed.rank() == rank:
        train(net, trainer, "dist_sync", range(step))
        return action()
    return train(net, trainer, "dist_sync", range(10))
