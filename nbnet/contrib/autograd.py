"""The interface that came before `nbnet.autograd`, in which training and recording were one."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from .. import autograd
from ..autograd import mark_variables

__all__ = [
    "backward",
    "compute_gradient",
    "grad",
    "grad_and_loss",
    "mark_variables",
    "set_is_training",
    "test_section",
    "train_section",
]


def set_is_training(is_train: bool) -> bool:
    """Turn both recording and training mode on or off, and return what the mode was."""
    autograd.set_recording(is_train)
    return autograd.set_training(is_train)


def train_section() -> AbstractContextManager:
    """`autograd.record()`."""
    return autograd.record()


def test_section() -> AbstractContextManager:
    """`autograd.pause()`."""
    return autograd.pause()


test_section.__test__ = False  # type: ignore[attr-defined]  # so that importing it adds no test


def backward(outputs: Any, out_grads: Any = None, retain_graph: bool = False) -> None:
    """`autograd.backward`."""
    autograd.backward(outputs, out_grads, retain_graph)


compute_gradient = backward


def grad_and_loss(func: Callable[..., Any], argnum: Any = None) -> Callable[..., Any]:
    """`func`, made to return the gradients of the arguments `argnum` (or all), and its result."""

    @functools.wraps(func)
    def both(*args: Any) -> tuple[list[Any], Any]:
        positions = [argnum] if isinstance(argnum, int) else argnum
        variables = list(args) if argnum is None else [args[index] for index in positions]
        gradients = [each.zeros_like() for each in variables]
        mark_variables(variables, gradients)
        with train_section():
            result = func(*args)
        backward(result)
        return gradients, result

    return both


def grad(func: Callable[..., Any], argnum: Any = None) -> Callable[..., Any]:
    """As `grad_and_loss`, for the gradients alone."""
    both = grad_and_loss(func, argnum)
    return functools.wraps(func)(lambda *args: both(*args)[0])
