"""`patch`: what if a block gave something else, or got another gradient?"""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import autograd
from .._core import ArgumentError, Device, ShapeError, changed, invoke, suggestion, thread
from .._core.graphs import Graph, Node, node_by_node, site_of, sized
from .._frontend.nesting import leaves, mapped
from ..gluon import Block, SymbolBlock
from ..ndarray import NDArray
from ._lookup import UnknownNameError
from ._names import dotted, starts_with

Change = Callable[[Any], Any] | None


class Patch:
    """In `scopes.patches`, where blocks look for it.

    Its target is a block, or else what is called `node` in the graph of an imported block.
    """

    def __init__(
        self, name: str, target: Block, node: str | None, value: Change, grad: Change
    ) -> None:
        self.name, self.target, self.node = name, target, node
        self.value, self.grad = value, grad
        self.was_reached = False

    def is_inside(self, block: Block) -> bool:
        """Whether a graph of `block` would hide it."""
        return any(each is self.target for _, each in block._walk() if each is not block)

    def after(self, block: Block, result: Any) -> Any:
        is_due = block is self.target and self.node is None and leaves(result, NDArray)
        return self._applied(result) if is_due else result

    def run_graph(self, graph: Graph, inputs: Sequence[NDArray], device: Device) -> list[NDArray]:
        """The graph of its target, operator by operator, with all the patches that are in it."""
        graph, inside = (
            sized(graph, inputs),
            [x for x in thread.scopes.patches if x.target is self.target],
        )
        places = [(x, _node_called(graph.nodes, x.node)) for x in inside if x.node]

        def call(node: Node, arguments: list[NDArray]) -> list[NDArray]:
            kind = type(inputs[0])
            results = list(
                invoke(node.operator, arguments, kind, None, device, None, site_of(node))
            )
            for each, place in places:
                if place is node:
                    results[0] = each._applied(results[0])
            return results

        return node_by_node(invoke, graph, inputs, type(inputs[0]), call)

    def _applied(self, result: Any) -> Any:
        if thread.scopes.dry_run is not None:  # it changes no shape, and may want to read values
            return result
        self.was_reached = True
        if self.value is not None:
            result = _checked(self.value(result), result, f"The patch of {self.name}")
        if self.grad is not None and thread.scopes.recording:
            result = mapped(self._with_changed_gradient, result)
        return result

    def _with_changed_gradient(self, array: Any) -> Any:
        is_float = isinstance(array, NDArray) and array._array.spec.dtype.kind == "f"
        return _PatchedGradient(self)(array) if is_float else array


class _PatchedGradient(autograd.Function):
    def __init__(self, patch: Patch) -> None:
        self.patch = patch

    def forward(self, x: NDArray) -> NDArray:
        return x

    def backward(self, g: NDArray) -> NDArray:
        assert self.patch.grad is not None
        return _checked(self.patch.grad(g), g, f"The gradient patch of {self.patch.name}")


def _checked(new: Any, old: Any, who: str) -> Any:
    news, olds = leaves(new, NDArray), leaves(old, NDArray)
    if len(news) != len(olds):
        wanted = "an array" if len(olds) == 1 else f"{len(olds)} arrays"
        raise ArgumentError(f"{who} must return {wanted}, as it was given, not {new!r:.60}.")
    for made, given in zip(news, olds, strict=True):
        if made.shape != given.shape:
            raise ShapeError(f"{who} was given shape {given.shape}, but returned {made.shape}.")
    # A factor from `np` turns an `nd` array into its own kind, which the model does not expect.
    kinds = (given._follows_numpy for given in olds)

    def as_given(x: Any) -> Any:
        if not isinstance(x, NDArray):
            return x
        return x.as_np_ndarray() if next(kinds) else x.as_nd_ndarray()

    return mapped(as_given, new)


def patch(
    net: Block, name: str | Block, value: Change = None, grad: Change = None
) -> contextlib.AbstractContextManager[None]:
    """Inside `with`, a block of `net` gives `value(output)`, and gets back `grad(gradient)`.

    Both are called with arrays, so a hybridized block around it runs call by call meanwhile.

    Args:
        name: a path such as `"features.3"`, or the Block itself. In a model that was imported as
            a graph, it is the name of an operator, or the start that a layer's operators share.
    """
    if not isinstance(net, Block):
        raise ArgumentError(f"patch takes a Block first, as in patch(net, name), not {net!r:.60}.")
    if value is None and grad is None:
        raise ArgumentError("Give patch a function as `value` or as `grad`, or both.")
    for role, change in (("value", value), ("grad", grad)):
        if change is not None and not callable(change):
            raise ArgumentError(
                f"`{role}` must be a function, such as lambda y: y * 0, not {change!r:.60}."
            )
    title = name.name if isinstance(name, Block) else name
    return _in_force(Patch(title, *_find(net, name), value, grad))


@contextlib.contextmanager
def _in_force(made: Patch) -> Iterator[None]:
    with changed(patches=(*thread.scopes.patches, made)):
        yield
    if not made.was_reached:
        warnings.warn(f"The patch had no effect, as {made.name} was not called.", stacklevel=3)


def _find(net: Block, wanted: Any) -> tuple[Block, str | None]:
    blocks = {dotted(path).rstrip("."): block for path, block in net._walk()}
    if isinstance(wanted, Block):
        if not any(each is wanted for each in blocks.values()):
            raise ArgumentError(f"{wanted.name} is no part of this model.")
        return wanted, None
    if not isinstance(wanted, str):
        raise ArgumentError(f"patch takes a block's name or the Block, not {wanted!r:.60}.")
    name, known = dotted(wanted), list(blocks)
    if (block := blocks.get(name) or _named(blocks, wanted)) is not None:
        return block, None
    graphs = {path: block for path, block in blocks.items() if _is_imported_graph(block)}
    for path, block in graphs.items():
        if len(graphs) == 1 or starts_with([name], path):
            inner = wanted.removeprefix(f"{path}.")
            if isinstance(block, SymbolBlock):  # others have their graph only at their first call
                _node_called(block._outputs._graph().nodes, inner)
            return block, inner
    raise _unknown(wanted, known)


def _is_imported_graph(block: Block) -> bool:
    return isinstance(block, SymbolBlock) or type(block).__module__.startswith("nbnet.onnx.")


def _unknown(wanted: str, known: list[str]) -> UnknownNameError:
    return UnknownNameError(
        f"Nothing in the model is called {wanted!r}.{suggestion(wanted, known)}"
    )


def _named(blocks: dict[str, Block], name: str) -> Block | None:
    return next((block for block in blocks.values() if block.name == name), None)


def _node_called(nodes: Sequence[Node], name: str) -> Node:
    """That of this name, or else the last of the layer."""
    layer = dotted(name)
    tests: list[Callable[[Node], bool]] = [
        lambda node: node.name in (name, name.removesuffix("_output")),
        lambda node: starts_with([dotted(node.site.block)], layer),
        lambda node: starts_with([node.name.replace("/", ".").lstrip(".")], layer),
        lambda node: node.name.startswith(f"{name}_"),
    ]
    for test in tests:
        for node in filter(test, reversed(nodes)):
            return node
    raise _unknown(name, [node.name for node in nodes])
