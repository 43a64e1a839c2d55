"""The two kinds of value in a running model: tensors, and NumPy arrays that the host knows.

Shapes, axes and small constants stay on the host. What comes of a shape has the type `object`
there, so that it can hold symbolic sizes. It stands for int64.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy

from ... import numpy as np
from ..._core import UnsupportedError, as_dtype
from ..._core.formats import interop_package
from ..._core.graphs import Size
from ...symbol import Symbol


class NeedsValuesError(UnsupportedError):
    """What the model does next depends on values, which a graph does not have."""


def is_host(value: Any) -> bool:
    return isinstance(value, numpy.ndarray)


def sizes_array(sizes: Sequence[Any]) -> numpy.ndarray:
    array = numpy.empty(len(sizes), object)
    for index, size in enumerate(sizes):  # NumPy's own conversion would fix each size
        array[index] = size
    return array


def host_result(value: Any) -> Any:
    """NumPy gives the item in place of an array without axes. This makes it one again."""
    if type(value) in (Size, int):
        return sizes_array([value]).reshape(())
    return numpy.asarray(value) if isinstance(value, numpy.generic | bool) else value


def type_of(value: Any) -> numpy.dtype:
    return numpy.dtype("int64" if is_host(value) and value.dtype == object else value.dtype)


def type_with_code(code: int) -> numpy.dtype:
    onnx = interop_package("onnx")
    try:
        return numpy.dtype(as_dtype(onnx.helper.tensor_dtype_to_np_dtype(code)))
    except (KeyError, ValueError):
        names = {number: name for name, number in onnx.TensorProto.DataType.items()}
        raise UnsupportedError(f"nbnet has no type {names.get(code, code)}.") from None


def is_float(value: Any) -> bool:
    return type_of(value).kind not in "iub"


def lowest(value: Any) -> float:
    return -numpy.inf if is_float(value) else 0 if value.dtype == bool else _limits(value).min


def highest(value: Any) -> float:
    return numpy.inf if is_float(value) else 1 if value.dtype == bool else _limits(value).max


def _limits(value: Any) -> numpy.iinfo:
    return numpy.iinfo(type_of(value))


def widened(x: Any) -> Any:
    is_array = x is not None and not isinstance(x, list)
    return x.astype("float32") if is_array and is_float(x) and type_of(x).itemsize < 4 else x


def cast(x: Any, dtype: Any) -> Any:
    return x if type_of(x) == dtype else x.astype(dtype)


def as_tensor(value: Any) -> Any:
    if not is_host(value):
        return value
    if value.dtype == object:
        return np.array(value.tolist(), "int64").reshape(value.shape)
    if (is_finite := numpy.isfinite(value)).all():
        return np.array(value, value.dtype)
    # A list in a graph holds only finite numbers. With one NaN object, equal graphs compare so.
    tensor = np.array(numpy.where(is_finite, value, 0), value.dtype)
    for special in (math.inf, -math.inf, math.nan):
        places = numpy.isnan(value) if special is math.nan else value == special
        if places.all():
            return np.full(value.shape, special, value.dtype)
        if places.any():
            tensor = np.where(
                np.array(numpy.asarray(places)), np.full((), special, value.dtype), tensor
            )
    return tensor


def as_host(value: Any) -> numpy.ndarray:
    if isinstance(value, Symbol):
        raise NeedsValuesError("It needs a value that is known only when the model runs.")
    return value if is_host(value) else value.asnumpy()


def _as_list(value: Any) -> list[Any]:
    return as_host(value).ravel().tolist()


def _as_number(value: Any) -> Any:
    return as_host(value).item()


def _unchanged(value: Any) -> Any:
    return value


# A rule's annotations say how it wants each input.
Tensor = Annotated[Any, as_tensor]
Either = Annotated[Any, _unchanged]
Host = Annotated[Any, as_host]
Numbers = Annotated[Any, _as_list]
Number = Annotated[Any, _as_number]
ON_HOST = (Host, Numbers, Number)
