"""What the GPU tests share."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from nbnet._core.ir.spec import Device, Spec
from nbnet._core.runtime.array import Array
from tests.cuda.cases import values

GPU, SEED = Device("gpu", 0), 12345

_cupy = importlib.util.find_spec("cupy")
ON_RUNNER = _cupy is not None and "ptx_runner" in _cupy.origin
needs_the_runner = pytest.mark.skipif(not ON_RUNNER, reason="looks inside the PTX runner")
needs_hardware = pytest.mark.skipif(ON_RUNNER, reason="needs a real GPU")


def run(kernel, task, inputs, seed=SEED):
    """The inputs and outputs after `kernel` has run. The outputs do not start as zeros."""
    outputs = [values(*spec.shape, dtype=spec.dtype, seed=9) for spec in task.outputs]
    arrays = [Array.copy_of(each, each.dtype, kernel.device) for each in (*inputs, *outputs)]
    scratch = [Array.empty(Spec.of_bytes(kernel.scratch), kernel.device)] * bool(kernel.scratch)
    kernel.run(arrays + scratch, [*task.op.scalars, seed][: task.scalar_count])
    return [np.array(array.view()) for array in arrays]


def kernel_for(task):
    from nbnet._core.backends import cuda

    return cuda.kernel_for(task, GPU)


def printed_by(program, without=(), **environment):
    """In a process that has not used CUDA yet, and cannot import the packages `without`."""
    start = f"import sys; sys.modules.update(dict.fromkeys({without})); import nbnet as mx\n"
    command = [sys.executable, "-c", start + textwrap.dedent(program)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()
