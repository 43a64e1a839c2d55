"""The step from a kernel and its arrays to the engine, or to user code on the caller's thread."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from typing import Any

from ..backends.kernel import Kernel
from ..ir.op import Op
from ..ir.site import Site
from ..ir.spec import Spec
from .array import Array
from .engine import engine
from .events import Operation
from .scopes import changed, thread
from .storage import Storage


def launch(
    kernel: Kernel,
    operands: list[Array],
    scalars: Sequence[Any],
    reads: Sequence[Storage],
    writes: Sequence[Storage],
    kept: Collection[Storage],
    site: Site,
    operation: Operation | None,
) -> None:
    """Push `kernel`, with the scratch memory that it asks for."""
    if kernel.scratch:
        operands = [*operands, Array.empty(Spec.of_bytes(kernel.scratch), kernel.device)]
    engine.push(kernel, operands, scalars, reads, writes, kept, site, operation)


def run_python(
    op: Op, inputs: Sequence[Array], outputs: Sequence[Array], operation: Operation | None
) -> None:
    """Call an operator written in Python. What it pushes in turn is its own affair."""
    observer, journal = thread.scopes.observer, thread.scopes.journal

    def call() -> None:
        op.call(inputs, outputs)
        if journal is not None:
            journal.python_ran(op, inputs, outputs)

    awaited = () if op.only_pushes else (*inputs, *outputs)
    for array in awaited[: len(inputs)]:  # a failure upstream must not pass for a value
        engine.wait_to_read(array.storage)
    with changed(recording=False, observer=None, journal=None, history=deque(maxlen=64)):
        if operation is None or observer is None:
            call()
            return
        operation.pushed = time.perf_counter()
        observer.pushed(operation)
        try:
            for array in awaited:
                engine.wait_to_write(array.storage)
            observer.starting(operation)
            operation.started = time.perf_counter()
            call()
            for array in awaited:
                engine.wait_to_read(array.storage)
        except Exception as error:
            operation.error = error
            raise
        finally:
            operation.ended = time.perf_counter()
            operation.started = operation.started or operation.ended
            observer.finished(operation)
