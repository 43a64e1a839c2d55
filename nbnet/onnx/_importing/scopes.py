"""Where a node belongs. Exporters note its modules' path, which the debugger folds by."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

from ..._core import Scope


def name_of(node: Any) -> str:
    return node.name or next(filter(None, node.output), node.op_type)


def path_of(node: Any) -> list[str]:
    """Its modules and its own name. PyTorch lists the modules apart, and others put `/` between."""
    notes = {each.key: each.value for each in node.metadata_props}
    modules = re.findall(r"'([^']*)'", notes.get("pkg.torch.onnx.name_scopes", ""))[:-1]
    keys = [inner.removeprefix(f"{outer}.") for outer, inner in itertools.pairwise(modules)]
    return [*keys, *name_of(node).strip("/").split("/")]


class Scopes:
    def __init__(self, model: Scope | None) -> None:
        self._model = model
        self._known: dict[tuple[Scope, str], Scope] = {}

    def of_node(self, path: Sequence[str], kind: str) -> Scope | None:
        if (scope := self._model) is None:
            return None
        *modules, last = path
        for key, title in (*((module, "Module") for module in modules), (last, kind)):
            made = Scope(key, title, title, scope.source, scope, _no_block)
            scope = self._known.setdefault((scope, key), made)
        return scope


def _no_block() -> None:
    return None
