"""The scalars of an operator as its definition sees them: numbers that arrive at each run."""

import operator
from collections.abc import Callable, Sequence
from typing import Any


def _arithmetic(function: Callable[..., Any], is_fraction: bool = False) -> Any:
    def apply(left: Any, right: Any) -> Any:
        if not all(isinstance(each, Given | int | float) for each in (left, right)):
            return NotImplemented
        kind = float if is_fraction or float in (kind_of(left), kind_of(right)) else int
        return Given(kind, lambda given: function(value_of(left, given), value_of(right, given)))

    return apply, lambda self, other: apply(other, self)


class Given:
    """A number that can be computed with and passed on, but not looked at."""

    def __init__(self, kind: type, of: Callable[[Sequence[Any]], Any], position: int = -1) -> None:
        self.kind, self.of = kind, of
        self.position = position  # among the operator's scalars, if it is just one of those

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv, is_fraction=True)
    __pow__, __rpow__ = _arithmetic(operator.pow, is_fraction=True)

    def __neg__(self) -> "Given":
        return Given(self.kind, lambda given: -self.of(given))

    def _refuse(self, *_: Any) -> Any:
        raise TypeError(
            "A definition serves every value of its scalars, so it cannot look at one. Choose in "
            "a scalar body with `where`, or leave the attribute out of `scalar_names`."
        )

    __bool__ = __float__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __hash__ = object.__hash__


def stand_ins(scalars: Sequence[Any]) -> list[Given]:
    return [Given(kind_of(each), operator.itemgetter(i), i) for i, each in enumerate(scalars)]


def kind_of(number: Any) -> type:
    """`int` or `float`, which is all that a plan may depend on."""
    if type(number) is Given:
        return number.kind
    return float if isinstance(number, float) else int


def value_of(number: Any, given: Sequence[Any]) -> Any:
    return number.of(given) if type(number) is Given else number
