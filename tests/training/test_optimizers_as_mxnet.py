"""Optimizers, schedulers and the Trainer."""

import copy
import pickle

import numpy as np
import pytest

from tests.parity import filled, mx, see, trained, values

nd, gluon, optimizers, schedulers = mx.nd, mx.gluon, mx.optimizer, mx.lr_scheduler
TWO = [mx.cpu(0), mx.cpu(1)]

RULES = [
    "SGD()",
    "SGD(momentum=0.9)",
    "SGD(momentum=0.9, lazy_update=False)",
    "NAG()",
    "NAG(momentum=0.8)",
    "Signum()",
    "Signum(momentum=0)",
    "Signum(wd_lh=0.1)",
    "DCASGD()",
    "Adam()",
    "Adam(beta1=0.5, beta2=0.8, epsilon=0.1, lazy_update=False)",
    "Adamax()",
    "Nadam(schedule_decay=0.1)",
    "AdaGrad()",
    "AdaDelta(rho=0.5)",
    "RMSProp()",
    "RMSProp(centered=True, gamma2=0.5, clip_weights=0.6)",
    "Ftrl(lamda1=0.2)",
    "FTML()",
    "LAMB()",
    "LAMB(bias_correction=False, lower_bound=3, upper_bound=9)",
    "LARS(momentum=0.9, eta=0.1)",
    "LBSGD(momentum=0.5)",
    "LBSGD(batch_scale=2, warmup_epochs=1, updates_per_epoch=4, warmup_strategy='sqrt')",
    "Test()",
]
SETTINGS = {"learning_rate": 0.3, "wd": 0.2, "rescale_grad": 0.8, "clip_gradient": 0.4}


def made(source, **settings):
    name, _, arguments = source.partition("(")
    return optimizers.create(name, **eval(f"dict({arguments}"), **settings)


def stepped(optimizer, dtype="float32", stypes=("default", "default")):
    updater, weight = (
        optimizers.get_updater(optimizer),
        values(3, 2, dtype=dtype).tostype(stypes[0]),
    )
    for step in range(4):
        gradient = values(3, 2, seed=step + 1, dtype=dtype)
        if stypes[1] != "default":
            gradient[step % 3] = 0
        updater(0, gradient.tostype(stypes[1]), weight)
    return weight, updater.states[0], optimizer.num_update


@pytest.mark.parametrize("source", RULES)
def test_rule(see, source):
    settings = SETTINGS
    if source.startswith("AdaDelta"):  # in MXNet it always steps at a rate of 1
        settings = {**SETTINGS, "learning_rate": 1}
    else:
        see(made(source).learning_rate)
    see(stepped(made(source)), stepped(made(source, **settings)))


@pytest.mark.parametrize("source", ["SGD()", "SGD(momentum=0.9)", "NAG(momentum=0.9)", "Adam()"])
def test_float16_with_a_float32_copy(see, source):
    see(stepped(made(source, multi_precision=True, **SETTINGS), "float16"), tol=2e-3)


@pytest.mark.parametrize("weight", ["default", "row_sparse"])
@pytest.mark.parametrize("source", [*RULES[:3], *RULES[9:11], "AdaGrad()", "Ftrl()"])
def test_sparse_gradients(see, source, weight):
    settings = {**SETTINGS, "wd": 0.2 * ("Grad" not in source)}
    see(stepped(made(source, **settings), stypes=(weight, "row_sparse"))[0])


def test_group_adagrad(see):
    see(stepped(optimizers.contrib.GroupAdaGrad(learning_rate=0.1, rescale_grad=0.5)))


def test_adam_adds_epsilon_to_the_uncorrected_root(see):
    weight = nd.zeros(1)
    optimizers.get_updater(optimizers.Adam(1))(0, nd.array([1e-8]), weight)
    see(weight)


def test_several_weights_in_one_call(see):
    weights, gradients = [values(2), values(3)], [values(2, seed=1), values(3, seed=1)]
    optimizers.get_updater(optimizers.SGD(momentum=0.5))([0, 1], gradients, weights)
    for optimizer in (optimizers.SGD(momentum=0.5), optimizers.LAMB()):
        states = [optimizer.create_state_multi_precision(i, w) for i, w in enumerate(weights)]
        optimizer.update_multi_precision([0, 1], weights, gradients, states)
        see(weights, states)


def test_multipliers(see):
    names = dict(enumerate(["a_weight", "a_bias", "b_gamma", "b_beta"]))
    graph = mx.sym.var("a_weight", lr_mult=0.5, wd_mult=3) + mx.sym.var("a_bias", wd_mult=2)
    optimizer = optimizers.SGD(learning_rate=1, wd=1, param_idx2name=names, sym=graph)
    see(optimizer._get_lrs(names), optimizer._get_wds(names), optimizer.lr_mult, optimizer.wd_mult)
    optimizer.set_lr_mult({"b_beta": 4, 2: 5})
    optimizer.set_wd_mult({"b_beta": 4})
    see(optimizer._get_lrs(names), optimizer._get_wds(names))


