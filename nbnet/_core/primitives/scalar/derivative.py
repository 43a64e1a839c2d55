"""The gradient of a formula, as formulas."""

from collections.abc import Sequence

from .formula import LEAVES, Expr, Formula
from .primitives import PRIMITIVES, SINGULAR, where


def differentiate(
    formula: Formula,
    heads: Sequence[Expr],
    inputs: Sequence[Expr],
    outputs: Sequence[Expr],
    scalars: Sequence[Expr],
) -> list[Expr | None]:
    """The gradient of each input, None where it is flat.

    A derivative that needs one of the results reads it from `outputs` rather than repeating it.
    """
    values = formula.replay(heads[0].trace, inputs, scalars)
    slopes: dict[int, Expr] = {}

    def add(index: int, slope: Expr | None) -> None:
        if slope is not None:
            slopes[index] = slopes[index] + slope if index in slopes else slope

    for result, head, output in zip(formula.results, heads, outputs, strict=False):
        if formula.steps[result][0] not in LEAVES:
            values[result] = output
        add(result, head)
    gradients: list[Expr | None] = [None] * len(inputs)
    for index in reversed(range(len(formula.steps))):
        kind, *arguments = formula.steps[index]
        if kind == "input":
            gradients[arguments[0]] = slopes.get(index)
        elif kind not in LEAVES and index in slopes and (rule := PRIMITIVES[kind].derivative):
            shares = rule(slopes[index], values[index], *(values[i] for i in arguments))
            shares = shares if isinstance(shares, tuple) else (shares,)
            for argument, share in zip(arguments, shares, strict=True):
                add(argument, _unless_unused(share, slopes[index]) if kind in SINGULAR else share)
    return gradients


def _unless_unused(share: Expr, head: Expr) -> Expr:
    """A result that counts for nothing gives a gradient of 0, even if its slope is not finite."""
    return where((head == 0) & (share != share), 0, share)
