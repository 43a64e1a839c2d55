"""What a module does in one kind of call, as plain data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._core import DType, Source
from .._frontend.nesting import leaves
from ._sizes import evaluate


@dataclass(frozen=True)
class Ref:
    """An input, a parameter, or what a step gives."""

    name: str


@dataclass(frozen=True)
class Step:
    """One operator. Its arguments hold Refs and Formulas."""

    result: Ref
    operator: str
    args: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)
    calls: tuple[tuple[str, str], ...] = ()  # around it, outermost first: a key, a module's path
    source: Source | None = None
    dtype: DType | None = None  # this and `shape` only where the result is one array
    shape: tuple[Any, ...] | None = None

    @property
    def reads(self) -> list[Ref]:
        return leaves([self.args, list(self.keywords.values())], Ref)

    def with_refs(self, change: Callable[[Ref], Ref]) -> "Step":
        def swap(item: Any) -> Any:
            return change(item) if isinstance(item, Ref) else item

        keywords = {name: mapped(swap, each) for name, each in self.keywords.items()}
        return replace(self, args=mapped(swap, self.args), keywords=keywords)


@dataclass
class Listing:
    """It is right for all input sizes that meet its `conditions`."""

    inputs: list[Ref]
    parameters: dict[Ref, str]  # with their paths; buffers too
    steps: list[Step]
    outputs: list[Ref]
    new_states: dict[Ref, Ref]  # for each buffer that the call changes
    output_form: Any
    conditions: list[Any]
    follows_values: bool = False  # some size depends on the values of an array
    own_gradients: tuple[str, ...] = ()  # Python that PyTorch would run in backward
    failure: str | None = None  # what PyTorch said of the last step, if that failed

    def serves(self, sizes: Sequence[Any]) -> bool:
        return all(evaluate(each, sizes) for each in self.conditions)

    @property
    def results(self) -> list[Ref]:
        return [*self.outputs, *self.new_states.values()]


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(mapped(function, each) for each in value)
    return function(value)


def needed_for(results: Iterable[Ref], steps: Sequence[Step]) -> list[Step]:
    wanted, kept = set(results), []
    for step in reversed(steps):
        if step.result in wanted:
            kept.append(step)
            wanted.update(step.reads)
    return kept[::-1]
