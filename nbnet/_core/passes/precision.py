"""Mixed precision: products take their factors in a half type, and all else stays float32."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..ir.dtype import FLOAT32, DType
from ..ir.graph import Graph, Node, Value
from ..ir.infer import with_outputs
from ..ir.op import Op, make

PRODUCTS = frozenset(
    ("FullyConnected", "Convolution", "Deconvolution", "scaled_dot_product_attention")
) | {"dot", "batch_dot", "_matmul", "_np_dot", "_npi_matmul", "_npi_tensordot", "_npi_einsum"}


class Precision(NamedTuple):
    half: DType
    operators: frozenset[str] = PRODUCTS
    excluded: frozenset[str] = frozenset()  # nodes, by name

    def narrowed(self, op: Op, types: Iterable[DType | None]) -> tuple[int, ...]:
        """The inputs of a call that become `half`. If there are any, its results come back."""
        if op.name not in self.operators or op.mutated_inputs():
            return ()
        given, typed = list(types), tuple(op.typed_inputs())
        return typed if all(given[index] is FLOAT32 for index in typed) else ()


def in_precision(
    graph: Graph, precision: Precision, type_of: Callable[[Value], DType | None]
) -> Graph:
    """`graph`, typed or not, with a cast on either side of each product."""
    casts: dict[tuple[Value, DType], Value] = {}

    def made(node: Node) -> list[Value]:
        return with_outputs(node) if node.specs else node.outputs

    def rewrite(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        narrowed = precision.narrowed(node.operator, map(type_of, node.inputs))
        if not narrowed or node.name in precision.excluded:
            return None

        def cast(value: Value, dtype: DType) -> Value:
            if (value, dtype) not in casts:
                op, name = make("amp_cast", dtype=dtype), f"{node.name}_amp_cast{len(casts)}"
                [casts[value, dtype]] = made(node.derive(op=op, name=name, inputs=(value,)))
            return casts[value, dtype]

        taken = (cast(x, precision.half) if i in narrowed else x for i, x in enumerate(inputs))
        return [cast(each, FLOAT32) for each in made(node.derive(inputs=tuple(taken)))]

    return graph.rewritten(rewrite)
