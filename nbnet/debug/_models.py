"""The outermost blocks that a run has called, and what they call their parameters."""

from collections.abc import Callable, Iterator
from typing import Any

from .._core import Label, Scope, Storage


class Models:
    def __init__(self) -> None:
        # By the name of each model, the paths and labels of what it trains.
        self.trainable: dict[str, list[tuple[str, Label]]] = {}
        self.places: dict[Label, list[tuple[str, str]]] = {}  # a model, and the path in it
        self._met: dict[int, Callable[[], Any]] = {}

    def meet(self, name: str, scope: Scope) -> None:
        """`name` is that of the outermost block around `scope`."""
        owner = scope.chain[0].owner
        if (block := owner()) is None or self._met.get(id(block), lambda: None)() is block:
            return
        self._met[id(block)] = owner
        parameters = block._collect_params_with_prefix().items()
        for path, parameter in parameters:
            self.places.setdefault(parameter._label, []).append((name, path))
        if trained := [(path, p._label) for path, p in parameters if p.grad_req != "null"]:
            self.trainable.setdefault(name, trained)

    def names(self, label: Label) -> list[str]:
        """As `save_parameters` has it, such as `body.0.weight`; with its model; and in full."""
        places = self.places.get(label, ())
        paths = [name for model, path in places for name in (path, f"{model}.{path}")]
        return [*paths, label.name]

    def storages(self) -> Iterator[Storage]:
        """Of all their parameters and gradients."""
        blocks = [block for owner in self._met.values() if (block := owner()) is not None]
        parameters = (p for block in blocks for p in block._collect_params_with_prefix().values())
        for array in (array for each in parameters for array in each._arrays.values()):
            yield from (each._array.storage for each in (array, array.grad) if each is not None)
