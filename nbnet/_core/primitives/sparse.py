"""A product with a sparse matrix, and an update of a few rows."""

from typing import Any

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from .terms import Builder, Term


@register("_csr_product")
class SparseProduct(Op):
    """The SciPy matrix `owner.matrix(sizes, *tables)`, or its transpose, times the first input.

    The result has `rows` rows. No gradient flows to the tables.
    """

    num_args: int
    owner: Op
    sizes: Shape = ()
    rows: int
    transposed: bool = False

    def to_strings(self) -> dict[str, str]:
        return {"of": self.owner.name, "transposed": str(self.transposed)}

    def infer(self, s: Equations, *inputs: Operand) -> tuple[Extent, ...]:
        return (self.rows, *inputs[0][1:])

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(inputs[0], s.out)

    def numpy(self, dense: np.ndarray, *tables: np.ndarray) -> np.ndarray:
        matrix = self.owner.matrix(self.sizes, *tables).astype(dense.dtype, copy=False)  # type: ignore[attr-defined]
        return (matrix.T if self.transposed else matrix) @ dense

    def grad(self, F: Builder, g: Term, dense: Term, *tables: Term) -> Term:
        back = self.replace(rows=dense.shape[0], transposed=not self.transposed)
        return F.apply(back, g, *tables)[0]


@register("_update_rows")
class UpdateRows(Op):
    """An optimizer's `update` on some rows, in place.

    After the gradient of those rows come the weight and each state, each followed by the numbers
    of its rows.
    """

    update: Op
    num_args: int

    def output_names(self) -> tuple[str, ...]:
        return ()

    def mutated_inputs(self) -> tuple[int, ...]:
        return tuple(range(1, self.num_args, 2))

    def infer(self, s: Equations, *inputs: Operand) -> None:
        """The update's own rules have been checked on the whole arrays."""

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        """As for `infer`."""

    def work(self, inputs: Any, outputs: Any) -> int:
        return inputs[0].size

    def numpy(self, gradient: np.ndarray, *inputs: np.ndarray) -> tuple[()]:
        pairs = list(zip(inputs[::2], inputs[1::2], strict=True))
        weight, *states = (table[rows] for table, rows in pairs)
        result = self.update.numpy(weight, gradient, *states)
        changed = result[0] if isinstance(result, tuple) else result, *states
        for (table, rows), values in zip(pairs, changed, strict=True):
            table[rows] = values
        return ()
