"""A few words for an operator, a shape or a number of bytes."""

from .._core.ir.op import Op
from .._core.ir.spec import PartialShape

_SHORT = {
    "FullyConnected": "dense",
    "Convolution": "conv",
    "Deconvolution": "deconv",
    "Pooling": "pool",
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
    name = op.name.lstrip("_").removesuffix("_scalar")
    if not name.startswith(("broadcast_to", "broadcast_like", "broadcast_ax")):
        name = name.removeprefix("broadcast_").removeprefix("elemwise_")
    return _SHORT.get(name, name.lower())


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
    if op.name == "Activation":
        return short_name(op).replace("relu", "ReLU")
    return "CustomOp" if op.name == "Custom" else op.name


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
