"""Checking the arrays that a caller gave as `out`."""

from collections.abc import Sequence

from ..ir.errors import ArgumentError, AutogradError, DTypeError, InferenceError, ShapeError
from ..ir.op import Op
from ..ir.spec import Spec, format_shape
from .array import Array, Handle
from .plan import Links
from .scopes import here
from .tape import check_overwrite, note_unrecorded_write


def check_destinations(
    op: Op, specs: Sequence[Spec], out: Sequence[Handle], links: Links
) -> list[Array]:
    """The arrays of `out`, which are about to get results of `specs`."""
    check_fit(op, specs, out)
    for handle in out:
        if links is not None:
            check_overwrite(handle)
        note_unrecorded_write(handle)
    results = [handle._array for handle in out]
    if links and any(links) and any(x.spec.nbytes != x.storage.nbytes for x in results):
        raise AutogradError(
            "A recorded value cannot be written into part of another array, where its "
            "gradient would be lost. Join the parts with concat or stack."
        )
    return results


def check_fit(op: Op, specs: Sequence[Spec], out: Sequence[Handle]) -> None:
    if len(out) != len(specs):
        raise ArgumentError(f"{op.name} gives {len(specs)} arrays, but `out` has {len(out)}.")
    for handle, spec in zip(out, specs):  # noqa: B905
        if handle._array.spec[:] != spec:  # as a plain tuple, since it may be sparse
            raise _misfit(op, spec, handle._array.spec)


def _misfit(op: Op, result: Spec, destination: Spec) -> InferenceError:
    if result.shape != destination.shape:
        wanted, found = format_shape(result.shape), format_shape(destination.shape)
        error: InferenceError = ShapeError(
            f"{op.name} gives shape {wanted}, which does not fit a destination of shape {found}."
        )
    else:
        error = DTypeError(
            f"{op.name} gives {result.dtype}, but its destination is {destination.dtype}."
        )
    error.op, error.shapes = op.name, [result.shape, destination.shape]
    error.source, error.block = here().source, here().block
    return error
