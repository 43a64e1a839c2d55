"""The switches between MXNet's classic rules and NumPy's, and small facts about the machine."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from ._core import ArgumentError, changed, thread
from .context import num_gpus as get_gpu_count

__all__ = [
    "get_gpu_count",
    "getenv",
    "is_np_array",
    "is_np_shape",
    "np_array",
    "np_shape",
    "reset_np",
    "set_np",
    "set_np_shape",
    "setenv",
    "use_np",
    "use_np_array",
    "use_np_shape",
]

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


def is_np_shape() -> bool:
    """Whether this thread reads shapes as NumPy does.

    If so, 0 in a Symbol's shape is a size and -1 is unknown, `()` is 0-d, and `nd.save` writes
    version 3 files. Otherwise 0 is an unknown size and `()` an unknown rank.
    """
    return thread.scopes.np_shape


def is_np_array() -> bool:
    """Whether Gluon uses `np` arrays on this thread, rather than NDArrays."""
    return thread.scopes.np_array


def set_np_shape(active: bool) -> bool:
    """Turn NumPy's shapes on or off for this thread, and return what the setting was."""
    before = thread.scopes.np_shape
    set_np(active, thread.scopes.np_array)
    return before


def set_np(shape: bool = True, array: bool = True) -> None:
    """Set both switches for this thread: see `is_np_shape` and `is_np_array`."""
    if array and not shape:
        raise ArgumentError("np arrays need NumPy's shapes; call reset_np() to turn off both.")
    thread.scopes.np_shape, thread.scopes.np_array = bool(shape), bool(array)


def reset_np() -> None:
    """Go back to classic shapes and NDArrays."""
    set_np(shape=False, array=False)


@contextlib.contextmanager
def _switched(**switches: bool) -> Iterator[None]:
    with changed(**switches):
        yield


def np_shape(active: bool = True) -> AbstractContextManager[None]:
    """Inside `with`, `is_np_shape()` is `active`."""
    return _switched(np_shape=bool(active))


def np_array(active: bool = True) -> AbstractContextManager[None]:
    """Inside `with`, `is_np_array()` is `active`."""
    return _switched(np_array=bool(active))


def _under(switch: str, target: Any) -> Any:
    if inspect.isclass(target):
        for name, member in inspect.getmembers_static(target):
            if name.startswith("__") and name != "__init__":
                continue
            if inspect.isfunction(member):
                setattr(target, name, _under(switch, member))
            elif isinstance(member, property) and member.fget:
                setattr(target, name, member.getter(_under(switch, member.fget)))
        return target
    if not callable(target):
        raise ArgumentError(f"Only a class or a function can be decorated, not {target!r:.60}.")

    @functools.wraps(target)
    def switched(*args: Any, **kwargs: Any) -> Any:
        with changed(**{switch: True}):
            return target(*args, **kwargs)

    return switched


def use_np_shape(func: Decorated) -> Decorated:
    """Decorate a function, or each method of a class, to run under `np_shape()`."""
    return _under("np_shape", func)


def use_np_array(func: Decorated) -> Decorated:
    """Decorate a function, or each method of a class, to run under `np_array()`."""
    return _under("np_array", func)


def use_np(func: Decorated) -> Decorated:
    """Both `use_np_shape` and `use_np_array`."""
    return use_np_shape(use_np_array(func))


def getenv(name: str) -> str | None:
    """An environment variable, or None."""
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Set an environment variable, or remove it if `value` is None."""
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
