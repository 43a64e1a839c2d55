"""CUDA's rules for devices, as of version 12: what opens a context, and what a fork may not do."""

import os
import threading

# Set PTX_RUNNER_GPUS to other compute capabilities, to test a machine that has those.
CAPABILITIES = [
    tuple(map(int, each.split(".")))
    for each in os.environ.get("PTX_RUNNER_GPUS", "9.0 9.0").split()
]

opened: set[int] = set()  # the devices that have a context, each of which costs memory
_process: list[int] = []  # the one that initialized CUDA


class _Bound(threading.local):
    device: int | None = None


bound = _Bound()


def initialize() -> None:
    if not _process:
        _process.append(os.getpid())
    if _process[0] != os.getpid():
        raise RuntimeError("cudaErrorInitializationError: initialization error")


def bind(device: int) -> None:
    initialize()
    if not 0 <= device < len(CAPABILITIES):
        raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
    bound.device = device
    opened.add(device)


def current() -> int:
    """The device of a call that needs a context. A thread that has none gets the first."""
    bind(bound.device or 0)
    return bound.device
