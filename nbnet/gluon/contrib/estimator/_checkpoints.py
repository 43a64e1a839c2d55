"""Saving a model while it trains, and going on from what was saved."""

import json
import re
from pathlib import Path
from typing import Any

from ...._core import ArgumentError, FormatError
from ...._core.formats import reading, recover, replacing, together
from ._events import BatchEnd, EpochEnd, Record, TrainBegin
from ._place import Place, new_epoch, rolling_sampler

_VERSION = 1  # of `prefix-best.json`


class CheckpointHandler(TrainBegin, BatchEnd, EpochEnd):
    """Saves the parameters and the Trainer, as `prefix-epoch0batch9.params` and `.states`.

    A hybridized model's graph goes to `prefix-symbol.json`.

    Args:
        monitor, mode: with `save_best`, `prefix-best` is kept at the checkpoint where this metric
            was highest (`'max'`) or lowest (`'min'`). Its value is in `prefix-best.json`.
        verbose: above 0, each save is logged.
        epoch_period, batch_period: it saves after every so many of either.
        max_checkpoints: it removes its oldest ones, to keep this many.
        resume_from_checkpoint: start from the latest one, and train only for what is left. The rest
            of an epoch that was begun has the samples that it would have had.
    """

    def __init__(
        self,
        model_dir: Any,
        model_prefix: str = "model",
        monitor: Any = None,
        verbose: int = 0,
        save_best: bool = False,
        mode: str = "auto",
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        max_checkpoints: int = 5,
        resume_from_checkpoint: bool = False,
    ) -> None:
        self._record = Record(monitor, mode) if save_best else None
        self.model_dir, self.model_prefix, self.monitor = model_dir, model_prefix, monitor
        self.verbose, self.save_best, self.max_checkpoints = verbose, save_best, max_checkpoints
        self.epoch_period, self.batch_period = epoch_period, batch_period
        self.resume_from_checkpoint = resume_from_checkpoint
        self.current_epoch = self.current_batch = 0
        self.saved_checkpoints: list[str] = []
        Path(model_dir).mkdir(parents=True, exist_ok=True)

    def _path(self, label: str) -> Path:
        return Path(self.model_dir, f"{self.model_prefix}-{label}")

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.current_epoch = self.current_batch = 0
        if self._record is not None:
            self._record.reset()
        if self.resume_from_checkpoint:
            self._resume(estimator)

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.batch_period and (self.current_batch + 1) % self.batch_period == 0:
            self._save(estimator, self.current_batch + 1)
        self.current_batch += 1

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.epoch_period and (self.current_epoch + 1) % self.epoch_period == 0:
            self._save(estimator, self.current_batch)
        self.current_epoch += 1

    def _save(self, estimator: Any, batches: int) -> None:
        """`batches` is how many are done."""
        label = f"epoch{self.current_epoch}batch{self.current_batch}"
        epochs, place = self.current_epoch, estimator._place
        data = estimator._train_data
        # What a rolling sampler leaves over is known only once its epoch has ended.
        is_last = place.batches == estimator._epoch_length and rolling_sampler(data) is None
        if is_last or not place.batches:
            epochs, place = epochs + 1, new_epoch(data)
        position = {"epochs": epochs, "batches": batches, "place": list(place)}
        with together():
            self._write(estimator, label, position)
            if graph := getattr(estimator.net, "_cached_graph", None):
                graph[1].save(self._path("symbol.json"))
            if self._record is not None and self._record.is_beaten():
                self._write(estimator, "best", position)
                best = {self.monitor.name: float(self._record.best)}
                with replacing(self._path("best.json")) as file:
                    file.write(json.dumps({"version": _VERSION, "best": best}).encode())
        if self.verbose > 0:
            estimator.logger.info("Saved %s", self._path(f"{label}.params"))
        self.saved_checkpoints.append(label)
        while len(self.saved_checkpoints) > max(self.max_checkpoints, 1):
            oldest = self.saved_checkpoints.pop(0)
            for kind in ("params", "states") if oldest not in self.saved_checkpoints else ():
                self._path(f"{oldest}.{kind}").unlink(missing_ok=True)

    def _best_so_far(self) -> float | None:
        if not (path := self._path("best.json")).exists():
            return None
        with reading(path) as file:
            try:
                content = json.load(file)
                if content["version"] != _VERSION:
                    raise ValueError(f"its version is {content['version']}, not {_VERSION}")
                best = content["best"].get(self.monitor.name)
                return None if best is None else float(best)
            except (ValueError, TypeError, AttributeError, KeyError) as error:
                raise FormatError(f"{path} does not hold a metric's best value: {error}") from None

    def _write(self, estimator: Any, label: str, position: dict[str, Any]) -> None:
        estimator.trainer._save_states(self._path(f"{label}.states"), position)
        estimator.net.save_parameters(self._path(f"{label}.params"))

    def _resume(self, estimator: Any) -> None:
        recover(str(self._path("")))
        pattern = re.escape(self.model_prefix) + r"-epoch(\d+)batch(\d+)\.params"
        names = (re.fullmatch(pattern, path.name) for path in Path(self.model_dir).iterdir())
        found = [(int(name[1]), int(name[2])) for name in names if name]
        if not found:
            estimator.logger.info(
                "%s has no checkpoint, so training starts afresh.", self.model_dir
            )
            return
        epoch, batch = max(found)
        label = f"epoch{epoch}batch{batch}"
        saved = estimator.trainer._read_states(path := self._path(f"{label}.states"))
        try:
            position = saved.position or self._position_by_name(epoch, batch, estimator)
            epochs, batches = int(position["epochs"]), int(position["batches"])
            place = Place(*position["place"])
        except (KeyError, TypeError, ValueError) as error:
            raise FormatError(f"{path} does not say how far training got: {error!r}") from None
        limit, done = ("max_epoch", epochs) if estimator.max_epoch else ("max_batch", batches)
        if done >= getattr(estimator, limit):
            raise ArgumentError(f"The checkpoint {label} is as far as fit was asked to train.")
        if self._record is not None:  # or the next checkpoint would replace a better one
            self._record.reset(self._best_so_far())
        estimator.net.load_parameters(self._path(f"{label}.params"), estimator.context)
        estimator.trainer._restore(saved)
        setattr(estimator, limit, getattr(estimator, limit) - done)
        self.current_epoch, self.current_batch, estimator._place = epochs, batches, place
        estimator.logger.info("Going on from %s", self._path(f"{label}.params"))

    def _position_by_name(self, epoch: int, batch: int, estimator: Any) -> dict[str, Any]:
        """For states of version 1, and MXNet's."""
        length = estimator._epoch_length
        # A name has the number of the batch that it follows, but after an epoch that of the next.
        follows_batch = self.batch_period and (batch + 1) % self.batch_period == 0
        batches = batch + bool(follows_batch and batch != (epoch + 1) * length)
        begun = batches - epoch * length
        if 0 < begun < length:
            return {"epochs": epoch, "batches": batches, "place": [begun]}
        return {"epochs": epoch + 1, "batches": batches, "place": []}
