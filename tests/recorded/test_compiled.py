"""The recorded cases and the gradient sweep again, with compiled kernels at every size."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "tests",
    ["recorded/test_operators.py", "recorded/test_files.py", "operators/test_every_gradient.py"],
)
def test_with_compiled_kernels_at_every_size(tests):
    # The policy is read at import, so it takes a process of its own.
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"tests/{tests}"],
        cwd=ROOT,
        env=os.environ | {"NBNET_KERNELS": "always"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]
