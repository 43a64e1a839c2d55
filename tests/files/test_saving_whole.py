"""A save of one file or several is whole or not at all, whenever it fails or is killed."""

import itertools
import os
import signal
import subprocess
import sys
import threading

import pytest

from nbnet import nd
from nbnet._core.formats import drafts, files

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX limits")
STEPS = ("replace", "unlink", "link", "mkdir", "rmdir", "fsync")


@pytest.fixture(params=["unnamed drafts", "named drafts"], autouse=True)
def kind_of_draft(request, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.setattr(drafts, "_UNNAMED", 0)


def save(paths, content):
    with files.together():
        for path in paths:
            with files.replacing(path) as file:
                file.write(content)


def read(path):
    with files.reading(path) as file:
        return file.read()


def at_step(number, action, patch):
    """Do `action` before that call among those that change the disk."""
    calls = itertools.count()

    def watched(function):
        def call(*args, **kwargs):
            if next(calls) == number:
                action()
            return function(*args, **kwargs)

        return call

    for name in STEPS:
        patch(os, name, watched(getattr(os, name)))


def everything_in(folder):
    return sorted(path for path in folder.rglob("*") if path.name != "other")


def test_files_appear_only_when_the_block_ends(tmp_path):
    nd.save(tmp_path / "a", nd.zeros(1))
    with files.together():
        nd.save(tmp_path / "a", nd.ones(1))
        nd.save(tmp_path / "b", nd.ones(1))
        nd.save(tmp_path / "b", nd.ones(2))
        assert nd.load(tmp_path / "a")[0].asscalar() == 0
        assert not (tmp_path / "b").exists()
    assert nd.load(tmp_path / "a")[0].asscalar() == 1
    assert nd.load(tmp_path / "b")[0].shape == (2,)
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_an_error_drops_what_its_block_saved_and_no_more(tmp_path):
    with files.together():
        save([tmp_path / "kept"], b"new")
        with pytest.raises(FileNotFoundError, match="Cannot write .*missing"):
            save([tmp_path / "dropped", tmp_path / "missing" / "file"], b"new")
    assert os.listdir(tmp_path) == ["kept"]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_at_any_step_leaves_all_old_or_all_new(tmp_path, error):
    paths, outcomes = [tmp_path / name for name in "abc"], set()

    def fail():
        raise error

    for step in range(30):
        save(paths[:2], b"old")
        paths[2].unlink(missing_ok=True)
        with pytest.MonkeyPatch.context() as patch:
            at_step(step, fail, patch.setattr)
            try:
                save(paths, b"newer")
            except error:
                outcomes.add("failed")
        outcomes.add(tuple(path.read_bytes() for path in paths if path.exists()))
    assert outcomes == {"failed", (b"old", b"old"), (b"newer",) * 3}


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("names", [["a"], ["a", "b", "c"], ["a", "other/b"]], ids=str)
def test_a_kill_at_any_step_leaves_all_old_or_all_new_and_no_litter(tmp_path, names):
    (tmp_path / "other").mkdir()
    paths = [tmp_path / name for name in names]
    for step in itertools.count():
        save(paths, b"old")
        if not (child := os.fork()):
            try:
                at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL), setattr)
                save(paths, b"newer")
            finally:
                os._exit(0)
        status = os.waitpid(child, 0)[1]
        seen_by_other_programs = {path.read_bytes() for path in paths if path.exists()}
        assert len(seen_by_other_programs) <= 1
        assert len({read(path) for path in paths}) == 1
        assert everything_in(tmp_path) == paths
        if status == 0:
            break
    assert step > 3 and read(paths[0]) == b"newer"


@posix
def test_saves_that_are_killed_in_mid_write_leave_nothing(tmp_path):
    code = f"""if True:
        import resource, signal
        import nbnet as mx
        from nbnet._core.formats import drafts

        drafts._UNNAMED = {drafts._UNNAMED}
        values = mx.nd.array([[1.0] * 1000] * 100)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        mx.nd.save({str(tmp_path / "killed.params")!r}, values)
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGXFSZ
    nd.save(tmp_path / "net.params", nd.ones(3))
    assert os.listdir(tmp_path) == ["net.params"]


def test_threads_that_save_the_same_files_do_not_mix_them(tmp_path):
    paths, errors = [tmp_path / "a", tmp_path / "b"], []

    def work(content):
        try:
            for _ in range(15):
                save(paths, content)
        except OSError as error:
            errors.append(error)

    threads = [threading.Thread(target=work, args=(bytes([n]),)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not errors
    assert read(paths[0]) == read(paths[1])
    assert everything_in(tmp_path) == paths


def test_a_file_system_without_locks_or_links_takes_saves(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError("not supported")

    monkeypatch.setattr(drafts, "_lock", lambda file, wait: False)
    monkeypatch.setattr(os, "link", refuse)
    paths = [tmp_path / "a", tmp_path / "b"]
    for content in (b"old", b"newer"):
        save(paths, content)
    assert [read(path) for path in paths] == [b"newer", b"newer"]
    assert everything_in(tmp_path) == paths
