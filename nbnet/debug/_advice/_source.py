"""The expression in the user's code that made a node or a layer, and changes to its text."""

import ast
import functools
import inspect
import linecache
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ..._core import Source
from ..._core.graphs import Node
from .._captions import short_name
from ._graphs import Shaped, kind, layer_of

_MODULES = {"F", "nd", "ndarray", "np", "npx", "numpy", "sym", "symbol", "contrib", "linalg"}
_OPERATIONS = (ast.Call, ast.BinOp, ast.AugAssign, ast.Compare, ast.Attribute, ast.Subscript)
_SIGNS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub subtract",
    ast.Mult: "mul multiply",
    ast.Div: "div true_divide",
    ast.MatMult: "matmul batch_dot dot",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "lesser less",
    ast.Gt: "greater",
}
# The operators that a function of another name may come to.
_FUNCTIONS = {
    "concatenate": "concat",
    "swapaxes": "swapaxis",
    "matmul": "batch_dot dot",
    "fullyconnected": "dense",
    "convolution": "conv",
    "deconvolution": "deconv",
    "pooling": "pool",
    "split": "split_v2",
    "begin_state": "zeros",
    "where": "where_lscalar where_rscalar",
    "t": "transpose",
}


class Patch(NamedTuple):
    """New text for a stretch of a file. Positions are a line from 1 and a character from 0."""

    file: str
    start: tuple[int, int]
    end: tuple[int, int]
    text: str
    is_wrong: bool = False  # what it replaces is an argument at fault


class Written:
    """A call, or an operation written with a sign."""

    def __init__(self, file: str, tree: Any, statement: ast.stmt) -> None:
        self.file, self.tree, self.statement = file, tree, statement
        self.keywords = {each.arg: each for each in getattr(tree, "keywords", ())}

    @property
    def function(self) -> str:
        """The last name of what it calls."""
        callee = getattr(self.tree, "func", self.tree)
        return getattr(callee, "attr", None) or getattr(callee, "id", "")

    @property
    def module(self) -> str:
        """Such as `F.` or `np.`. It is empty for a method."""
        owner = getattr(getattr(self.tree, "func", None), "value", None)
        name = getattr(owner, "attr", None) or getattr(owner, "id", "")
        return f"{self.text(owner)}." if name in _MODULES else ""

    @property
    def arguments(self) -> list[ast.expr]:
        """Those given by position, after the array whose method it is."""
        tree = self.tree
        if isinstance(tree, ast.BinOp):
            return [tree.left, tree.right]
        if isinstance(tree, ast.AugAssign):
            return [tree.target, tree.value]
        if isinstance(tree, ast.Compare):
            return [tree.left, *tree.comparators]
        if isinstance(tree, ast.Attribute | ast.Subscript):
            return [tree.value]
        is_method = isinstance(tree.func, ast.Attribute) and not self.module
        return [tree.func.value] * is_method + tree.args

    @property
    def operands(self) -> list[ast.expr]:
        found = self.arguments
        if found and isinstance(found[0], ast.List | ast.Tuple):
            found = found[0].elts
        return [] if any(isinstance(each, ast.Starred) for each in found) else found

    def text(self, tree: Any) -> str:
        start, end = self._span(tree)
        lines = linecache.getlines(self.file)[start[0] - 1 : end[0]]
        lines[-1] = lines[-1][: end[1]]
        return "".join(lines)[start[1] :]

    def as_receiver(self, tree: ast.expr) -> str:
        """Its text, ready for a method to follow."""
        is_tight = isinstance(tree, ast.Name | ast.Attribute | ast.Call | ast.Subscript)
        return self.text(tree) if is_tight else f"({self.text(tree)})"

    def replacing(self, tree: Any, text: str, is_wrong: bool = False) -> Patch:
        return Patch(self.file, *self._span(tree), text, is_wrong)

    def before(self, tree: Any, text: str) -> Patch:
        return Patch(self.file, self._span(tree)[0], self._span(tree)[0], text)

    def after(self, tree: Any, text: str) -> Patch:
        return Patch(self.file, self._span(tree)[1], self._span(tree)[1], text)

    @property
    def new_line(self) -> str:
        return "\n" + " " * self.statement.col_offset

    def setting(self, name: str, value: Any, given: Sequence[ast.expr] = ()) -> Patch | None:
        """`given` is what stands for the argument if it was passed by position."""
        if name in self.keywords:
            return self.replacing(self.keywords[name], f"{name}={value!r}", is_wrong=True)
        if given:
            start, end = self._span(given[0])[0], self._span(given[-1])[1]
            return Patch(self.file, start, end, repr(value), is_wrong=True)
        if not isinstance(self.tree, ast.Call) or None in self.keywords:
            return None
        parts = [*self.tree.args, *self.tree.keywords]
        if not parts:
            line, column = self._span(self.tree)[1]
            return Patch(self.file, (line, column - 1), (line, column - 1), f"{name}={value!r}")
        return self.after(max(parts, key=self._span), f", {name}={value!r}")

    def layer_setting(self, layer: Any, name: str, value: Any) -> Patch | None:
        if any(isinstance(each, ast.Starred) for each in self.tree.args):
            return None
        names = list(inspect.signature(type(layer).__init__).parameters)[1:]
        at = names.index(name) if name in names else len(names)
        return self.setting(name, value, self.tree.args[at : at + 1])

    def _span(self, tree: Any) -> tuple[tuple[int, int], tuple[int, int]]:
        def position(line: int, byte: int) -> tuple[int, int]:
            return line, len(linecache.getline(self.file, line).encode()[:byte].decode())

        return position(tree.lineno, tree.col_offset), position(
            tree.end_lineno, tree.end_col_offset
        )


