"""Loading saved arrays into parameters, and saying why they do not fit."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import ndarray as nd
from ..._core import BFLOAT16, FLOAT32, ArgumentError, FormatError, ShapeError, as_dtype
from ...initializer import _without_role
from ...ndarray import NDArray
from ._errors import ParameterMismatchError

if TYPE_CHECKING:
    from ._parameter import Contexts, Parameter


def read_named(filename: Any) -> dict[str, NDArray]:
    saved = nd.load(filename)
    if saved and not isinstance(saved, dict):
        raise FormatError(f"{os.fspath(filename)} holds arrays without names, not parameters.")
    return saved or {}


def as_saved(name: str, values: Any) -> NDArray:
    """An array of any library as one of ours, of the same type."""
    if isinstance(values, NDArray):
        return values
    if not hasattr(values, "__array__"):
        raise ArgumentError(f"`{name}` must be an array, not {type(values).__name__}.")
    values = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    return nd.array(values, dtype=values.dtype)


def load_into(
    parameters: Mapping[str, "Parameter"],
    saved: Mapping[str, NDArray],
    filename: Any,
    ctx: "Contexts",
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
    paths: Mapping["Parameter", Sequence[str]] | None = None,
) -> None:
    """Load `saved` by key. Everything is checked first, so that a failure changes nothing.

    Messages know a parameter by its `paths`, the attributes that lead to it, or else by its key.
    """
    origin = "the saved arrays" if filename is None else f"the file {os.fspath(filename)}"
    titles = {key: _title(key, (paths or {}).get(each)) for key, each in parameters.items()}
    found = {parameter for key, parameter in parameters.items() if key in saved}
    missing = [titles[key] for key, parameter in parameters.items() if parameter not in found]
    extra = [f"`{key}`" for key in saved if key not in parameters]
    problems = []
    if missing and not allow_missing:
        problems.append(f"not saved: {_some(missing)} (allow_missing=True leaves them as they are)")
    if extra and (problems or not ignore_extra):
        problems.append(f"not in the model: {_some(extra)} (ignore_extra=True skips them)")
    if missing and extra and not (found or problems):
        problems = [f"it has {_some(extra)}", f"the model has {_some(missing)}", "so nothing fits"]
    if problems and not found and (advice := _naming_advice(parameters, saved)):
        problems = [f"it has {_some(extra)}", f"the model has {_some(missing)}", advice]
    if problems:
        raise ParameterMismatchError(
            "\n  ".join([f"The model does not match {origin}.", *problems])
        )
    keys = [key for key in saved if key in parameters]
    for key in keys:
        check_fit(parameters[key], saved[key], titles[key], origin, cast_dtype, dtype_source)
    first_keys: dict[Parameter, str] = {}
    for key in keys:
        other = first_keys.setdefault(parameters[key], key)
        if other != key and not _are_equal(saved[other], saved[key]):
            raise ParameterMismatchError(
                f"`{other}` and `{key}` are one shared parameter in the model, but differ in "
                f"{origin}. Load them into a model that does not share it."
            )
    for key in keys:
        parameters[key]._take_saved(saved[key], ctx, origin, cast_dtype and dtype_source == "saved")


def check_fit(
    parameter: "Parameter",
    array: NDArray,
    title: str,
    origin: str,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Raise unless `parameter`, which messages call `title`, can take the saved `array`."""
    if dtype_source not in ("current", "saved"):
        raise ArgumentError(f"dtype_source is 'current' or 'saved', not {dtype_source!r}.")
    if not array.size:  # a size of 0 would pass for one that is unknown
        raise ShapeError(f"For {title}, {origin} has an empty array of shape {array.shape}.")
    try:
        parameter._merged_shape(array.shape, origin, title)
    except ShapeError as error:
        advice = "To resize a layer, load the model as it was saved, and then replace it."
        raise ShapeError(f"{error}\n{advice}") from None
    if cast_dtype or parameter.dtype is None:
        return
    wanted, saved = as_dtype(parameter.dtype), as_dtype(array.dtype)
    if wanted is not saved and (saved, wanted) != (BFLOAT16, FLOAT32):  # which only adds zeros
        raise ParameterMismatchError(
            f"{title} is {np.dtype(parameter.dtype)}, but {origin} has "
            f"{np.dtype(array.dtype)}. Pass cast_dtype=True to convert the saved values, and "
            "also dtype_source='saved' to convert the parameter instead."
        )


def _are_equal(first: NDArray, second: NDArray) -> bool:
    return np.array_equal(first.asnumpy(), second.asnumpy(), equal_nan=True)


def _title(key: str, paths: Sequence[str] | None) -> str:
    return f"`{paths[0]}` (`{key}` in files)" if paths and key not in paths else f"`{key}`"


def _naming_advice(parameters: Mapping[str, "Parameter"], saved: Mapping[str, NDArray]) -> str:
    """For a file that names its arrays the other way, where skipping would load nothing."""
    by_path = [any("." in name for name in names) for names in (parameters, saved)]
    if not by_path[1] and any(name != _without_role(name) for name in saved):
        return "It is from export, whose names fit only that graph: use SymbolBlock.imports."
    if by_path == [False, True]:
        return "It is from save_parameters: build that model, and call its load_parameters."
    return ""


def _some(titles: Sequence[str]) -> str:
    more = f" and {len(titles) - 4} more" if len(titles) > 4 else ""
    return ", ".join(titles[:4]) + more
