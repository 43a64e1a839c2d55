import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="package")
def needs_mpi():
    pytest.importorskip("mpi4py")
    pytest.importorskip("cloudpickle")


@pytest.fixture
def survivors(monkeypatch):
    """A function that lists the processes which this test has started, and that still run."""
    mark = f"{os.getpid()}-{os.urandom(4).hex()}"
    monkeypatch.setenv("NBNET_TEST_MARK", mark)

    def is_marked(path):
        try:
            return mark.encode() in path.read_bytes()
        except OSError:
            return False

    return lambda: [each.parent.name for each in Path("/proc").glob("*/environ") if is_marked(each)]
