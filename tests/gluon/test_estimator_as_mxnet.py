"""The Estimator and its handlers."""

import os

import pytest

from tests.parity import filled, mx, see, values

gluon = mx.gluon
handlers = gluon.contrib.estimator.event_handler


def loader(size=10):
    return gluon.data.DataLoader(
        gluon.data.ArrayDataset(values(size, 3), mx.nd.arange(size) % 4), 4
    )


def estimator(rate=0.5, **options):
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Dense(4, in_units=3))
    filled(net).hybridize()
    net.collect_params().reset_ctx(options.get("context", mx.cpu()))
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": rate, "momentum": 0.5})
    settings = {"loss": gluon.loss.SoftmaxCrossEntropyLoss(), "trainer": trainer, **options}
    return gluon.contrib.estimator.Estimator(net, **settings)


def scores(model):
    return [each.get() for each in model.train_metrics + model.val_metrics]


class Witness(handlers.TrainBegin, handlers.BatchEnd, handlers.EpochEnd, handlers.TrainEnd):
    def __init__(self):
        self.events = []

    def batch_end(self, estimator, *args, **kwargs):
        self.events.append(sorted(kwargs))

    def epoch_end(self, estimator, *args, **kwargs):
        self.events.append("epoch")

    def train_end(self, estimator, *args, **kwargs):
        self.events.append("end")


@pytest.mark.parametrize("length", [{"epochs": 2}, {"batches": 4}, {"batches": 3}])
def test_fit(see, length):
    model, witness = estimator(), Witness()
    model.fit(loader(), loader(6), event_handlers=witness, **length)
    see(scores(model), witness.events, model.net[0].weight.data())


def test_chosen_metrics(see):
    both = mx.metric.create(["acc", mx.metric.Loss()])
    model = estimator(train_metrics=both, val_metrics=mx.metric.TopKAccuracy(2))
    model.fit(loader(), epochs=1)
    model.evaluate(loader(6))
    see(scores(model), [each.name for each in estimator(loss=gluon.loss.L2Loss()).val_metrics])


def test_order_of_handlers(see):
    model = estimator()
    model.max_epoch = model.max_batch = 1
    given = [handlers.EarlyStoppingHandler(model.val_metrics[0]), Witness()]
    see([type(each).__name__ for each in model._prepare_default_handlers(loader(), given)])


@pytest.mark.parametrize(
    "options", [{}, {"batch_period": 2, "epoch_period": None, "max_checkpoints": 2}]
)
def test_checkpoints(see, options):
    model = estimator()
    best = {"monitor": model.train_metrics[1], "save_best": True, "mode": "min"}
    model.fit(loader(), epochs=2, event_handlers=handlers.CheckpointHandler("d", **best, **options))
    see(sorted(set(os.listdir("d")) - {"model-best.json"}), mx.nd.load("d/model-best.params"))
    model = estimator()
    resuming = handlers.CheckpointHandler("d", resume_from_checkpoint=True)
    model.fit(loader(), epochs=4, event_handlers=[resuming])
    see(model.max_epoch, scores(model), lambda: model.fit(loader(), None, 4, [resuming]))


@pytest.mark.parametrize(
    "options",
    [{}, {"patience": 2}, {"min_delta": 0.08}, {"baseline": 0.1, "patience": 3}, {"mode": "max"}],
)
def test_early_stopping(see, options):
    model = estimator(rate=2)
    stopper = handlers.EarlyStoppingHandler(model.val_metrics[1], **{"mode": "min", **options})
    model.fit(loader(), loader(6), epochs=6, event_handlers=[stopper])
    see(stopper.current_epoch, stopper.stopped_epoch, stopper.best, stopper.stop_training)


def test_misuse(see):
    model = estimator()
    see(lambda: model.fit(loader()), lambda: model.fit(loader(), epochs=1, batches=1))
    see(lambda: model.fit([values(2, 3)], epochs=1), lambda: model.evaluate([values(2, 3)]))
    stranger = handlers.LoggingHandler(metrics=[mx.metric.Accuracy()])
    see(lambda: model.fit(loader(), epochs=1, event_handlers=[stranger]))
    for wrong in ({"loss": "l2"}, {"trainer": "sgd"}, {"train_metrics": "acc"}, {"val_loss": 1}):
        see(lambda wrong=wrong: estimator(**wrong))
    see(
        lambda: handlers.CheckpointHandler("d", save_best=True),
        lambda: handlers.LoggingHandler("x"),
    )
