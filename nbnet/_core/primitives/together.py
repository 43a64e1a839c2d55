"""Many updates as one operator, which is how an optimizer steps through all of a model."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ..ir.cache import BoundedCache
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register, underived
from .terms import Builder, Term

_made: BoundedCache[tuple, "Together"] = BoundedCache(64)


@register("_together")
class Together(Op):
    """Each of `parts` on its own inputs, of which the first gets its one output."""

    parts: object
    num_args: int
    grad = underived

    @staticmethod
    def of(parts: Sequence[Op], num_args: int) -> "Together":
        key = tuple([part.key for part in parts])
        op = _made.get(key) or _made.keep(key, Together(parts=tuple(parts), num_args=num_args))
        return op.with_scalars([scalar for part in parts for scalar in part.scalars])

    def calls(self, inputs: Sequence[Any]) -> Iterator[tuple[Op, list[Any]]]:
        assert isinstance(self.parts, tuple)
        operands, scalars = iter(inputs), iter(self.scalars)
        for part in self.parts:
            own = list(itertools.islice(scalars, len(part.scalars)))
            yield part.with_scalars(own), list(itertools.islice(operands, len(part.input_names())))

    def output_names(self) -> tuple[str, ...]:
        return ()

    def mutated_inputs(self) -> tuple[int, ...]:
        calls = self.calls(range(self.num_args))
        return tuple(places[i] for part, places in calls for i in (0, *part.mutated_inputs()))

    def infer(self, s: Equations, *inputs: Operand) -> None:
        """Its definition checks the inputs."""

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        """As `infer`."""

    def define(self, F: Builder, *inputs: Term) -> list[Term | None]:
        results: list[Term | None] = []
        for part, own in self.calls(inputs):
            results += [F.run(part, own)[0], *(None for _ in part.mutated_inputs())]
        return results
