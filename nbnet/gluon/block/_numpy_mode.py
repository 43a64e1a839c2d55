"""Blocks after `npx.set_np()`: users' code sees `np` values, nbnet's own layers classic ones."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._core import ArgumentError, changed, thread
from ...ndarray import NDArray
from ._nesting import flatten, rebuild


def check_numpy_arguments(title: str, args: Sequence[Any]) -> None:
    leaves: list[Any] = []
    flatten(args, leaves)
    if any(type(each) is NDArray for each in leaves):
        raise ArgumentError(
            f"{title} takes mx.np arrays after npx.set_np(), but was given a classic NDArray. "
            "Convert it with as_np_ndarray()."
        )


def is_classic(block: Any) -> bool | None:
    """Whether the code of `block` is nbnet's own. None for a stack, which suits either rules."""
    code = block.hybrid_forward
    if (code.__module__ or "").endswith("._containers"):
        code = getattr(block, "_function", None)  # of a HybridLambda
        if code is None:
            return None
    return isinstance(code, str) or (getattr(code, "__module__", None) or "").startswith("nbnet.")


def change_of_rules(block: Any) -> Callable[..., Any] | None:
    """How to call `block`, if it is written for other rules than are in force."""
    if (classic := is_classic(block)) and thread.scopes.np_array:
        return call_as_classic
    return _call_as_numpy if classic is False and thread.scopes.np_suspended else None


def call_as_classic(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    """`function(*args)` under the classic rules, with `np` values going in and coming out."""
    with changed(np_array=False, np_suspended=True):
        return as_numpy(function(*as_classic(args)))


def _call_as_numpy(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    with changed(np_array=True, np_suspended=False):
        return as_classic(function(*as_numpy(args)))


def as_numpy(nested: Any) -> Any:
    return _converted(nested, "as_np_ndarray")


def as_classic(nested: Any) -> Any:
    return _converted(nested, "as_nd_ndarray")


def _converted(nested: Any, method: str) -> Any:
    leaves: list[Any] = []
    layout = flatten(nested, leaves)
    dense = (
        x if getattr(x, "stype", "default") != "default" else getattr(x, method)() for x in leaves
    )
    result = rebuild(layout, dense)
    return tuple(result) if type(nested) is tuple else result
