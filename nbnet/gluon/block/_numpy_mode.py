"""Blocks after `npx.set_np()`: callers see `np` arrays, and nbnet's own layers classic ones."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._core.ir.errors import ArgumentError
from ...ndarray import NDArray
from ...numpy import ndarray
from ...util import np_array
from ._nesting import flatten, rebuild


def check_numpy_arguments(title: str, args: Sequence[Any]) -> None:
    leaves: list[Any] = []
    flatten(args, leaves)
    if not all(isinstance(each, ndarray) for each in leaves):
        raise ArgumentError(
            f"{title} takes mx.np arrays after npx.set_np(), but was given a classic NDArray. "
            "Convert it with as_np_ndarray()."
        )


def is_built_in_layer(hybrid_forward: Callable[..., Any]) -> bool:
    """Containers do not count, since what they call may be the user's."""
    module = hybrid_forward.__module__
    return module.startswith("nbnet.") and not module.endswith("._containers")


def call_as_classic(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    """`function(*args)` under the classic rules, with `np` arrays going in and coming out."""
    with np_array(False):
        return _converted(function(*_converted(args, NDArray)), ndarray)


def _converted(nested: Any, kind: type[NDArray]) -> Any:
    leaves: list[Any] = []
    layout = flatten(nested, leaves)
    return rebuild(layout, (kind._wrap(each._array, each._link) for each in leaves))
