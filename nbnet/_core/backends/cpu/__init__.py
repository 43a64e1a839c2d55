"""Compiled kernels for the CPU: serial Numba tasks, launched on one pool of threads."""

from ...ir.dtype import BFLOAT16, FLOAT16
from ..interrupts import interrupts_held
from ..kernel import Kernel, Part, Place, Task
from ..link import link

with interrupts_held():
    from .. import composed
    from . import (
        attention,
        convolution,
        decoding,
        depthwise,
        dropout,
        epilogue,
        gemm,
        lookup,
        loops,
        narrow,
        panels,
        pooling,
        rearrange,
        row_norms,
        softmax,
    )
    from .native.formulas import can_print
    from .recipe import NativeKernel, Recipe, implements


class _CpuRecipe(Recipe):
    half_types = (FLOAT16, BFLOAT16)
    map = loops.map_elements
    reduce = loops.reduce_elements
    copy = rearrange.copy
    multiply = gemm.multiply
    packed = panels.packed_once
    keep_seed = dropout.keep_seed
    drop = dropout.drop


def kernel_for(task: Task) -> Kernel | None:
    """The compiled kernel for `task`, if there is one."""
    if (recipe := implements.recipe_for(task, _CpuRecipe)) is None:
        return None
    kernel = NativeKernel.of(recipe)
    if not recipe.checks:
        return kernel
    operands = tuple(map(Place, range(len(task.inputs) + len(task.outputs))))
    return link([*recipe.checks, Part(kernel, operands)], len(operands))
