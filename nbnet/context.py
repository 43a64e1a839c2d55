"""Contexts: which device an array lives on."""

import os
from typing import Any, ClassVar

from ._core import ArgumentError, Device, gpu_for, pool, survey, thread

__all__ = ["Context", "cpu", "cpu_pinned", "current_context", "gpu", "gpu_memory_info", "num_gpus"]


_GPU_AS_CPU = "NBNET_GPU_AS_CPU"
_kinds = {"gpu": "cpu"} if os.environ.get(_GPU_AS_CPU) == "1" else {}  # what stands in for what


def _gpu_means_cpu() -> bool:
    return "gpu" in _kinds


def _let_gpu_mean_cpu() -> None:
    os.environ[_GPU_AS_CPU] = "1"  # for worker processes
    _kinds["gpu"] = "cpu"


class _HasDefault(type):
    @property
    def default_ctx(cls) -> "Context":
        """The context of new arrays on this thread. It may be set."""
        return current_context()

    @default_ctx.setter
    def default_ctx(cls, ctx: "Context") -> None:
        scopes = thread.scopes
        scopes.devices = (*scopes.devices[:-1], Device(ctx.device_type, ctx.device_id))


class Context(metaclass=_HasDefault):
    """A device, such as `cpu(0)`. Inside `with ctx:` it is where new arrays go."""

    devtype2str: ClassVar = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
    devstr2type: ClassVar = {name: code for code, name in devtype2str.items()}

    def __init__(self, device_type: "str | Context", device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        if device_type not in self.devstr2type:
            known = ", ".join(self.devstr2type)
            raise ArgumentError(f"{device_type!r} is not a device type; use one of {known}.")
        self._kind: str = device_type
        self.device_id: int = int(device_id)

    @property
    def device_type(self) -> str:
        """`'cpu'`, `'gpu'`, `'cpu_pinned'` or `'cpu_shared'`."""
        # Looked up each time, so that a notebook's `ctx = gpu()` from before the switch works too.
        return _kinds.get(self._kind, self._kind)

    @property
    def device_typeid(self) -> int:
        """MXNet's number for `device_type`."""
        return self.devstr2type[self.device_type]

    def empty_cache(self) -> None:
        """Give the memory that is kept for reuse back to the system."""
        if self.device_type == "gpu":
            gpu_for(_device_of(self)).release_idle()
        else:
            pool.clear()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Context):
            return False
        return self.device_type == other.device_type and self.device_id == other.device_id

    def __hash__(self) -> int:
        return hash((self.device_type, self.device_id))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Not through the class, whose name under the `mxnet` alias another process may not know.
        return _unpickle, (self._kind, self.device_id)

    def __enter__(self) -> "Context":
        thread.scopes.devices += (Device(self.device_type, self.device_id),)
        return self

    def __exit__(self, *exception: Any) -> None:
        thread.scopes.devices = thread.scopes.devices[:-1]


def _unpickle(kind: str, device_id: int) -> Context:
    return Context(kind, device_id)


def cpu(device_id: int = 0) -> Context:
    """The CPU. Each number is a distinct context, but they all share the same cores."""
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """Host memory that is meant for copies to a GPU."""
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """A GPU. Naming one always works; making an array on it needs one to be usable."""
    return Context("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs nbnet can use."""
    return len(survey().ordinals)


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """The free and the total bytes of a GPU. Memory that is kept for reuse is not free."""
    return gpu_for(Device("gpu", device_id)).memory_info()


def current_context() -> Context:
    """The innermost `with ctx:` on this thread, or `cpu(0)`."""
    return Context(*thread.scopes.devices[-1])


def _device_of(ctx: Context | None) -> Device:
    """The device on which to make an array for `ctx`."""
    if ctx is not None and not isinstance(ctx, Context):
        raise ArgumentError(f"ctx must be a Context such as cpu(), not {ctx!r}.")
    device = thread.scopes.devices[-1] if ctx is None else Device(ctx.device_type, ctx.device_id)
    if device.kind == "gpu":
        gpu_for(device)  # which says why, if it cannot be used
    return device
