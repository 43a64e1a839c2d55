"""The methods and operators that `np` arrays and `np` Symbols have in common."""

from collections.abc import Callable
from typing import Any

from .._core import UnsupportedError
from .._frontend.functions import METHODS
from . import _functions as np


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Any, other: Any) -> Any:
        if other is None or isinstance(other, str | np.Complex):
            return NotImplemented
        function = getattr(np, name)
        return function(other, self) if reflected else function(self, other)

    return method


def _both_ways(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(name), _operator(name, reflected=True)


def _function(name: str) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(np, name)(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"See `np.{name}`."
    return method


def _one_tuple(given: tuple[Any, ...]) -> Any:
    """`f(2, 3)` means `f((2, 3))`."""
    return given[0] if len(given) == 1 else given


class ClassicOnlyError(UnsupportedError, AttributeError):
    """A method of classic arrays was called on an `np` one."""


class Methods:
    """Comes before NDArray or Symbol among the bases, and so replaces their classic rules."""

    __slots__ = ()
    _follows_numpy = True

    argmax, argmin, argsort = map(_function, ("argmax", "argmin", "argsort"))
    broadcast_to, cumsum, diag = map(_function, ("broadcast_to", "cumsum", "diag"))
    diagonal, dot, mean, prod = map(_function, ("diagonal", "dot", "mean", "prod"))
    nonzero, ravel, repeat, round = map(_function, ("nonzero", "ravel", "repeat", "round"))
    sort, squeeze, std, swapaxes = map(_function, ("sort", "squeeze", "std", "swapaxes"))
    cumprod, argpartition, searchsorted = map(
        _function, ("cumprod", "argpartition", "searchsorted")
    )
    real, imag, conj = property(np.real), property(np.imag), _function("conj")
    take, trace, var, flatten = map(_function, ("take", "trace", "var", "ravel"))

    def sum(
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        """See `np.sum`."""
        return np.sum(self, axis, dtype, keepdims, out=out)

    def max(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """See `np.max`."""
        return np.max(self, axis, keepdims, out)

    def min(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """See `np.min`."""
        return np.min(self, axis, keepdims, out)

    def all(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """See `np.all`."""
        return np.all(self, axis, keepdims, out)

    def any(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        """See `np.any`."""
        return np.any(self, axis, keepdims, out)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """See `np.clip`."""
        return np.clip(self, min, max, out)

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """A copy in another shape, in which one size may be -1."""
        return np.reshape(self, _one_tuple(shape), order)

    def transpose(self, *axes: Any) -> Any:
        """A copy with the axes in the given order, or reversed."""
        return np.transpose(self, _one_tuple(axes) if axes else None)

    @property
    def T(self) -> Any:  # noqa: N802
        """A copy with the axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Any:  # noqa: N802
        """A copy with each matrix in the last two axes transposed."""
        return np.swapaxes(self, -1, -2)

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("true_divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __divmod__, __rdivmod__ = _both_ways("divmod")
    __lshift__, __rlshift__ = _both_ways("left_shift")
    __rshift__, __rrshift__ = _both_ways("right_shift")
    __mod__, __rmod__ = _both_ways("mod")
    __pow__, __rpow__ = _both_ways("power")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __gt__, __lt__ = _both_ways("greater")
    __ge__, __le__ = _both_ways("greater_equal")
    __neg__, __abs__, __invert__ = map(_function, ("negative", "absolute", "invert"))
    __floor__, __ceil__, __trunc__, __round__ = map(_function, ("floor", "ceil", "trunc", "round"))
    __hash__ = object.__hash__


def _classic_only(name: str) -> Callable[..., Any]:
    def refuse(self: Any, *args: Any, **kwargs: Any) -> Any:
        there = f"np.{name}(x)" if hasattr(np, name) else f"x.as_nd_ndarray().{name}(...)"
        raise ClassicOnlyError(f"An np array has no method `{name}`. Try {there}.")

    return refuse


# Inherited, these would follow the classic rules without saying so.
for _name in set(METHODS) - set(vars(Methods)):
    setattr(Methods, _name, _classic_only(_name))
