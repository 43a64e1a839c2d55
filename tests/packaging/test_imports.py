"""No file imports another that imports it, inside functions either."""

import ast
import graphlib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def module_name(path):
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def imports_that_run(node):
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    only_for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
    for child in node.orelse if only_for_types else ast.iter_child_nodes(node):
        yield from imports_that_run(child)


def imported_by(path, source, modules):
    for node in imports_that_run(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            continue
        package = path.parts[: -node.level] if node.level else ()
        base = ".".join(filter(None, [*package, node.module]))
        for alias in node.names:
            yield f"{base}.{alias.name}" if f"{base}.{alias.name}" in modules else base


def a_circle_in(sources):
    modules = set(map(module_name, sources))
    graph = graphlib.TopologicalSorter()
    for path, source in sources.items():
        name = module_name(path)
        for other in imported_by(path, source, modules):
            graph.add(other, name)
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_there_is_no_import_circle():
    paths = [*ROOT.glob("nbnet/**/*.py"), *ROOT.glob("nbnet_ext/**/*.py")]
    circle = a_circle_in({path.relative_to(ROOT): path.read_text("utf-8") for path in paths})
    assert circle is None, " imports ".join(circle)


def test_a_circle_is_found_through_a_function_and_a_package():
    sources = {
        Path("top/__init__.py"): "from .inner.b import value",
        Path("top/a.py"): "def later():\n    from . import value",
        Path("top/inner/b.py"): "from .. import a",
    }
    assert set(a_circle_in(sources)) == {"top", "top.a", "top.inner.b"}
