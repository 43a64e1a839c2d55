"""Subgraph backends: which operators `optimize_for` and `hybridize(backend=...)` gather."""

from collections.abc import Iterable

from ._core import ArgumentError
from ._core.graphs import BACKENDS
from ._core.operators import BROADCASTING_TWINS, lookup

__all__ = ["backends", "register"]


def register(name: str, ops: Iterable[str]) -> None:
    """Define, or define again, a backend that takes the operators named in `ops`.

    Partitioning puts each connected, convex region of them into one `_CachedOp` node. A name such
    as `elemwise_mul` also takes its broadcasting form, which is what `*` is in a block.
    """
    if not isinstance(name, str) or name in ("", "default", "NONE"):
        raise ArgumentError(f"{name!r} cannot be the name of a new subgraph backend.")
    if isinstance(ops, str):
        raise ArgumentError(f"ops is a list of operators' names, such as [{ops!r}].")
    names = {lookup(each).name for each in ops}  # not classes, of which `LeakyReLU` has several
    names |= {lookup(BROADCASTING_TWINS[each]).name for each in names & BROADCASTING_TWINS.keys()}
    BACKENDS[name] = lambda op: op.name in names


def backends() -> list[str]:
    """The known backends. `default` takes every built-in operator."""
    return list(BACKENDS)
