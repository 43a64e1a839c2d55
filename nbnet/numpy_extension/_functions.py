"""The functions of `npx` that are not classic operators under another name."""

from typing import Any

from .. import ndarray as nd
from ..numpy._call import apply
from ..util import np_shape


def reshape(a: Any, newshape: Any, reverse: bool = False, order: str = "C", out: Any = None) -> Any:
    """A copy in another shape, whose codes use up the input's axes from the left.

    -1 takes what is left, -2 keeps an axis, -3 drops one of size 1, -4 keeps all the rest, -5 joins
    two, and -6 splits one into the next two sizes. `reverse` reads both shapes from the right.
    """
    return apply("_npx_reshape", a, newshape=newshape, reverse=reverse, order=order, out=out)


def nonzero(a: Any) -> Any:
    """A row of indices for each element that is not 0."""
    return apply("_npx_nonzero", a)


def constraint_check(data: Any, msg: str = "A constraint was broken.") -> Any:
    """True if all of `data` is. Otherwise reading the result raises a ValueError with `msg`."""
    return apply("_npx_constraint_check", data, msg=msg)


def load(file: Any) -> Any:
    """What `save` wrote, as `np` arrays: a dict if they have names, and otherwise a list."""
    loaded = nd.load(file)
    if isinstance(loaded, dict):
        return {name: each.as_np_ndarray() for name, each in loaded.items()}
    return [each.as_np_ndarray() for each in loaded]


def save(file: Any, arr: Any) -> None:
    """Save an array, a list of them or a dict of them by name, in MXNet's format."""
    with np_shape():
        nd.save(file, arr)
