"""Calling a model for its shapes alone. Doubles take what that would change in the model."""

import contextlib
import copy
from collections import deque
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from .. import name
from .._core import Array, Device, Label, Spec, as_dtype, changed
from .._core.events import Silent
from .._core.graphs import without_values
from ..gluon import HybridBlock, Parameter
from ..gluon.parameter._parameter import _Pending, living
from ..ndarray import NDArray
from ..ndarray.ndarray import _array_type


class _Double(Parameter):
    """Learns a parameter's shape in its place, and gives an array of that shape with no values."""

    def __init__(self, original: Parameter) -> None:
        vars(self).update(vars(original), _graphs_record_init=original._graphs_record_init)
        self._original, self._deferred_init = original, _Pending(None, [], None)
        self._stand_in: NDArray | None = None
        if not self._arrays:
            label = original._label
            self._label, self._var = Label(label.name, label.role, dict(label.causes)), None

    def _fill(self, pending: _Pending) -> None:
        """No initializer runs."""

    def _absent_from(self, device: Device) -> NDArray:
        arrays = self._original._arrays
        if arrays and all(each.kind != "gpu" for each in (device, *arrays)):
            return next(iter(arrays.values()))
        if not self._shape_known:
            raise self._no_values()
        if self._stand_in is None:
            array = Array.empty(Spec(self._sizes, as_dtype(self._dtype or "float32")), device)
            array.label = self._label
            self._stand_in = _array_type()._wrap(without_values(array))
        return self._stand_in


def _double_of(owner: Any) -> Any:
    if isinstance(owner, Parameter):
        return _Double(owner)
    if isinstance(owner, HybridBlock):
        return SimpleNamespace(_graphs=owner._graphs and owner._graphs.copy())
    return copy.deepcopy(owner)


@contextlib.contextmanager
def dry_run() -> Iterator[None]:
    """Inside, operators only infer their outputs, and `values_of` reaches back to the start."""
    doubles: dict[Any, Any] = {}

    def acting(owner: Any) -> Any:
        if isinstance(owner, Parameter) and owner not in living:  # a double, or still being made
            return owner
        if owner not in doubles:
            doubles[owner] = _double_of(owner)
        return doubles[owner]

    # With an observer, no call takes a short cut past the history.
    settings = changed(
        dry_run=acting, history=deque(), recording=False, observer=Silent(), journal=None
    )
    with copy.deepcopy(name.current()), settings:
        yield
