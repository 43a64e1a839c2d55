"""What a history has found."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class TrainingFinding:
    """Something that went wrong in a training run.

    Attributes:
        kind: such as `"loss_spike"`; the manual lists them.
        at: the iteration, counted from 0.
        block: where it shows, as the history names it; or None.
        evidence: what was measured.
        advice: what to try.
        samples: the rows of the batch that are to blame.
        indices: the same samples in the data set, if a DataLoader made the batch.
    """

    kind: str
    at: int
    block: str | None
    evidence: str
    advice: str
    samples: list[int] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    _exhibits: list[Any] = field(default_factory=list, repr=False, compare=False)

    @property
    def message(self) -> str:
        return f"{self.evidence} {self.advice}"

    def __repr__(self) -> str:
        return f"<{self.kind} at iteration {self.at:,}: {self.message}>"


def listed(items: list[Any], most: int = 6) -> str:
    """Such as `3, 7 and 9`."""
    words = [*map(str, items[:most]), *[f"{len(items) - most} more"] * (len(items) > most)]
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
