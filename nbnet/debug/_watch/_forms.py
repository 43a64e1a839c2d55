"""Finding the form of a call, which most likely an earlier call had."""

import itertools
from collections.abc import Sequence
from typing import Any

from ..._core import CPU, Array, Site, thread
from ..._core.events import Invocation
from ..._core.graphs import GraphFunction
from ._log import Form, View
from ._names import Names
from ._objective import loss_layers
from ._stand_ins import title_of, without_user_code

_MOST_KNOWN = 1 << 14


class Forms:
    def __init__(self, names: Names) -> None:
        self._names, self._numbers = names, itertools.count()
        self._known: dict[tuple, Form] = {}
        self._older: dict[tuple, Form] = {}

    def age(self) -> None:
        """Forget those that have not been used since the last time, and their models."""
        self._known, self._older = {}, self._known

    def of_call(self, call: Invocation, places: list[Any]) -> Form:
        """`places` has a label and an offset for each input."""
        callee, _, inputs, _, out, view_at, device, site, _ = call
        plan: object = call.plan
        scopes = thread.scopes
        if type(callee) is not GraphFunction and (callee.runs_python or callee.dynamic_shape):
            plan = _identity(callee, inputs)  # it has a plan for each call
        if out or (inputs and inputs[0].storage.device is not device):
            places = [*places, *_views(out), *[array.storage.device for array in inputs[:1]]]
        key = (plan, site, scopes.phase, scopes.training, view_at, *places)
        if (form := self._known.get(key)) is None:
            form = self._keep(key, self._older.get(key) or self._new(call, places[1::2]))
        return form

    def _new(self, call: Invocation, offsets: Sequence[int]) -> Form:
        scopes, site = thread.scopes, call.site
        self._names.meet(site.scope)
        callee = without_user_code(call.callee, [array.spec for array in call.inputs])
        views = _views(call.inputs, offsets), _views(call.out)
        modes = scopes.phase, scopes.training
        form = Form(next(self._numbers), callee, site, *modes, call.device, *views, call.view_at)
        form.model = site.scope and site.scope.chain[0].owner()
        form.mutated, form.loss_layers = mutated_by(call.callee), loss_layers(callee)
        return form

    def of_backward(
        self, site: Site, heads: Sequence[Array], offsets: Sequence[int], out: Sequence[Array]
    ) -> Form:
        training, views = thread.scopes.training, _views(heads, offsets)
        key = (site, training, views, *[(x.spec, x.label, x.offset, x.storage.device) for x in out])
        if (form := self._known.get(key) or self._older.get(key)) is None:
            number = next(self._numbers)
            form = Form(number, None, site, "backward", training, CPU, views, _views(out), None)
        return self._keep(key, form)

    def _keep(self, key: tuple, form: Form) -> Form:
        if len(self._known) >= _MOST_KNOWN:
            self.age()
        self._known[key] = form
        return form


def mutated_by(callee: Any) -> tuple[int, ...]:
    """Which of its inputs it may write to."""
    if not isinstance(callee, GraphFunction):
        return tuple(callee.mutated_inputs())
    calls = [(node.operator.in_mode(callee.training), node.inputs) for node in callee.graph.nodes]
    mutated = {inputs[index].node for op, inputs in calls for index in op.mutated_inputs()}
    return tuple(index for index, node in enumerate(callee.graph.inputs) if node in mutated)


def _identity(op: Any, inputs: Sequence[Array]) -> object:
    specs = (*[array.spec for array in inputs], *getattr(op, "specs", ()))
    return (title_of(op), *op.to_strings().items()) if op.runs_python else op.key, specs


def _views(arrays: Sequence[Array], offsets: Sequence[int] | None = None) -> tuple[View, ...]:
    pairs = zip(arrays, offsets or [array.offset for array in arrays], strict=False)
    return tuple([View(x.spec, x.label, x.storage.device, offset) for x, offset in pairs])
