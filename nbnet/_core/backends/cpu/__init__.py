"""Compiled kernels for the CPU."""

from ...ir.op import Op
from ..kernel import Kernel, Task


def kernel_for(task: Task) -> Kernel | None:
    return None


def has_kernel(op: Op) -> bool:
    return False
