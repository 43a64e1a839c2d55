import pytest


@pytest.fixture(autouse=True)
def cpu_results_come_from_numpy(monkeypatch):
    """Compiling the CPU's kernels too would only take time."""
    monkeypatch.setattr("nbnet._core.backends.lower._policy", "never")
