"""Kernels for NVIDIA GPUs: written in Numba CUDA, with CuPy for memory, launches and cuBLAS."""

from ...ir.spec import Device
from ..interrupts import interrupts_held
from ..kernel import Kernel, Task

with interrupts_held():
    from .. import composed
    from . import (
        attention,
        boxes,
        calls,
        colours,
        convolution,
        ctc,
        detection,
        distributions,
        elementwise,
        fourier,
        gemm,
        histograms,
        indexing,
        layers,
        loops,
        ordering,
        pooling,
        products,
        random,
        reductions,
        regions,
        scans,
    )
    from .printing import can_print
    from .recipe import CudaKernel, Recipe, implements


class CudaRecipe(Recipe):
    map = loops.map_elements
    reduce = loops.reduce_elements
    copy = loops.copy
    multiply = gemm.multiply
    keep_seed = random.keep_seed
    drop = random.drop


def kernel_for(task: Task, device: Device) -> Kernel | None:
    """The kernel for `task`, if there is one. Nothing is compiled until it runs."""
    if (recipe := implements.recipe_for(task._replace(device=device), CudaRecipe)) is None:
        return None
    kernel = CudaKernel(recipe.launches, task.scalar_count, device)
    kernel.scratch = recipe.scratch_bytes
    return kernel
