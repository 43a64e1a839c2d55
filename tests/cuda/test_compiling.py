"""Every GPU kernel compiles to PTX and to a cubin, and those for float32 stay in float32."""

import functools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nbnet._core.ir.spec import Device
from tests.cuda.cases import RANDOM, all_cases, task_of, values, with_gradients

pytestmark = pytest.mark.ptx

# These reduce a large argument in float64.
TRIGONOMETRIC = re.compile(r"\b(sin_|cos_|tan_|digamma|trigamma)\(")
CASES = [*all_cases(), *((op, []) for op in RANDOM)]
compiled = set()


@functools.cache
def ptxas():
    in_wheels = [found for root in sys.path for found in Path(root).glob("nvidia/*/bin/ptxas")]
    return in_wheels[0] if in_wheels else shutil.which("ptxas")


def compile_kernels(op, inputs, folder):
    from nbnet._core.backends import cuda
    from nbnet._core.backends.cuda.ptx import cached_ptx

    task = task_of(op, inputs)
    for function, _, parameters, _ in cuda.kernel_for(task, Device("gpu", 0)).launches:
        if function is not None and (function, parameters) not in compiled:
            ptx = cached_ptx(function, parameters, (9, 0))
            assert len(re.findall(r"\.entry (\S+?)\(", ptx)) == 1 and ".extern .func" not in ptx
            (folder / "kernel.ptx").write_text(ptx)
            subprocess.run([ptxas(), "-arch=sm_90", "kernel.ptx"], cwd=folder, check=True)
            source = getattr(function, "source", "cos_(" * (function.__name__ == "_draw"))
            if not (TRIGONOMETRIC.search(source) or any(p.dtype == "f8" for p in parameters)):
                assert ".f64" not in ptx, f"{op}: {source or function}"
            compiled.add((function, parameters))
    return [values(*spec.shape, dtype=spec.dtype) for spec in task.outputs]


@pytest.mark.parametrize("op, inputs", CASES, ids=[op.name for op, _ in CASES])
def test_it_compiles(op, inputs, tmp_path):
    with_gradients(op, inputs, functools.partial(compile_kernels, folder=tmp_path))
