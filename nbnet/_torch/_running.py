"""Carrying out a Listing's steps, each inside a call of the block for its module."""

import contextvars
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from .._core import ArgumentError, Source
from ..numpy._call import is_tensor
from ._listing import Ref, Step, mapped
from ._sizes import evaluate
from .rules import RULES

# What the block that is being called has to do, if its parent's Listing calls it.
assignment: contextvars.ContextVar[tuple[Any, Callable[..., Any]] | None] = contextvars.ContextVar(
    "assignment", default=None
)


@functools.lru_cache(4096)
def _from_line(source: Source | None) -> Callable[..., Any]:
    """Calls a function from a frame at `source`, which operators and tracebacks then name."""
    call = lambda function, *args: function(*args)  # noqa: E731
    if source is not None:
        place = {"co_filename": source.file, "co_firstlineno": source.line, "co_name": "forward"}
        call.__code__ = call.__code__.replace(**place)  # type: ignore[arg-type]
    return call


class Values(dict[Ref, Any]):
    """The arrays or Symbols of one call."""

    def __init__(self, sizes: Sequence[Any]) -> None:
        self._sizes = sizes

    def compute(self, step: Step) -> None:
        self[step.result] = _from_line(step.source)(self._result, step)

    def _result(self, step: Step) -> Any:
        keywords = {name: mapped(self._given, each) for name, each in step.keywords.items()}
        result = RULES[step.operator](*mapped(self._given, step.args), **keywords)
        if step.dtype is not None and result.dtype != step.dtype:
            return result.astype(step.dtype)
        return result

    def _given(self, item: Any) -> Any:
        return self[item] if isinstance(item, Ref) else evaluate(item, self._sizes)


class Run:
    """A module's inputs are the arrays that it reads, and its outputs those that are read later."""

    def __init__(self, root: Any, steps: list[Step], values: Values, results: list[Ref]) -> None:
        self._root, self._steps, self._values = root, steps, values
        self._last_read = {ref: at for at, step in enumerate(steps) for ref in step.reads}
        self._last_read |= dict.fromkeys(results, len(steps))

    def carry_out(self, parameters: Sequence[Ref]) -> None:
        self._parameters = set(parameters)
        self._span(range(len(self._steps)), 0)

    def _span(self, span: Sequence[int], depth: int) -> None:
        for call, inside in itertools.groupby(span, lambda at: self._steps[at].calls[depth:][:1]):
            if call:
                self._call(self._root._below(call[0][1]), list(inside), depth + 1)
                continue
            for at in inside:
                self._values.compute(step := self._steps[at])
                for ref in step.reads:  # so that memory is freed as the call goes
                    if self._last_read[ref] == at:
                        self._values.pop(ref, None)

    def _call(self, block: Any, span: list[int], depth: int) -> None:
        values, steps = self._values, [self._steps[at] for at in span]
        read = dict.fromkeys(ref for step in steps for ref in step.reads)
        inputs = [x for x in read if is_tensor(values.get(x)) and x not in self._parameters]
        later = [x.result for x in steps if self._last_read.get(x.result, 0) > span[-1]]
        outputs: list[Ref] = []

        def forward(*arrays: Any) -> Any:
            outside = {ref: values[ref] for ref in inputs if self._last_read[ref] > span[-1]}
            self._put(inputs, arrays, block)
            self._span(span, depth)
            values.update(outside)  # what a hook gave is for this module alone
            outputs.extend(ref for ref in later if is_tensor(values[ref]))
            return values[outputs[0]] if len(outputs) == 1 else tuple(map(values.get, outputs))

        token = assignment.set((block, forward))
        try:
            result = block(*map(values.get, inputs))
        finally:
            assignment.reset(token)
        self._put(outputs, [result] if is_tensor(result) else result, block)

    def _put(self, refs: Sequence[Ref], arrays: Sequence[Any], block: Any) -> None:
        if len(refs) != len(arrays):
            raise ArgumentError(
                f"A hook of {block._title} gave {len(arrays)} for {len(refs)} arrays."
            )
        self._values.update(zip(refs, (each.as_np_ndarray() for each in arrays), strict=True))
