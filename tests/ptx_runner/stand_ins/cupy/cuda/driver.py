"""CUDA's driver."""

from tests.ptx_runner import contexts


def ctxGetCurrent():
    contexts.initialize()
    return 0 if contexts.bound.device is None else contexts.bound.device + 1
