"""Which function writes each operator in ONNX."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._core.operators import Op, lookup

# `(writer, op, *inputs)` gives a Tensor, or a list of the visible outputs. The caller casts each
# to its inferred type, and reshapes a lone number to `(1,)` where the operator does.
Converter = Callable[..., Any]
_Function = TypeVar("_Function", bound=Converter)

_BY_NAME: dict[str, Converter] = {}
_BY_FAMILY: dict[type[Op], Converter] = {}


def converts(*operators: str | type[Op]) -> Callable[[_Function], _Function]:
    """Register a converter for operators by name, or for all that compute as a base class does."""

    def add(converter: _Function) -> _Function:
        for each in operators:
            if isinstance(each, str):
                _BY_NAME[lookup(each).name] = converter
            else:
                _BY_FAMILY[each] = converter
        return converter

    return add


def converter_of(kind: type[Op]) -> Converter | None:
    if kind.name in _BY_NAME:
        return _BY_NAME[kind.name]
    for family, converter in _BY_FAMILY.items():
        if issubclass(kind, family) and kind.numpy is family.numpy:
            return converter
    return None
