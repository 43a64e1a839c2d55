"""The few differentiable operators that `np` needs and no classic one gives."""

from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..primitives.floats import OnFloats
from ..primitives.pointwise import elementwise
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from .factorization import Factoring
from .linalg import matrices, squares


@elementwise("_where", broadcasts=True)
def where(condition: Expr, x: Expr, y: Expr) -> Expr:
    """`x` where `condition` is not zero, and `y` elsewhere. The shapes broadcast."""
    return p.where(condition, x, y)


@elementwise("_round_even", grad=lambda g, x, y: None)
def round_even(data: Expr) -> Expr:
    """Round to the nearest integer, halves to the even one."""
    below = p.floor(data)
    return below + ((data - below > 0.5) | ((data - below == 0.5) & (below % 2 == 1)))


@register("_arctan2")
class Arctan2(OnFloats):
    """The angle of the point (`x`, `y`). The shapes broadcast."""

    def infer(self, s: Equations, y: Operand, x: Operand) -> tuple[Dim, ...]:
        return s.broadcast(y, x)

    def numpy(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.arctan2(y, x)

    def grad(self, F: Builder, g: Term, y: Term, x: Term) -> list[Term]:
        scaled = F.pointwise(lambda g, y, x: p.over_norm(g, x * x + y * y), g, y, x)
        return [(scaled * x).sum_to(y.shape), (-scaled * y).sum_to(x.shape)]


@register("_solve")
class Solve(Factoring):
    """X for which `A @ X` is B, for each square A. The leading axes must be the same."""

    differentiable = ("A", "B")  # type: ignore[assignment]

    def infer(self, s: Equations, A: Operand, B: Operand) -> Any:  # type: ignore[override]
        batch, side = squares(s, A)
        return s.match(B, *batch, side, None)

    def numpy(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.attempt(lambda a: np.linalg.solve(a, b.astype(a.dtype)), a, "is singular")

    def numpy_grad(self, g: np.ndarray, A: np.ndarray, output: np.ndarray) -> Any:
        share = self.numpy(A.mT, g)
        return -share @ output.mT, share


@register("_svd")
class SingularValues(Factoring):
    """U, the singular values S and V, with `(U * S) @ V` equal to A and no more of them needed."""

    def output_names(self) -> tuple[str, ...]:
        return ("u", "values", "v")

    def infer(self, s: Equations, A: Operand) -> list[tuple[Extent, ...]]:
        batch, rows, columns = matrices(s, A)
        rank = min(rows, columns)
        return [(*batch, rows, rank), (*batch, rank), (*batch, rank, columns)]

    def numpy(self, a: np.ndarray) -> Any:
        return tuple(self.attempt(lambda a: np.linalg.svd(a, False), a, "could not be factored"))

    def numpy_grad(self, g: Any, u: np.ndarray, values: np.ndarray, v: np.ndarray) -> np.ndarray:
        of_u, of_values, of_v = g
        row, column = values[..., None, :], values[..., :, None]
        turn_u, turn_v = u.mT @ of_u, v @ of_v.mT
        turns = (turn_u - turn_u.mT) * row + column * (turn_v - turn_v.mT)
        inner = _quotient(turns, row**2 - column**2)
        inner += of_values[..., None] * np.eye(values.shape[-1])
        beside_u = _quotient(of_u - u @ turn_u, row) @ v
        beside_v = u @ _quotient(of_v - turn_v.mT @ v, column)
        return u @ inner @ v + beside_u + beside_v


def _quotient(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """0 where `below` is: equal singular values leave their vectors free to turn."""
    return np.where(below == 0, 0, above / below)


@register("_pinv")
class PseudoInverse(Factoring):
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""

    hermitian: bool = False

    def infer(self, s: Equations, A: Operand, rcond: Operand) -> Any:  # type: ignore[override]
        batch, rows, columns = matrices(s, A)
        return (*batch, columns, rows)

    def numpy(self, a: np.ndarray, rcond: np.ndarray) -> np.ndarray:
        return self.attempt(
            lambda a: np.linalg.pinv(a, rcond, self.hermitian), a, "could not be factored"
        )

    def numpy_grad(self, g: np.ndarray, A: np.ndarray, output: np.ndarray) -> np.ndarray:
        left = g.mT - A @ (output @ g.mT)
        right = g.mT - (g.mT @ output) @ A
        return -output.mT @ g @ output.mT + left @ output @ output.mT + output.mT @ output @ right


@register("_after")
class After(Op):
    """A copy of the first input, which counts as computed from the others too."""

    num_args: int

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        return inputs[0].shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(inputs[0], s.out)

    def numpy(self, *inputs: np.ndarray) -> np.ndarray:
        return inputs[0]

    def grad(self, F: Builder, g: Term, *inputs: Term) -> Term:
        return g
