"""Making the operators of an elementwise function from its rule."""

from collections.abc import Callable

from ...ir.attributes import Scalar
from ...primitives.terms import Builder, Term
from ..defined import operator

Unary = Callable[[Builder, Term], Term]
Binary = Callable[[Builder, Term, Term], Term]
WithNumber = Callable[[Builder, Term, Scalar], Term]


def unary(name: str, rule: Unary) -> None:
    operator(name, broadcasts=True)(lambda F, x: rule(F, x))


def family(
    name: str, both: Binary, right: WithNumber | None = None, left: WithNumber | None = None
) -> None:
    """The operator `name`, and the two in which the right or the left operand is a number."""
    operator(name, broadcasts=True)(lambda F, lhs, rhs: both(F, lhs, rhs))

    def add(title: str, rule: WithNumber) -> None:
        @operator(title, broadcasts=True, scalar_names=("scalar",), hints=("is_int",))
        def expand(F: Builder, data: Term, *, scalar: Scalar) -> Term:
            return rule(F, data, scalar)

    if right:
        add(f"{name}_scalar", right)
    if left:
        add(f"{name[:5]}r{name[5:]}_scalar", left)


def numbers_as_arrays(
    name: str, both: Binary, as_array: Callable[[Term, Scalar], Term], commutes: bool = False
) -> None:
    """A family in which a number is `as_array(other operand, number)`."""

    def left(F: Builder, x: Term, scalar: Scalar) -> Term:
        return both(F, as_array(x, scalar), x)

    family(
        name, both, lambda F, x, scalar: both(F, x, as_array(x, scalar)), None if commutes else left
    )
