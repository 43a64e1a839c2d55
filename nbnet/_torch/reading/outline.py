"""A module's weights, a copy of it without them, and tensors as NumPy arrays and back."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch

from ... import numpy as mxnp
from ..._core import BFLOAT16, ArgumentError, DType, UnsupportedError, as_dtype
from ...ndarray import NDArray
from .._forms import flatten


class Member(NamedTuple):
    """A parameter or a buffer."""

    paths: list[str]  # several, if it is tied
    values: np.ndarray
    is_buffer: bool
    is_trained: bool
    is_saved: bool


def numpy_type(dtype: torch.dtype) -> DType:
    name = str(dtype).removeprefix("torch.")
    try:
        return as_dtype(name)
    except (TypeError, ValueError):
        raise UnsupportedError(f"from_torch cannot take tensors of {name}.") from None


def as_numpy(tensor: torch.Tensor) -> np.ndarray:
    if numpy_type(tensor.dtype) == BFLOAT16.dtype:
        return tensor.detach().view(torch.int16).numpy(force=True).view(BFLOAT16.dtype)
    return tensor.numpy(force=True)


def as_tensor(values: np.ndarray) -> torch.Tensor:
    if values.dtype == BFLOAT16.dtype:
        return torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(values)


def zeros(shape: Any, dtype: Any) -> torch.Tensor:
    """NumPy's take no memory until they are used."""
    return as_tensor(np.zeros(shape, dtype))


def as_arrays(nested: Any) -> Any:
    """With an `np` array of the same shape and type for each array of any library."""

    def stand_in(x: Any) -> Any:
        dtype = numpy_type(x.dtype) if isinstance(x, torch.Tensor) else x.dtype
        return mxnp.zeros(tuple(x.shape), dtype)

    kinds = torch.Tensor | np.ndarray | NDArray
    form, arrays = flatten(nested, lambda x: isinstance(x, kinds), lambda x: x)
    return form.filled(map(stand_in, arrays))


def members(module: torch.nn.Module) -> list[Member]:
    found: dict[int, Member] = {}
    saved = module.state_dict(keep_vars=True).keys()
    parameters = dict(module.named_parameters(remove_duplicate=False))
    for path, tensor in (parameters | dict(module.named_buffers(remove_duplicate=False))).items():
        if id(tensor) not in found:
            is_buffer = path not in parameters
            is_saved = path in saved or not is_buffer
            found[id(tensor)] = Member(
                [], as_numpy(tensor), is_buffer, tensor.requires_grad, is_saved
            )
        found[id(tensor)].paths.append(path)
    return list(found.values())


def copy_without_weights(module: torch.nn.Module, floats: DType | None = None) -> Any:
    """It is what gets traced, so that neither tracing nor a change of mode touches `module`."""
    if isinstance(module, torch.jit.ScriptModule):
        raise UnsupportedError("from_torch needs the Python module, not its TorchScript.")
    replaced: dict[int, Any] = {}
    for path, tensor in (*module.named_parameters(), *module.named_buffers()):
        if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
            raise ArgumentError(f"`{path}` has no values yet. Load them, or call the module once.")
        is_cast = floats is not None and tensor.is_floating_point()
        blank = zeros(tuple(tensor.shape), floats if is_cast else numpy_type(tensor.dtype))
        if isinstance(tensor, torch.nn.Parameter):
            blank = torch.nn.Parameter(blank, blank.is_floating_point())
        replaced[id(tensor)] = blank
    for part in module.modules():
        for value in vars(part).values():
            if isinstance(value, torch.Tensor):  # deepcopy refuses one that was computed
                replaced.setdefault(id(value), value.detach().to("cpu", copy=True))
    return copy.deepcopy(module, replaced)
