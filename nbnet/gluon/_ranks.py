"""What a Trainer does to keep its parameters equal to those of the other ranks."""

import functools
from collections.abc import Sequence
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from .parameter import Parameter


class Ranks:
    """The ranks know parameters by their place in the model, as their names may be numbered apart.

    Rank 0's values are sent before anything is computed from them: now, or as soon as a deferred
    parameter has some. They are sent again at the first step, in case they were loaded meanwhile.
    """

    def __init__(self, store: Any, parameters: Sequence[Parameter]) -> None:
        self._store, self._parameters, self._has_stepped = store, parameters, False
        self._share(*range(len(parameters)))
        store._courier.agree([("", f"a Trainer of {len(parameters)} parameters")])
        for place, parameter in enumerate(parameters):
            if not parameter._arrays:
                parameter._on_first_values = functools.partial(self._share, place)

    def _share(self, *places: int) -> None:
        chosen = ((place, self._parameters[place]) for place in places)
        self._store._share([(place, x.name, x._copies()) for place, x in chosen if x._arrays])

    def sums(self, some_may_be_stale: bool) -> dict[Parameter, NDArray]:
        """The sum of the new gradients of each parameter that has any, on any rank."""
        if not self._has_stepped:
            self._share(*range(len(self._parameters)))
            self._has_stepped = True
        shares = {
            place: [weight.grad for weight in each._arrays.values() if weight._fresh_grad]
            for place, each in enumerate(self._parameters)
            if each._grad_req != "null"
        }
        if some_may_be_stale and shares:
            is_new = nd.array([bool(each) for each in shares.values()])
            counts = self._store._totals({"which gradients are new": is_new}).popitem()[1].asnumpy()
            shares = {place: x for (place, x), n in zip(shares.items(), counts, strict=True) if n}
        named = []
        for place, mine in shares.items():
            parameter = self._parameters[place]
            named.append((place, parameter.name, mine or [_nothing_like(parameter.list_grad()[0])]))
        totals = self._store._sum_gradients(named)
        return {self._parameters[place]: total for place, total in totals.items()}


def _nothing_like(gradient: NDArray) -> NDArray:
    return nd.zeros(gradient.shape, gradient.context, gradient.dtype, gradient.stype)
