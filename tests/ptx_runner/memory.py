"""The GPUs' memory. Its addresses are no host's, and a block that was freed stays illegal."""

import itertools

import numpy as np

CAPACITY = 1 << 31  # of each GPU
_FIRST = 4  # the regions before it are those of `machine.h`

regions = np.zeros((1 << 22, 3), np.uint64)  # as `Region` in machine.c
_numbers = itertools.count(_FIRST)
_blocks: dict[int, tuple[np.ndarray, int]] = {}  # each one's bytes and device


def used(device: int) -> int:
    return sum(block.size for block, own in list(_blocks.values()) if own == device)


class Block:
    """As CuPy's MemoryPointer. It starts as NaN, so that reading it too soon shows."""

    def __init__(self, nbytes: int, device: int) -> None:
        if nbytes > 1 << 20 and nbytes + used(device) > CAPACITY:
            raise MemoryError
        number, block = next(_numbers), np.full(nbytes, 0xFF, np.uint8)
        _blocks[number], regions[number] = (block, device), (block.ctypes.data, nbytes, device)
        self.ptr = number << 32

    def __del__(self, regions=regions, blocks=_blocks) -> None:  # globals may be gone at exit
        if number := getattr(self, "ptr", 0) >> 32:
            regions[number] = 0
            del blocks[number]


def bytes_at(address: int, nbytes: int, device: int) -> np.ndarray:
    number, offset = divmod(address, 1 << 32)
    block, own = _blocks.get(number, (None, None))
    if own != device or offset + nbytes > block.size:
        raise RuntimeError(f"GPU {device} has no {nbytes} bytes at {address:#x}.")
    return block[offset : offset + nbytes]
