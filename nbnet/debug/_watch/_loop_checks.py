"""What shows only over many iterations: mistakes of the loop, and a loss that stays put."""

import math
from collections.abc import Iterator

import numpy as np

from ._finding import TrainingFinding, listed
from ._layer_checks import LayerChecks
from ._upkeep import Upkeep

_STALE_SUMS = 3
_UNUSED_GRADIENTS = 20
_FROZEN_AFTER, _AT_CHANCE_AFTER = 50, 150
_FROZEN = 1e-6  # as an update ratio


def upkeep_findings(upkeep: Upkeep) -> Iterator[TrainingFinding]:
    accounts = list(upkeep.accounts.values())
    if stale := [each for each in accounts if each.stale_sums >= _STALE_SUMS]:
        names = listed([each.name[0] for each in stale], 3)
        evidence = (
            f"With grad_req='add', backward keeps adding to gradients that have been used for an "
            f"update already: those of {names}."
        )
        advice = "Call zero_grad() after each step, or use grad_req='write'."
        at, block = stale[0].first_stale, stale[0].name[1]
        yield TrainingFinding("gradient_not_cleared", at, block, evidence, advice)
    # Leaving out a trained model before or after the layers that learn is a way to freeze it.
    learning = [position for position, each in enumerate(accounts) if each.updated_in >= 0]
    idle = [
        each
        for position, each in enumerate(accounts)
        if each.updated_in < 0
        and not (each.is_pretrained and learning and not learning[0] < position < learning[-1])
    ]
    idle = [each for each in idle if each.iterations >= _UNUSED_GRADIENTS]
    # Any array may have a gradient only to be looked at, and a graph's input gets new values.
    if idle := [each for each in idle if each.is_declared or each.name[0] != each.name[1] != ""]:
        evidence = (
            f"Backward has given {listed([each.name[0] for each in idle], 4)} a gradient in "
            f"{idle[0].iterations} iterations, and no update has followed."
        )
        advice = (
            "Make the Trainer from all of collect_params() once the model is complete, and call "
            "its step. To freeze a layer on purpose, set grad_req='null'."
        )
        yield TrainingFinding("never_updated", idle[0].first, idle[0].name[1], evidence, advice)


def is_falling(losses: np.ndarray) -> bool:
    """Whether the last third is lower than the first, by more than chance would make it."""
    third = len(losses) // 3
    if third < 2:
        return True
    early, late = losses[:third].astype(np.float64), losses[-third:].astype(np.float64)
    with np.errstate(all="ignore"):
        noise = math.sqrt((early.var() + late.var()) / third)
        return bool(early.mean() - late.mean() > 3 * noise)


def not_learning(
    losses: np.ndarray, layers: LayerChecks, rate: float | None
) -> TrainingFinding | None:
    """A level loss alone may be that of a model that has learnt all it can."""
    count, measured = len(losses), layers.latest
    if count < _FROZEN_AFTER or measured is None or not np.isfinite(losses).all():
        return None
    level = float(losses[count // 2 :].mean())
    stays = f"The loss stays at about {level:.4g} for {count:,} iterations"
    has_moved = abs(losses[: count // 2].mean() - level) > 1e-4 * abs(level) and is_falling(losses)
    if layers.largest_update < _FROZEN and not has_moved:
        most = f"{layers.largest_update:.1g}"
        evidence = f"{stays}, and no update moves a parameter by more than {most} of its size."
        advice = "Raise the learning rate" + (f" from {rate:g}" if rate is not None else "")
        return TrainingFinding("not_learning", 0, None, evidence, f"{advice}.")
    if count < _AT_CHANCE_AFTER or not measured.layers or is_falling(losses[count // 4 :]):
        return None
    last = measured.layers[-1]
    chance = math.log(max(last.width, 2))
    if 0.98 * chance < level < 1.05 * chance:
        evidence = f"{stays}, which is what guessing among {max(last.width, 2):,} classes gives."
    elif last.width == 1 and last.spread**2 < level / 25:
        evidence = f"{stays}, and {last.block} gives much the same for every sample."
    else:
        return None
    advice = (
        "See that the labels belong to their inputs, try other learning rates, and try to fit a "
        "single batch."
    )
    return TrainingFinding("not_learning", 0, last.block, evidence, advice)
