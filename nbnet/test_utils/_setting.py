"""The surroundings of a test: its context, its environment and the machine."""

import contextlib
import copy
import functools
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .._core import ArgumentError
from ..context import Context, current_context, num_gpus
from ..io import DataIter
from ..ndarray import waitall
from ..util import getenv, setenv

__all__ = [
    "DummyIter",
    "default_context",
    "discard_stderr",
    "environment",
    "has_tvm_ops",
    "is_aarch64_run",
    "is_cd_run",
    "is_op_runnable",
    "list_gpus",
    "retry",
    "set_default_context",
]


def default_context() -> Context:
    """The context of new arrays on this thread."""
    return current_context()


def set_default_context(ctx: Context) -> None:
    """Make `ctx` the context of new arrays on this thread."""
    Context.default_ctx = ctx


def list_gpus() -> range:
    """The numbers of the usable GPUs."""
    return range(num_gpus())


def has_tvm_ops() -> bool:
    """False: no operator is compiled by TVM."""
    return False


def is_op_runnable() -> bool:
    """True: no operator depends on a device's age."""
    return True


def is_aarch64_run() -> bool:
    """Whether this is a 64-bit ARM machine."""
    return platform.machine() in ("aarch64", "arm64")


def is_cd_run() -> bool:
    """Whether `CD_JOB=1` marks this as a run of a release pipeline."""
    return getenv("CD_JOB") == "1"


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Set environment variables inside `with`, or in a decorated function.

    It takes a name and a value, or a dict of them. None removes a variable.
    """
    if len(args) != 2 and not (len(args) == 1 and isinstance(args[0], Mapping)):
        raise ArgumentError("environment takes a name and a value, or one dict.")
    wanted = dict([args] if len(args) == 2 else args[0])
    before = {name: getenv(name) for name in wanted}
    waitall()
    try:
        for name, value in wanted.items():
            setenv(name, value)
        yield
    finally:
        for name, value in before.items():
            setenv(name, value)


@contextlib.contextmanager
def discard_stderr() -> Iterator[None]:
    """Inside `with`, what the process writes to its standard error is dropped."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stderr(nowhere):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a test that depends on chance, so that it fails only if `n` tries all do."""
    if n < 1:
        raise ArgumentError(f"retry needs at least one try, not {n}.")

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def patient(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with contextlib.suppress(AssertionError):
                    return test(*args, **kwargs)
            return test(*args, **kwargs)

        return patient

    return decorate


class DummyIter(DataIter):
    """The first batch of `real_iter` without end, for timing a model apart from its input."""

    def __init__(self, real_iter: Any) -> None:
        super().__init__(real_iter.batch_size)
        self.real_iter = real_iter
        self.provide_data, self.provide_label = real_iter.provide_data, real_iter.provide_label
        self.the_batch = copy.copy(next(iter(real_iter)))

    def next(self) -> Any:
        return self.the_batch