def test_rates_and_counts(see):
    schedule = schedulers.FactorScheduler(2, 0.5, base_lr=1)
    optimizer = optimizers.SGD(lr_scheduler=schedule, begin_num_update=3)
    see(optimizer.learning_rate, stepped(optimizer), optimizer.learning_rate)
    see(lambda: optimizer.set_learning_rate(1), pickle.loads(pickle.dumps(optimizer)).num_update)
    see(optimizers.SGD(learning_rate=3, lr_scheduler=schedulers.FactorScheduler(2)).learning_rate)
    see(lambda: optimizers.create("unknown"), lambda: optimizers.SGD(unknown=1))
    see(copy.deepcopy(optimizer).learning_rate, optimizers.optimizer.SGD is optimizers.SGD)
    see(sorted(optimizers.Optimizer.opt_registry.keys() - {"halving", "adamw"}))


def test_a_subclass(see):
    @optimizers.register
    class Halving(optimizers.Optimizer):
        def create_state(self, index, weight):
            return nd.zeros_like(weight)

        def update(self, index, weight, grad, state):
            self._update_count(index)
            state += grad * self.rescale_grad
            weight[:] -= self._get_lr(index) * (state + self._get_wd(index) * weight) / 2

    see(stepped(optimizers.create("HALVING", **SETTINGS)), Halving().aggregate_num)


@pytest.mark.parametrize(
    "source",
    [
        "FactorScheduler(2, 0.5, base_lr=1)",
        "FactorScheduler(1, 0.1, 1e-3, 1, 3, 0.2)",
        "MultiFactorScheduler([2, 5], 0.5, 1, 2, 0.1, 'constant')",
        "PolyScheduler(7, 1, 3, 0.1, 2)",
        "CosineScheduler(7, 1, 0.1, 2, 0.5)",
        "FactorScheduler(0)",
        "FactorScheduler(1, 2)",
        "MultiFactorScheduler([3, 2])",
        "PolyScheduler(0)",
        "CosineScheduler(5, warmup_mode='other')",
        "CosineScheduler(5, warmup_begin_lr=1)",
    ],
)
def test_schedule(see, source):
    see(lambda: list(map(eval(f"schedulers.{source}"), range(10))))


def one_weight(contexts=TWO, optimizer="sgd", settings=None, **options):
    x = gluon.Parameter("x", shape=(2,))
    x.initialize("zeros", contexts)
    return x, gluon.Trainer(
        [x], optimizer, settings or {"learning_rate": 1, "momentum": 0.5}, **options
    )


def give_gradients(x):
    with mx.autograd.record():
        for number, copy_ in enumerate(x.list_data()):
            ((copy_ + 1) * (number + 1)).backward()


@pytest.mark.parametrize(
    ("contexts", "options"),
    [
        (1, {}),
        (2, {}),
        (2, {"update_on_kvstore": True}),
        (2, {"update_on_kvstore": False}),
        (2, {"kvstore": None}),
    ],
    ids=str,
)
def test_trainer(see, contexts, options):
    x, trainer = one_weight(TWO[:contexts], **options)
    for _ in range(2):
        give_gradients(x)
        trainer.step(1)
        see(x.list_data(), x.list_grad(), trainer.optimizer.num_update, trainer.learning_rate)
        x.lr_mult = 0.5
        trainer.set_learning_rate(0.25)
    trainer.save_states("a.states")
    trainer.load_states("a.states")
    give_gradients(x)
    trainer.step(1)
    see(x.list_data(), lambda: trainer.step(1) if contexts == 1 else None)
    if options:
        see(lambda: trainer.allreduce_grads(), lambda: trainer.update(1, True))


def test_trainer_with_a_schedule(see):
    for on_store in (True, False):
        settings = {"learning_rate": 1, "lr_scheduler": schedulers.FactorScheduler(2, 0.5)}
        x, trainer = one_weight(TWO, "adam", settings, update_on_kvstore=on_store)
        for _ in range(5):
            give_gradients(x)
            trainer.step(2)
            see(trainer.learning_rate, x.list_data())


def test_trainer_misuse(see):
    x, _ = one_weight()
    see(lambda: gluon.Trainer(x, "sgd"), lambda: gluon.Trainer([1], "sgd"))
    see(lambda: gluon.Trainer([x], optimizers.SGD(), {"wd": 1}))


def test_trainer_on_a_model(see):
    net, x = gluon.nn.HybridSequential(), values(4, 3)
    net.add(gluon.nn.Dense(3), gluon.nn.BatchNorm(), gluon.nn.Dense(2))
    filled(net, x)[2].bias.wd_mult = 0
    trainer = gluon.Trainer(
        net.collect_params(), "nag", {"wd": 0.5, "momentum": 0.9, "rescale_grad": 3}
    )
    net[0].weight.grad_req = "null"
    for size in (4, 2):
        trained(net, x)
        trainer.step(size)
    see([each.data() for each in net.collect_params().values()], [p.name for p in trainer._params])


@pytest.mark.parametrize("contexts", [1, 2])
@pytest.mark.parametrize("kind", ["sparse_grad", "sparse_weight"])
def test_trainer_with_sparse_embeddings(see, kind, contexts):
    layer = (
        gluon.nn.Embedding(4, 2, sparse_grad=True)
        if kind == "sparse_grad"
        else gluon.contrib.nn.SparseEmbedding(4, 2)
    )
    layer.initialize("ones", TWO[:contexts])
    trainer = gluon.Trainer(layer.collect_params(), "sgd", {"wd": 1, "momentum": 0.5})
    for step in range(2):
        with mx.autograd.record():
            outputs = [layer(nd.array([k, step + 2], ctx)) for k, ctx in enumerate(TWO[:contexts])]
        mx.autograd.backward(outputs)
        trainer.step(1)
    see(layer(nd.array(np.arange(4))))
