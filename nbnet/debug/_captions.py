"""A few words for an operator, a shape or a number of bytes."""

import re

from .._core import PartialShape
from .._core.graphs import Node
from .._core.operators import NumpyCall, Op, is_channels_last

SHORT_NAMES = {
    "FullyConnected": "dense",
    "Convolution": "conv",
    "Deconvolution": "deconv",
    "Pooling": "pool",
    "SliceChannel": "split",
    "plus": "add",
    "minus": "sub",
    "rminus": "rsub",
}


def short_name(op: Op) -> str:
    """Such as `add` for `broadcast_add`, and `relu` for that Activation."""
    for attribute in ("op_type", "act_type"):
        if isinstance(name := getattr(op, attribute, None), str):
            return name
    if op.name == "_fill":
        return {0: "zeros", 1: "ones"}.get(op.scalars[0], "full")
    if isinstance(op, NumpyCall):
        return op.to_strings()["function"]
    name = re.sub(r"^_(np[ix]?_)?", "", op.name).lstrip("_").removesuffix("_scalar")
    if not name.startswith(("broadcast_to", "broadcast_like", "broadcast_ax")):
        name = name.removeprefix("broadcast_").removeprefix("elemwise_")
    return SHORT_NAMES.get(name, name.lower())


def summary(op: Op) -> str:
    """Such as `Convolution 3×3`: what fits in a row of the graph."""
    kernel = getattr(op, "kernel", None)
    if op.name == "Pooling":
        kind = getattr(op, "pool_type", "max")
        whole = getattr(op, "global_pool", False)
        return f"global {kind} pool" if whole else f"{kind} pool {times(kernel)}"
    if isinstance(kernel, tuple):
        return f"{op.name} {times(kernel)}"
    if op.name.endswith("_scalar"):
        return f"{short_name(op)} {op.scalars[0]:.4g}"
    if op.name == "_batch_statistics":
        return "BatchNorm statistics"
    if op.name == "scaled_dot_product_attention":
        return "attention"
    if op.name == "Activation":
        return short_name(op).replace("relu", "ReLU")
    return "CustomOp" if op.name == "Custom" else op.name.lstrip("_")


def fused_nodes(node: Node) -> list[Node]:
    """The user's operators that were fused into `node`, if any were."""
    joints = ("_formula", "_with_epilogue", "_expanded_groups", "_picked_log_softmax")
    if node.op_name not in joints or len(node.replaces) < 2:
        return []
    users = dict.fromkeys(each.forward or each for each in node.replaces)
    return [each for each in users if each.op]


def fused_operators(node: Node) -> list[str]:
    return [short_name(each.operator) for each in fused_nodes(node)]


def place_of(node: Node, root: str) -> str:
    """The block that it is in, such as `body[0]`; or its own name, if it is in none."""
    place = re.sub(r"(?:^|\.)(\d+)\b", r"[\1]", node.site.block) or node.name
    return root * place.startswith("[") + place


def is_conversion(node: Node) -> bool:
    """Whether the layout pass added `node`, to move the channels of what it stands in for."""
    stands_in = bool(node.replaces) and node.replaces[0].op_name != node.op_name
    return stands_in and node.op_name in ("transpose", "_reshape")


def kernel_line(node: Node, op: Op, shape: PartialShape, root: str) -> str:
    """Such as `block1: fused add+relu → 64×8×8×32`, for one kernel of an optimized step."""
    users = node.forward or node.recomputes or node
    what = summary(op if users is node or users.op is None else users.op)
    if parts := fused_operators(node):
        what = f"fused {'+'.join(parts)}"
    if is_channels_last(getattr(users.op, "layout", None)):
        what += ", channels-last"
    if node.recomputes is not None:
        what += ", recomputed"
    elif node.forward is not None:
        what = f"gradient of {what}"
    return f"{place_of(users, root)}: {what} → {times(shape)}"


def times(shape: PartialShape | None) -> str:
    """Such as `64×3×?`."""
    if shape is None:
        return "?"
    return "×".join("?" if size is None else str(size) for size in shape) or "scalar"


def in_bytes(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 1000:
            return f"{count:.3g} {unit}"
        count /= 1024
    return f"{count:.3g} GiB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
