"""Where a node belongs. Exporters name it by its modules' path, which the debugger folds by."""

from ..._core import Scope


class Scopes:
    def __init__(self, model: Scope | None) -> None:
        self._model = model
        self._known: dict[tuple[Scope, str], Scope] = {}

    def of_node(self, name: str, kind: str) -> Scope | None:
        if (scope := self._model) is None:
            return None
        *modules, last = name.strip("/").split("/")
        for key, title in (*((module, "Module") for module in modules), (last, kind)):
            made = Scope(key, title, title, scope.source, scope, _no_block)
            scope = self._known.setdefault((scope, key), made)
        return scope


def _no_block() -> None:
    return None
