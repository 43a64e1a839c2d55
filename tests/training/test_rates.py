"""Learning rates: schedules, the optimizer's own rate, and the factors on them."""

import pytest

import nbnet as mx
from nbnet import autograd, gluon
from nbnet.lr_scheduler import (
    CosineScheduler,
    FactorScheduler,
    LRScheduler,
    MultiFactorScheduler,
    PolyScheduler,
)
from nbnet.optimizer import SGD, Adam
from tests.support import close, fails_naming, nd

SCHEDULES = {
    "factor": lambda **given: FactorScheduler(10, 0.5, **given),
    "steps": lambda **given: MultiFactorScheduler([10, 20], 0.5, **given),
    "poly": lambda **given: PolyScheduler(40, **given),
    "cosine": lambda **given: CosineScheduler(40, **given),
}
RULES = sorted(
    name
    for name, kind in mx.optimizer.Optimizer.opt_registry.items()
    if kind.__module__.startswith("nbnet") and name != "test"
)
every_schedule = pytest.mark.parametrize("schedule", SCHEDULES.values(), ids=SCHEDULES)


def line(weight=0):
    net = gluon.nn.Dense(1, in_units=1, use_bias=False)
    net.initialize(mx.init.Constant(weight))
    return net


def step(net, trainer, size=4):
    with autograd.record():
        y = net(mx.nd.ones((size, 1)))
    y.backward()
    trainer.step(size)
    return net.weight.data().asscalar()


@every_schedule
@pytest.mark.parametrize("name", RULES)
def test_the_one_rate_that_is_given_is_used(name, schedule):
    create = mx.optimizer.create
    assert create(name, learning_rate=0.5, lr_scheduler=schedule()).learning_rate == 0.5
    assert create(name, lr_scheduler=schedule(base_lr=0.01)).learning_rate == 0.01
    assert create(name, learning_rate=0.5, lr_scheduler=schedule(base_lr=0.5)).learning_rate == 0.5
    assert create(name, lr_scheduler=schedule()).learning_rate == create(name).learning_rate


@every_schedule
@pytest.mark.parametrize(("rate", "base"), [(0.5, 0.01), (0.001, 0.1)])
def test_two_rates_that_differ_are_refused(schedule, rate, base):
    fails_naming(
        lambda: Adam(rate, lr_scheduler=schedule(base_lr=base)),
        *(f"learning_rate={rate}", f"base_lr={base}"),
    )


@every_schedule
def test_a_warm_up_climbs_to_the_optimizers_rate(schedule):
    optimizer = SGD(learning_rate=1, lr_scheduler=schedule(warmup_steps=4, warmup_begin_lr=0.2))
    close([optimizer.lr_scheduler(k) for k in range(5)], [0.2, 0.4, 0.6, 0.8, 1])


@every_schedule
def test_a_schedule_that_was_plotted_gives_the_same_rates_again(schedule):
    rates = schedule(base_lr=1)
    plotted = [rates(update) for update in range(50)]
    assert [rates(update) for update in reversed(range(50))] == plotted[::-1]
    assert SGD(lr_scheduler=rates).learning_rate == 1 > plotted[-1]


@every_schedule
def test_one_schedule_serves_optimizers_of_two_rates(schedule):
    shared = schedule()
    first, second = (SGD(learning_rate=rate, lr_scheduler=shared) for rate in (1, 2))
    assert (first.learning_rate, second.learning_rate) == (1, 2)


def test_the_defaults_of_subclasses_give_way():
    class Flat(LRScheduler):
        def __init__(self, base_lr=0.3):
            super().__init__(base_lr)

        def __call__(self, num_update):
            return self.base_lr

    class Mine(mx.optimizer.Optimizer):
        def __init__(self, learning_rate=0.7, **kwargs):
            super().__init__(learning_rate=learning_rate, **kwargs)

    assert SGD(learning_rate=0.5, lr_scheduler=Flat()).learning_rate == 0.5
    assert Adam(lr_scheduler=Flat(0.2)).learning_rate == 0.2
    assert Mine(lr_scheduler=CosineScheduler(10, 0.2)).learning_rate == 0.2
    fails_naming(lambda: SGD(learning_rate=0.5, lr_scheduler=Flat(0.2)), "base_lr=0.2")


