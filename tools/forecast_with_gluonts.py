"""Train `gluonts`'s DeepAR, unpatched, on synthetic daily cycles, and judge its forecasts.

It runs on nbnet, or on MXNet with `--mxnet`, and needs `gluonts` on the path.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

HOURS, AHEAD = 24 * 14, 24
SEEDS = range(4)  # so short a training depends much on chance


def main():
    if "--mxnet" not in sys.argv:
        import nbnet

        nbnet.compat.install(numpy_aliases=True)
    import mxnet as mx
    from gluonts.dataset.common import ListDataset
    from gluonts.model.predictor import Predictor
    from gluonts.mx import DeepAREstimator, Trainer
    from gluonts.mx.trainer.callback import TrainingHistory

    np.random.seed(0)
    phases, levels = np.random.uniform(0, 24, (8, 1)), np.random.uniform(5, 10, (8, 1))
    cycle = np.sin((np.arange(HOURS + AHEAD) + phases) * 2 * np.pi / 24)
    series = levels + 3 * cycle + np.random.normal(0, 0.2, cycle.shape)
    past = ListDataset([{"start": "2020-01-01", "target": s[:HOURS]} for s in series], freq="h")
    future = series[:, HOURS:]

    flat = np.abs(series[:, :HOURS].mean(1, keepdims=True) - future).mean()
    print(f"mean absolute error of each series' mean: {flat:.2f}")

    errors = []
    for seed in SEEDS:
        mx.random.seed(seed)
        history = TrainingHistory()
        trainer = Trainer(
            epochs=5, num_batches_per_epoch=40, learning_rate=1e-2, callbacks=[history]
        )
        predictor = DeepAREstimator(freq="h", prediction_length=AHEAD, trainer=trainer).train(past)
        with tempfile.TemporaryDirectory() as folder:
            predictor.as_symbol_block_predictor(dataset=past).serialize(Path(folder))
            reloaded = Predictor.deserialize(Path(folder))
        trained, loaded = (
            np.abs(np.stack([forecast.median for forecast in model.predict(past)]) - future).mean()
            for model in (predictor, reloaded)
        )
        print(f"seed {seed}: {trained:.2f}, and saved and loaded {loaded:.2f}", flush=True)
        assert history.loss_history[-1] < history.loss_history[0]
        assert abs(loaded - trained) < 0.05
        errors.append(trained)
    print(f"median: {np.median(errors):.2f}")
    assert np.median(errors) < flat / 3


if __name__ == "__main__":
    main()
