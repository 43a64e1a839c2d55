"""Running a model's nodes one by one, on arrays or on Symbols."""

import collections
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ... import name as naming
from ..._core import FormatError, MXNetError, changed, thread
from ..._core.graphs import next_serial
from ...symbol import Symbol
from .model import Body, Step, function_body
from .registry import RULES
from .scopes import Scopes
from .values import NeedsValuesError, widened

# Other operators get half types as float32, so that a chain of them is rounded only once.
_KEEP_HALVES = ("BitCast", "Cast", "Gather", "Shape", "Size")


class Runner:
    """One call of a model."""

    def __init__(self) -> None:
        self._scopes = Scopes(thread.scopes.block)
        self._names: collections.Counter[str] = collections.Counter()
        self._inside_function = False

    def run(self, body: Body, inputs: Sequence[Any], outer: Mapping[str, Any]) -> list[Any]:
        own = body.initializers | dict(zip(body.inputs, inputs, strict=True))
        values = collections.ChainMap(own, outer)  # type: ignore[arg-type]
        for step, unread in zip(body.steps, _last_reads(body), strict=True):
            arguments = [values[name] if name else None for name in step.inputs]
            if self._inside_function:
                results = self._results(step, arguments, values)
            else:
                results = self._named_results(step, arguments, values)
            own.update(zip(step.outputs, results, strict=False))
            for name in unread:
                own.pop(name, None)
        return [values[name] for name in body.outputs]

    def _named_results(self, step: Step, inputs: list[Any], values: Mapping[str, Any]) -> list[Any]:
        start = next_serial()
        name = step.name + f"_{self._names[step.name]}" * (step.name in self._names)
        self._names[step.name] += 1
        with (
            _blamed(step),
            changed(block=self._scopes.of_node(step.path or [step.name], step.kind)),
            naming.Prefix(f"{name}_"),
        ):
            results = self._results(step, inputs, values)
        if isinstance(results[0], Symbol):
            node = results[0]._only_output().node
            if node.serial > start:
                node.name = name
        return results

    def _results(self, step: Step, inputs: list[Any], values: Mapping[str, Any]) -> list[Any]:
        def run(body: Body, *arguments: Any) -> list[Any]:
            return self.run(body, arguments, values)

        inputs = inputs if step.kind in _KEEP_HALVES else [*map(widened, inputs)]
        results, count = [NotImplemented], len(step.outputs)
        if rule := RULES.get(step.kind):
            results = rule.apply(inputs, step.attributes, opset=step.opset, outputs=count, run=run)
        if results[0] is NotImplemented:  # a rule may cover only the usual cases of a function
            results = self._as_function(step, inputs)
        if len(results) < count:
            raise FormatError(f"It gives {len(results)} outputs, not {count}.")
        return results

    def _as_function(self, step: Step, inputs: list[Any]) -> list[Any]:
        body = function_body(step, inputs)
        inputs = inputs + [None] * (len(body.inputs) - len(inputs))
        outer, self._inside_function = self._inside_function, True
        try:
            return self.run(body, inputs, collections.defaultdict(lambda: None))
        finally:
            self._inside_function = outer


def _last_reads(body: Body) -> list[list[str]]:
    """For each step, the values that nothing reads after it."""
    last = {}
    for index, step in enumerate(body.steps):
        inner = [each for graph in step.bodies for each in graph.walk()]
        reads = [*(s.inputs for each in inner for s in each.steps), *(b.outputs for b in inner)]
        last.update({name: index for names in (step.inputs, *reads) for name in names})
    unread: list[list[str]] = [[] for _ in body.steps]
    for name in last.keys() - set(body.outputs):
        unread[last[name]].append(name)
    return unread


@contextlib.contextmanager
def _blamed(step: Step) -> Iterator[None]:
    try:
        yield
    except NeedsValuesError as error:
        raise NeedsValuesError(f"The model's {step} cannot be part of a graph. {error}") from None
    except MXNetError as error:
        error.add_note(f"This is in the model's {step}.")
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise FormatError(f"The model's {step} does not fit its inputs: {error}") from error
