"""The table that `Block.summary` prints."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..._core import thread
from ...ndarray import NDArray
from ._nesting import flatten

if TYPE_CHECKING:
    from ._block import Block


def summarize(model: "Block", inputs: Sequence[Any]) -> str:
    rows = [("Layer", "Output shape", "Parameters"), ("input", _shapes(inputs), "")]

    def add_row(block: "Block", args: Any, output: Any) -> None:
        scope = thread.scopes.block
        is_container = block._children and not block.params.keys()
        shapes = _shapes(output)  # nothing while shapes are being found with Symbols
        if scope is not None and shapes and (block is model or not is_container):
            count = sum(each._copies()[0].size for each in _used(block.params))
            rows.append((f"{scope.path} {scope.title}".strip(), shapes, f"{count:,}" * bool(count)))

    with _watching(model, add_row):
        model(*inputs)
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    lines = [f"{a:{widths[0]}}  {b:{widths[1]}}  {c:>{widths[2]}}".rstrip() for a, b, c in rows]
    rule = "-" * (sum(widths) + 4)
    sizes = [(p._copies()[0].size, p.grad_req != "null") for p in _used(model.collect_params())]
    total, trained = sum(size for size, _ in sizes), sum(size for size, free in sizes if free)
    footer = f"{total:,} parameters, of which {trained:,} are trained"
    return "\n".join([lines[0], rule, *lines[1:], rule, footer])


def _used(parameters: Any) -> list[Any]:
    return [each for each in parameters.values() if each._arrays]


def _shapes(nested: Any) -> str:
    leaves: list[Any] = []
    flatten(nested, leaves)
    return ", ".join(str(leaf.shape) for leaf in leaves if isinstance(leaf, NDArray))


@contextlib.contextmanager
def _watching(model: "Block", hook: Any) -> Iterator[None]:
    """Inside, every block runs call by call, hybridized or not, and reports to `hook`."""
    with contextlib.ExitStack() as stack:
        for block in dict.fromkeys(block for _, block in model._walk()):
            stack.enter_context(block.register_forward_hook(hook))
            if getattr(block, "_active", False):
                stack.callback(setattr, block, "_active", True)
                block._active = False
        yield
