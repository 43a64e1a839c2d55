"""CUDA's runtime."""

import ctypes

from tests.ptx_runner import contexts, memory

memcpyHostToDevice, memcpyDeviceToHost = 1, 2
CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF = 0, 1, 2, 14

setDevice = contexts.bind


def getDeviceCount():
    contexts.initialize()
    return len(contexts.CAPABILITIES)


def getDeviceProperties(device):
    contexts.initialize()
    major, minor = contexts.CAPABILITIES[device]
    return {"name": b"PTX runner", "major": major, "minor": minor}


def getDevice():
    contexts.initialize()
    return contexts.bound.device or 0


def memcpy(target, source, nbytes, kind):
    if kind == memcpyHostToDevice:
        target = memory.bytes_at(target, nbytes, contexts.current()).ctypes.data
    else:
        source = memory.bytes_at(source, nbytes, contexts.current()).ctypes.data
    ctypes.memmove(target, source, nbytes)


def memcpyAsync(target, source, nbytes, kind, stream):
    memcpy(target, source, nbytes, kind)


def memcpyPeerAsync(target, target_device, source, source_device, nbytes, stream):
    contexts.current()
    values = memory.bytes_at(source, nbytes, source_device)
    memory.bytes_at(target, nbytes, target_device)[:] = values


def memGetInfo():
    return memory.CAPACITY - memory.used(contexts.current()), memory.CAPACITY
