"""The disk cache of compiled kernels saves work, and can do no harm."""

import concurrent.futures

import pytest

from tests.support import run_script

SCRIPT = """
    from nbnet._core.backends.cpu.native.compile import compiler
    x = mx.nd.ones((300, 300))
    print((x * 3).asnumpy().sum(), compiler.seconds > 0)
"""
COMPILED, CACHED = "270000.0 True\n", "270000.0 False\n"

pytestmark = pytest.mark.slow


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NBNET_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("suffix", [".py", ".nbi", ".nbc"])
def test_damaged_files_are_replaced(suffix, cache, tmp_path):
    assert run_script(SCRIPT, tmp_path)[0] == COMPILED
    assert run_script(SCRIPT, tmp_path)[0] == CACHED
    sources = {file: file.read_bytes() for file in cache.rglob("*.py")}
    for file in cache.rglob(f"*{suffix}"):
        file.write_bytes(file.read_bytes()[:-40])
    # Once a source is restored, some versions of Numba accept its old entry.
    assert run_script(SCRIPT, tmp_path)[0] in (COMPILED, *[CACHED] * (suffix == ".py"))
    assert all(file.read_bytes() == source for file, source in sources.items())
    run_script(SCRIPT, tmp_path)
    assert run_script(SCRIPT, tmp_path)[0] == CACHED


def test_a_folder_that_cannot_be_made(cache, tmp_path):
    cache.write_text("a file is in the way")
    assert run_script(SCRIPT, tmp_path)[0] == COMPILED


def test_processes_share_an_empty_cache(cache, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("run") for _ in range(3)]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        outputs = {out for out, _ in pool.map(lambda each: run_script(SCRIPT, each), folders)}
    assert outputs <= {COMPILED, CACHED}
    assert run_script(SCRIPT, folders[0])[0] == CACHED
