"""docs/operators.md and the type stubs are what the definitions say."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

PROGRAM = """\
from nbnet import nd, np, npx, sym
x = nd.ones((2, 3))
reveal_type(nd.Convolution)
reveal_type(nd.linalg.gemm2(x, x, transpose_b=True).sum(axis=0))
reveal_type(sym.FullyConnected(num_hidden=3, name="first").relu())
nd.Convolutoin
nd.relu(x, axis=1)
x.sofmax()
np.cumprd(np.exp(x))
npx.softmax(x, axis="last")
"""


def run(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_reference_and_the_stubs_are_current():
    done = run("tools.write_interface", "--check")  # in a process that has no operators of tests
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_an_editor_sees_the_interface(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(PROGRAM)
    said = run("mypy", "--follow-imports=silent", tmp_path / "user.py").stdout.splitlines()

    def about(line):
        return " ".join(each for each in said if f"user.py:{line}:" in each)

    assert "num_filter: int" in about(3)
    assert about(4).endswith('NDArray"') and about(5).endswith('Symbol"')
    for line, fault in enumerate(["Convolutoin", "axis", "sofmax", "cumprd", "axis"], 6):
        assert "error" in about(line) and f'"{fault}"' in about(line)
    assert not about(1) and not about(2)
