"""The disk cache of compiled kernels saves work, and can do no harm."""

import concurrent.futures
import os
import shutil

import pytest

from tests.support import run_script

SCRIPT = """
    from nbnet._core.backends.cpu.native.jit import compiler
    x = mx.nd.ones((300, 300))
    print((x * 3).asnumpy().sum(), compiler.seconds > 0)
"""
COMPILED, CACHED = "270000.0 True\n", "270000.0 False\n"

pytestmark = pytest.mark.slow


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NBNET_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(cache):
    found = sorted(path for path in cache.rglob("*") if path.is_file())
    assert found
    return found


def test_damaged_entries_are_replaced(cache, tmp_path):
    assert run_script(SCRIPT, tmp_path)[0] == COMPILED
    first, *others = entries(cache)
    for number, file in enumerate(others):
        content = file.read_bytes()
        zeroed = content[:2048] + bytes(2048) + content[4096:]  # as a power cut leaves it
        file.write_bytes([zeroed, first.read_bytes(), content[:-40]][number % 3])
    first.write_bytes(b"")
    assert run_script(SCRIPT, tmp_path)[0] == COMPILED
    assert run_script(SCRIPT, tmp_path)[0] == CACHED


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_copy_that_cannot_be_written_is_used(cache, tmp_path, monkeypatch):
    umask = os.umask(0o022)
    try:
        assert run_script(SCRIPT, tmp_path)[0] == COMPILED
    finally:
        os.umask(umask)
    assert all(file.stat().st_mode & 0o004 for file in entries(cache))  # others may read
    copy = shutil.copytree(cache, tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.setenv("NBNET_CACHE_DIR", str(copy))
    paths = [copy, *copy.rglob("*")]
    before = [path.stat().st_mtime_ns for path in paths]
    for path in paths:
        path.chmod(0o555)
    assert run_script(SCRIPT, tmp_path)[0] == CACHED
    assert [path.stat().st_mtime_ns for path in paths] == before


@pytest.mark.parametrize("module", ["numba.core.errors", "numba.core.typing", "numba.np.linalg"])
def test_ctrl_c_while_numba_is_imported(module, cache, tmp_path):
    """The last of these is imported only when the first kernel is compiled."""
    script = f"""
        import signal, sys

        class PressOnce:
            awaited = {module!r}

            def find_spec(self, name, path=None, target=None):
                if name == self.awaited:
                    self.awaited = None
                    signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.meta_path.insert(0, PressOnce())
        for _ in range(2):
            try:
                print((mx.nd.ones((300, 300)) * 3).asnumpy().sum())
            except KeyboardInterrupt:
                print("stopped")
    """
    assert run_script(script, tmp_path)[0] == "stopped\n270000.0\n"


def test_a_folder_that_cannot_be_made(cache, tmp_path):
    cache.write_text("a file is in the way")
    assert run_script(SCRIPT, tmp_path)[0] == COMPILED


def test_processes_share_an_empty_cache(cache, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("run") for _ in range(3)]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        outputs = {out for out, _ in pool.map(lambda each: run_script(SCRIPT, each), folders)}
    assert outputs <= {COMPILED, CACHED}
    assert run_script(SCRIPT, folders[0])[0] == CACHED
