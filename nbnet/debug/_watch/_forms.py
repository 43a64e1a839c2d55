"""Finding the form of a call, which most likely an earlier call had."""

import itertools
import weakref
from collections.abc import Sequence
from typing import Any

from ..._core import Array, Device, Site, thread
from ..._core.graphs import GraphFunction
from ._log import Form, View
from ._names import Names
from ._stand_ins import title_of, without_user_code


class Forms:
    def __init__(self, names: Names) -> None:
        self._names, self._numbers = names, itertools.count()
        self._known: weakref.WeakValueDictionary[tuple, Form] = weakref.WeakValueDictionary()

    def of(
        self, callee: Any, site: Site, device: Device, inputs: Sequence[Array], out: Sequence[Array]
    ) -> Form:
        scopes = thread.scopes
        key = [_identity(callee), site, device, scopes.phase, scopes.training, len(out)]
        for array in (*inputs, *out):
            key += (array.spec, array.label, array.storage.device)
        if (form := self._known.get(found := tuple(key))) is None:
            self._names.meet(site.scope)
            callee = callee and without_user_code(callee, [array.spec for array in inputs])
            modes = scopes.phase, scopes.training
            number = next(self._numbers)
            form = Form(number, callee, site, *modes, device, _views(inputs), _views(out))
            form.model = site.scope and site.scope.chain[0].owner()
            self._known[found] = form
        return form


def _identity(callee: Any) -> object:
    if callee is None:
        return None
    if isinstance(callee, GraphFunction):
        return callee.graph, callee.key
    if callee.runs_python:  # each call has an operator of its own
        specs = tuple(getattr(callee, "specs", ()))
        return title_of(callee), specs, *callee.to_strings().items()
    return callee.key


def _views(arrays: Sequence[Array]) -> tuple[View, ...]:
    return tuple(View(array.spec, array.label, array.storage.device) for array in arrays)