@functools.lru_cache(maxsize=8)
def _operations(file: str, text: str) -> dict[int, list[Written]]:
    """By the line that Python reports while each runs, in the order in which they do."""
    try:
        trees = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return {}
    # The walk meets a statement before those inside it, so the innermost stays.
    statements = {x: each for each in trees if isinstance(each, ast.stmt) for x in ast.walk(each)}
    found: dict[int, list[Written]] = {}
    for tree in trees:
        if isinstance(tree, _OPERATIONS) and getattr(tree, "attr", "T") == "T":
            callee = getattr(tree, "func", tree)
            line = callee.end_lineno if isinstance(callee, ast.Attribute) else tree.lineno
            found.setdefault(line or 0, []).append(Written(file, tree, statements[tree]))
    for each in found.values():
        each.sort(key=lambda x: (x.tree.end_lineno, x.tree.end_col_offset, -x.tree.col_offset))
    return found


def written_at(source: Source | None) -> list[Written]:
    if source is None:
        return []
    text = "".join(linecache.getlines(source.file))
    return _operations(source.file, text).get(source.line, [])


def _one_of(candidates: list[Written], made: Sequence[Any], wanted: Any) -> Written | None:
    """`made` is all that a line has made of one sort, in order."""
    if len(candidates) == len(made):
        return candidates[made.index(wanted)]
    return candidates[0] if len(candidates) == 1 else None


def operation_of(shaped: Shaped, node: Node) -> Written | None:
    """Where the user called this operator."""
    name = short_name(node.operator)

    def makes_it(written: Written) -> bool:
        tree = written.tree
        if isinstance(tree, ast.Subscript):
            return name == "getitem"
        if not isinstance(tree, ast.Call | ast.Attribute):
            sign = type(tree.ops[0] if isinstance(tree, ast.Compare) else tree.op)
            has_number = any(isinstance(each, ast.Constant) for each in written.arguments)
            return name in _SIGNS.get(sign, "").split() and not has_number
        function = written.function.lower().removeprefix("broadcast_").removeprefix("elemwise_")
        return name in (function, *_FUNCTIONS.get(function, "").split())

    alike = [n for n in shaped.graph.nodes if n.site == node.site and n.op_name == node.op_name]
    return _one_of(list(filter(makes_it, written_at(node.site.source))), alike, node)


def making_of(shaped: Shaped, node: Node) -> Written | None:
    """Where the user made the layer of this node."""
    scope = node.site.scope
    assert scope is not None
    names = (scope.kind, scope.kind.replace("CrossEntropy", "CE").replace("BinaryCE", "BCE"))
    candidates = [each for each in written_at(scope.source) if each.function in names]
    arguments = scope.title.partition("(")[2]
    same = [each for each in candidates if ast.unparse(each.tree).partition("(")[2] == arguments]
    if len(same) == 1:
        return same[0]
    return _one_of(candidates, made_alongside(shaped, node), scope.owner())


def made_alongside(shaped: Shaped, node: Node) -> list[Any]:
    """The layers of the graph that are of the class of this node's, and from the same line."""
    scope = node.site.scope
    assert scope is not None
    scopes = (each.site.scope for each in shaped.graph.nodes if each.site.scope)
    alike = (each for each in scopes if (each.source, each.kind) == (scope.source, scope.kind))
    return list(dict.fromkeys(each.owner() for each in alike))


def call_of(node: Node, roots: Collection[str]) -> Written | None:
    """Where the user called the layer of this node, or a container that starts with it."""
    assert node.site.scope is not None
    chain = node.site.scope.chain
    while len(chain) > 1 and chain[-1].key == "0" and chain[-2].kind.endswith("Sequential"):
        chain.pop()
    names = [chain[-1].key] if len(chain) > 1 else roots
    calls = (each for each in written_at(node.site.source) if isinstance(each.tree, ast.Call))
    found = [each for each in calls if each.function in names]
    return found[0] if len(found) == 1 else None


def operand_of(shaped: Shaped, node: Node, index: int) -> tuple[Written, ast.expr] | None:
    """The expression for an input of an operator that the user called."""
    written = None if layer_of(node) else operation_of(shaped, node)
    if written is None or len(written.operands) < len(node.inputs) - (kind(node) == "dense"):
        return None
    return written, written.operands[index + (index > 0 and "_lscalar" in node.op_name)]
