"""A stand-in for the calls of CuPy that `hardware.py` makes. They finish before returning."""

from tests.ptx_runner import contexts, memory

from . import cuda


class _Pool:
    def malloc(self, nbytes):
        return memory.Block(nbytes, contexts.current())

    def free_all_blocks(self):
        contexts.current()


get_default_memory_pool = _Pool
