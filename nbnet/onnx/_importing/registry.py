"""The rules: for an ONNX operator, a function that computes it with `np`.

A rule's parameters are the operator's inputs, and then its attributes in snake case. An input that
was an attribute in older opsets has that attribute's name. A rule may also ask for `opset`, for the
count of `outputs` and, if it has graphs, for `run`. One whose first parameter is `xp` can work on
the host too, and gets NumPy for it when its inputs are all there.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy

from ... import numpy as np
from ..._core import UnsupportedError
from .values import Either, Tensor, host_result, is_host

Function = TypeVar("Function", bound=Callable[..., Any])


class Rule:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.signature = function, inspect.signature(function)
        self.works_on_host = "xp" in self.signature.parameters
        parameters = list(self.signature.parameters.values())[self.works_on_host :]
        self._forms = [p.annotation for p in parameters if p.kind < p.KEYWORD_ONLY]
        self._defaults = [None if p.default is p.empty else p.default for p in parameters]

    def form_of(self, position: int) -> Any:
        return self._forms[min(position, len(self._forms) - 1)] if self._forms else Either

    def check(self, inputs: Sequence[str], attributes: Mapping[str, Any]) -> None:
        """Raises TypeError for inputs or attributes that are too many or missing."""
        extras = self._asked(opset=None, outputs=None, run=None)
        self.signature.bind(*[None] * self.works_on_host, *inputs, **attributes, **extras)

    def apply(self, inputs: Sequence[Any], attributes: Mapping[str, Any], **extras: Any) -> Any:
        forms = [self.form_of(position) for position in range(len(inputs))]
        tensors = [x for x, form in zip(inputs, forms, strict=True) if form is Tensor]
        on_host = self.works_on_host and all(x is None or is_host(x) for x in tensors)
        arguments: list[Any] = [numpy if on_host else np] * self.works_on_host
        for position, (value, form) in enumerate(zip(inputs, forms, strict=True)):
            if value is None:
                arguments.append(self._defaults[position])
            else:
                stays = on_host and form is Tensor
                arguments.append(value if stays else form.__metadata__[0](value))
        with numpy.errstate(all="ignore"):
            results = self.function(*arguments, **attributes, **self._asked(**extras))
        return [*map(host_result, results if isinstance(results, tuple) else [results])]

    def _asked(self, **extras: Any) -> dict[str, Any]:
        return {name: each for name, each in extras.items() if name in self.signature.parameters}


RULES: dict[str, Rule] = {}


def rule(*kinds: str) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        RULES.update(dict.fromkeys(kinds, Rule(function)))
        return function

    return add


def chosen(options: Mapping[str, Any], name: str) -> Any:
    if name not in options:
        raise UnsupportedError(f"It takes {', '.join(options)}, but not {name!r}.")
    return options[name]
