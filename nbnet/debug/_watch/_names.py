"""What a history calls blocks and parameters.

Those of the first model go by their paths, such as `features.3`, and others with their model's
name in front.
"""

import weakref
from typing import Any

from ..._core import Array, Handle, Label, Scope, variable_holding
from .._variables import users_variables


class Names:
    def __init__(self) -> None:
        self.main = ""  # the name of the first model
        self.roots: weakref.WeakKeyDictionary[Scope, str] = weakref.WeakKeyDictionary()
        self.aliases: dict[str, str] = {}  # such as `dense0_weight`
        self._paths: weakref.WeakKeyDictionary[Label, str] = weakref.WeakKeyDictionary()
        self._models: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()

    def meet(self, scope: Scope | None) -> None:
        """To be called while the user's variables are on the stack."""
        if scope is None or (root := scope.chain[0]) in self.roots:
            return
        block = root.owner()
        parameters = {} if block is None else block._paths()
        # A loss may be made anew for each batch, with another number in its name each time.
        name = variable_holding(block) or (root.key if parameters else root.kind)
        if parameters and self._models.setdefault(name, block) is not block:
            name = root.key
        self.roots[root] = name
        self.main = self.main or name * bool(parameters)
        for parameter, (path, *others) in parameters.items():
            own = self._paths.setdefault(parameter._label, self._below(name, path))
            self.aliases |= {self._below(name, other): own for other in others}  # tied weights

    def _below(self, root: str, path: str) -> str:
        return (path if root == self.main else f"{root}.{path}") if path else root

    def blocks(self, scope: Scope | None) -> list[str]:
        """Of `scope` and those around it, outermost first. A layer's own activation is no block."""
        if scope is None:
            return []
        chain = scope.chain
        if scope.key == "act" and len(chain) > 1 and chain[-2].kind.startswith(("Dense", "Conv")):
            chain.pop()
        root = self.roots.get(chain[0], chain[0].key)
        return [self._below(root, each.path) for each in chain]

    def parameter(self, array: Array, in_graph: str | None) -> tuple[str, str] | None:
        """Its name and that of its block, unless nothing has a name for it."""
        if (label := array.label) is None:
            name = in_graph or _variable_with(array)
            return (name, name.rpartition("_")[0] if in_graph else name) if name else None
        name = self.aliases[label.name] = self._paths.get(label, label.name)
        return name, name.rpartition(".")[0] or name.rpartition("_")[0] or self.main or name

    def find(self, wanted: str, known: list[str]) -> str | None:
        """Which of `known` is meant. A path needs its model's name only if it is ambiguous."""
        for name in (wanted, self.aliases.get(wanted), wanted.removeprefix(f"{self.main}.")):
            if name in known:
                return name
        fitting = [name for name in known if name.partition(".")[2] == wanted]
        return fitting[0] if len(fitting) == 1 else None


def _variable_with(array: Array) -> str | None:
    """The outermost variable that holds `array`, by itself or in a short list or dict."""
    own = listed = None
    for name, value in users_variables():
        if name[0] == "_":
            continue
        if _holds(value, array):
            own = name
        elif type(value) in (list, tuple, dict) and len(value) <= 1024:
            items = value.items() if isinstance(value, dict) else enumerate(value)
            listed = next((f"{name}[{k!r}]" for k, each in items if _holds(each, array)), listed)
    return listed or own  # a loop's variable says less


def _holds(value: Any, array: Array) -> bool:
    return issubclass(type(value), Handle) and getattr(value, "_array", None) is array