@pytest.mark.parametrize("kind", [CosineScheduler, PolyScheduler])
def test_a_schedule_that_is_joined_after_its_end_gives_the_final_rate(kind):
    assert SGD(lr_scheduler=kind(10, 1.0, final_lr=0.1), begin_num_update=11).learning_rate == 0.1


def test_a_scheduler_is_anything_that_can_be_called():
    assert Adam(lr_scheduler={0: 0.3}.get).learning_rate == 0.3
    fails_naming(lambda: SGD(lr_scheduler="cosine"), "lr_scheduler", "cosine")


@pytest.mark.parametrize("name", [each for each in RULES if each != "sgld"])
def test_models_that_share_an_optimizer_train_as_with_one_each(name):
    def optimizer():
        return mx.optimizer.create(name, lr_scheduler=FactorScheduler(1, 0.5, base_lr=0.5))

    def trained(optimizers):
        nets = [line(1), line(2)]
        nets[1].weight.lr_mult = 3
        pairs = zip(nets, optimizers, strict=True)
        models = [(net, gluon.Trainer(net.collect_params(), each)) for net, each in pairs]
        return [step(*models[k]) for k in (0, 0, 1, 0, 1, 1)], models[0][1].learning_rate

    assert trained([optimizer()] * 2) == trained([optimizer(), optimizer()])


def test_an_optimizer_given_to_a_second_trainer_steps_as_far():
    optimizer = SGD(learning_rate=1)
    for net in (line(), line()):
        assert step(net, gluon.Trainer(net.collect_params(), optimizer)) == -1


def test_a_new_trainer_of_the_same_model_goes_on_with_the_schedule():
    net, optimizer = line(), Adam(lr_scheduler=FactorScheduler(1, 0.5, base_lr=1))
    reached = [step(net, gluon.Trainer(net.collect_params(), optimizer)) for _ in range(3)]
    close(reached, [-1, -1.5, -1.75], 1e-4)


def test_rescale_grad_can_be_changed_between_steps():
    net = line()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
    trainer.optimizer.rescale_grad = 3
    assert [step(net, trainer), step(net, trainer)] == [-3, -6]


@pytest.mark.parametrize("name", RULES)
def test_a_multiplier_of_zero_freezes_a_weight(name):
    net = line(1)
    trainer = gluon.Trainer(net.collect_params(), name, {"wd": 0.1 * (name != "groupadagrad")})
    trainer.optimizer.set_lr_mult({net.weight.name: 0})
    assert [step(net, trainer), step(net, trainer)] == [1, 1]


def test_multipliers_multiply_and_outlast_a_new_model(tmp_path):
    net = line(1)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1, "wd": 1})
    trainer.optimizer.set_lr_mult({net.weight.name: 2})
    trainer.optimizer.set_wd_mult({0: 3})
    net.weight.lr_mult = 5
    assert step(net, trainer) == 1 - 2 * 5 * (1 + 3)
    trainer.save_states(tmp_path / "a.states")
    net = line(1)
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    trainer.load_states(tmp_path / "a.states")
    assert step(net, trainer) == 1 - 2 * (1 + 3)


def test_adadelta_steps_in_proportion_to_its_rate():
    weights = [nd([0]), nd([0])]
    for weight, settings in zip(weights, ({}, {"learning_rate": 9}), strict=True):
        mx.optimizer.get_updater(mx.optimizer.AdaDelta(**settings))(0, nd([1]), weight)
    close(mx.nd.concat(*weights, dim=0), [-0.0099995, -0.0899955], 1e-6)
