"""A user's CustomOpProp behind checks: arguments are converted, and answers are verified."""

import ast
import inspect
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import ArgumentError, UserCodeError, as_dtype, suggestion
from .._core.operators import declare
from .._frontend.user_code import call_user
from ..symbol._inference import partial_shape
from ._interface import PROPS


class CheckedProp:
    def __init__(self, op_type: str, keywords: Mapping[str, str]) -> None:
        if op_type not in PROPS:
            raise ArgumentError(
                f"No Python operator is registered as `{op_type}`.{suggestion(op_type, PROPS)} "
                f'Run the code with @operator.register("{op_type}") first.'
            )
        self.who, self.keywords = f"The operator `{op_type}`", keywords
        kind = PROPS[op_type]
        converted = converted_keywords(self.who, kind.__init__, keywords)
        self._prop = call_user(self.who, "__init__", kind, **converted)
        self.arguments = self._names("list_arguments")
        self.outputs = self._names("list_outputs")
        self.states = self._names("list_auxiliary_states")
        if not self.outputs:
            raise UserCodeError(f"{self.who} has no outputs: list_outputs gave none.")

    def call(self, method: str, *args: Any) -> Any:
        return call_user(self.who, method, getattr(self._prop, method), *args)

    def _names(self, method: str) -> tuple[str, ...]:
        names = self.call(method)
        if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
            raise UserCodeError(
                f"{self.who} must give a list of names from {method}, not {names!r}."
            )
        return tuple(names)

    def shapes(self, answer: Any) -> list[Any]:
        """What `infer_shape` gave, for the arguments, the states and the outputs in one list."""
        return self._flattened("infer_shape", "shapes", answer, partial_shape)

    def types(self, answer: Any) -> list[Any]:
        """As `shapes`, for `infer_type`."""
        return self._flattened("infer_type", "types", answer, lambda t: t and as_dtype(t))

    def _flattened(self, method: str, what: str, answer: Any, read: Any) -> list[Any]:
        groups: list[Any] = list(answer) if isinstance(answer, list | tuple) else []
        if len(groups) not in (2, 3) or not all(isinstance(g, list | tuple) for g in groups):
            raise UserCodeError(
                f"{self.who} must give three lists from {method}, the {what} of its inputs, "
                f"outputs and auxiliary states, not {answer!r:.80}."
            )
        inputs, outputs, states = groups if len(groups) == 3 else (*groups, ())
        for found, names, noun in (
            (inputs, self.arguments, "arguments"),
            (outputs, self.outputs, "outputs"),
            (states, self.states, "auxiliary states"),
        ):
            if len(found) != len(names):
                raise UserCodeError(
                    f"{self.who} has {len(names)} {noun} ({', '.join(names)}), but {method} gave "
                    f"{len(found)} {what} for them.{self.keyword_advice(names)}"
                )
        return call_user(self.who, method, lambda: [read(x) for x in (*inputs, *states, *outputs)])

    def keyword_advice(self, names: Sequence[str]) -> str:
        both = [f"`{name}`" for name in names if name in self.keywords and name in self.arguments]
        if not both:
            return ""
        return (
            f" {' and '.join(both)} came as keywords, which go to the constructor and are not "
            "arrays: take them out of list_arguments."
        )

    def dependencies(self) -> list[list[bool]]:
        """Whether backward reads each of out_grad, in_data and out_data."""
        heads, inputs = len(self.outputs), len(self.arguments)
        numbers = list(range(2 * heads + inputs))
        groups = numbers[:heads], numbers[heads : heads + inputs], numbers[heads + inputs :]
        declared = self.call("declare_backward_dependency", *map(list, groups))
        if not isinstance(declared, list | tuple) or not all(n in numbers for n in declared):
            raise UserCodeError(
                f"{self.who} must give a list of the numbers that declare_backward_dependency "
                f"was passed, not {declared!r:.80}."
            )
        return [[number in declared for number in group] for group in groups]


def converted_keywords(who: str, function: Any, keywords: Mapping[str, str]) -> dict[str, Any]:
    """`keywords`, each converted as `function` annotates it, or else left a string."""
    converted: dict[str, Any] = dict(keywords)
    for name, annotation in inspect.get_annotations(inspect.unwrap(function)).items():
        if name in keywords:
            scope = getattr(inspect.unwrap(function), "__globals__", {})
            converted[name] = call_user(
                who, f"reading `{name}`", _convert, keywords[name], annotation, scope
            )
    return converted


def _convert(text: str, annotation: Any, scope: dict[str, Any]) -> Any:
    if isinstance(annotation, str):  # as under `from __future__ import annotations`
        annotation = eval(annotation, scope)
    container = typing.get_origin(annotation) or annotation
    try:
        if container in (tuple, list, dict, set):
            value = ast.literal_eval(text)
            return container(value if isinstance(value, tuple | list | dict | set) else [value])
        return declare(annotation).parse(text)
    except (ValueError, TypeError, SyntaxError):
        raise ValueError(
            f"{text!r} is not a valid {inspect.formatannotation(annotation)}"
        ) from None
