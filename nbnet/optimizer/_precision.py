"""Carrying a state over to a weight that is of another type than the state was made for."""

from typing import Any

import numpy as np

from .._frontend.nesting import mapped_to_lists
from ..ndarray import NDArray
from ._base import Optimizer, is_half


def refitted(optimizer: Optimizer, index: Any, state: Any, weight: NDArray) -> Any:
    """`state` in the types of a new state of `weight`, with a float32 copy if that has one."""
    if type(optimizer).create_state_multi_precision is not Optimizer.create_state_multi_precision:
        return state  # only that subclass knows what its states look like
    needs_copy = optimizer.multi_precision and is_half(weight)
    master = weight.astype(np.float32) if needs_copy else weight
    new = optimizer.create_state(index, master)
    if _nesting(state) != _nesting(new) and isinstance(state, tuple) and len(state) == 2:
        kept, inner = optimizer._paired(*state)
        if isinstance(kept, NDArray) and _nesting(inner) == _nesting(new):
            master, state = kept, inner
    state = _typed_as(state, new)
    return optimizer._paired(master, state) if needs_copy else state


def _nesting(state: Any) -> Any:
    return mapped_to_lists(lambda _: None, state)


def _typed_as(state: Any, new: Any) -> Any:
    if isinstance(state, NDArray) and isinstance(new, NDArray):
        return state.astype(new.dtype, copy=False)
    if isinstance(state, list | tuple) and _nesting(state) == _nesting(new):
        return type(state)(map(_typed_as, state, new))
    return state
