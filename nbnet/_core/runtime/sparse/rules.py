"""The storage type of each operator's result, which follows MXNet's choices."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...backends.numpy.kernels import evaluate
from ...ir.graph import Graph, Node, Value
from ...ir.op import Op
from ...ir.spec import Shape
from .pattern import CSR, DENSE, ROW_SPARSE

# Elementwise operators whose result is stored like their inputs, as long as it is 0 for zeros.
_KEEP_ZEROS = frozenset(
    """
    abs arcsin arcsinh arctan arctanh cbrt ceil clip degrees expm1 fix floor log1p negative radians
    relu rint round sign sin sinh sqrt square tan tanh trunc zeros_like _contrib_quadratic
    _contrib_gradientmultiplier _contrib_round_ste _contrib_sign_ste _plus_scalar _minus_scalar
    _mul_scalar _div_scalar _equal_scalar _not_equal_scalar _greater_scalar _greater_equal_scalar
    _lesser_scalar _lesser_equal_scalar elemwise_add elemwise_sub elemwise_mul broadcast_add
    broadcast_sub broadcast_mul _maximum _minimum _hypot add_n
    """.split()  # noqa: SIM905
)
COPIES = frozenset({"_copy", "BlockGrad", "make_loss", "cast_storage"})
# These leave the slots that their first input does not store at zero, whatever arithmetic says.
_STORED_ONLY = frozenset({"_scatter_plus_scalar", "_scatter_minus_scalar", "_scatter_elemwise_div"})


def is_slotwise(op: Op, stypes: Sequence[str], shapes: Sequence[Shape]) -> bool:
    """Whether `op` is elementwise, and has nothing to compute where its inputs store nothing."""
    if op.name not in _KEEP_ZEROS or DENSE in stypes or len({*stypes}) + len({*shapes}) > 2:
        return False
    if (op.name, stypes[0]) in (("add_n", CSR), ("_contrib_quadratic", ROW_SPARSE)):
        return False
    return not np.any(evaluate(op, [np.zeros(1)] * len(stypes))[0])


def scaled_input(op: Op, stypes: Sequence[str], shapes: Sequence[Shape]) -> int | None:
    """The sparse input whose pattern the result has, if `op` multiplies it by a dense one."""
    if op.name in _STORED_ONLY and stypes[0] != DENSE:
        return 0
    if op.name == "elemwise_mul" and stypes.count(DENSE) == 1:
        return 1 - stypes.index(DENSE)
    if op.name in ("broadcast_mul", "broadcast_div") and stypes[0] != DENSE == stypes[1]:
        same = shapes[0] == shapes[1] and op.name == "broadcast_mul"
        line = len(shapes[1]) == 1 or (len(shapes[1]) == 2 and 1 in shapes[1])
        fits = all(b in (1, a) for a, b in zip(shapes[0][::-1], shapes[1][::-1], strict=False))
        return 0 if same or (stypes[0] == CSR and line and fits) else None
    return None


def result_type(op: Op, stypes: Sequence[str], shapes: Sequence[Shape]) -> str:
    """How the first output is stored, given how the inputs are and their shapes."""
    given, first = op.given(), stypes[0] if stypes else DENSE
    if is_slotwise(op, stypes, shapes):
        return first
    if (index := scaled_input(op, stypes, shapes)) is not None:
        return stypes[index]
    match op.name:
        case "cast_storage":
            return given["stype"]
        case "_identity_with_attr_like_rhs":
            return stypes[1]
        case name if name in COPIES or name == "_sparse_retain":
            return first
        case "dot" | "batch_dot" if given.get("forward_stype"):
            return given["forward_stype"]
        case "dot" if first == CSR and given.get("transpose_a") and not given.get("transpose_b"):
            return DENSE if stypes[1] == CSR else ROW_SPARSE
        case "dot" if list(stypes) == [DENSE, CSR] and not given.get("transpose_a"):
            return CSR if len(shapes[0]) == 2 else DENSE
        case "slice" if first == CSR and set(given.get("step", ())) <= {None, 1}:
            return CSR
        case "take" if first == CSR and given.get("axis", 0) == 0 and len(shapes[1]) == 1:
            return CSR
        case "Concat" if set(stypes) == {CSR} and given.get("dim") == 0:
            return CSR
        case "_square_sum" if first == ROW_SPARSE and given.get("keepdims"):
            return ROW_SPARSE if given.get("axis") == (1,) and not given.get("exclude") else DENSE
    return DENSE


def gradient_types(
    graph: Graph, stypes: Mapping[Node, str], shapes: Mapping[Value, Shape]
) -> dict[Node, str]:
    """How the gradient of each variable is best stored, given how the variables are."""
    stored = {Value(node): stypes.get(node, DENSE) for node in graph.inputs}
    wishes: dict[Value, set[str]] = {value: set() for value in stored}
    for node in graph.nodes:
        op, kinds = node.operator, [stored.get(value, DENSE) for value in node.inputs]
        sizes = [shapes[value] for value in node.inputs]
        stored[Value(node)] = result_type(op, kinds, sizes)
        for index, value in enumerate(node.inputs):
            if index == 1 and reads_rows(op, kinds):
                wish = ROW_SPARSE
            elif op.name in (*COPIES, "_sparse_retain", "_square_sum"):
                wish = kinds[index]
            else:
                wish = kinds[index] if is_slotwise(op, kinds, sizes) else DENSE
            wishes.get(value, set()).add(wish)
    return {value.node: min(found) if len(found) == 1 else DENSE for value, found in wishes.items()}


def reads_rows(op: Op, stypes: Sequence[str]) -> bool:
    """Whether `op` reads some rows of its second input, so that only those have a gradient."""
    if op.name == "dot":
        transposed = op.given().get("transpose_a") or op.given().get("transpose_b")
        return stypes[0] == CSR and stypes[1] != CSR and not transposed
    return op.name in ("Embedding", "_contrib_SparseEmbedding") and op.for_dense() is not op
