"""Stores by name."""

from typing import Any

from .._core import ArgumentError, UnsupportedError
from ._local import KVStore
from .base import KVStoreBase

LOCAL_TYPES = ["local", "device", "nccl"]
LOCAL_TYPES += ["local_update_cpu", "local_allreduce_cpu", "local_allreduce_device"]
DISTRIBUTED_TYPES = ["dist", "dist_sync", "dist_device_sync", "dist_sync_device"]


def create(name: str = "local") -> Any:
    """A store by name.

    `'local'` and `'device'` are the same here: they join the contexts of this process.
    `'dist_sync'` also joins the ranks of an MPI job. Others may have been registered.
    """
    if not isinstance(name, str):
        raise ArgumentError(f"A store's name must be a string, not {type(name).__name__}.")
    if name.lower() in KVStoreBase.kv_registry:
        return KVStoreBase.kv_registry[name.lower()]()
    if name.lower() in LOCAL_TYPES:
        return KVStore(name.lower())
    if name.lower() in DISTRIBUTED_TYPES:
        from ._distributed import DistributedStore

        return DistributedStore(name.lower())
    if name.lower().startswith("dist_async"):
        raise UnsupportedError(
            f"`{name}` needs a parameter server, on which each worker updates the weights in its "
            "own time. nbnet has none: its ranks add up their gradients together. Use dist_sync."
        )
    if name.lower() in ("horovod", "byteps"):
        raise UnsupportedError(f"`{name}` plugs into MXNet's own library. Use dist_sync.")
    known = ", ".join(["local", "device", "dist_sync", *KVStoreBase.kv_registry])
    raise ArgumentError(f"There is no store `{name}`. There are: {known}.")
