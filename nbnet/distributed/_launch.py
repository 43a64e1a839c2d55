"""`run`: starting ranks on this machine, watching them, and seeing that none is left over.

The launcher and the ranks share a private folder. In it, each rank has files named by its number:
`pid`, `log` (what it prints), `steps`, and in the end `result`, `error` or `status`.
"""

import codecs
import contextlib
import importlib.util
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .._core import ArgumentError, MXNetError, UnsupportedError, thread_count
from ..kvstore._exchange import SUPERVISED
from ..kvstore._world import RankError, patience

_POLL = 0.02  # seconds
_TIME_TO_EXIT = 5


def run(
    fn: Callable[..., Any],
    *args: Any,
    workers: int = 2,
    threads: int | None = None,
    progress: bool = True,
) -> list[Any]:
    """Call `fn(*args)` in each of `workers` new processes, and return the results by rank.

    `fn` may be defined in a notebook. It is copied to the ranks with whatever it refers to, so what
    they change stays with them. If one fails, all are ended and a RankError says why.

    Args:
        threads: how many each rank computes with. By default the cores are shared out equally.
        progress: show a count of the steps taken. What the ranks print is shown in any case.
    """
    if not callable(fn):
        raise ArgumentError(f"run needs a function to call, not {type(fn).__name__}.")
    for name, count in (("workers", workers), ("threads", 1 if threads is None else threads)):
        if not hasattr(count, "__index__") or count < 1:
            raise ArgumentError(f"{name} must be a positive integer, not {count!r}.")
    if "PMI_RANK" in os.environ or "OMPI_COMM_WORLD_RANK" in os.environ:
        raise MXNetError("This process is a rank of a job already, so it cannot start another.")
    patience()
    command, task = _command(workers), _pickled(fn, args)
    with tempfile.TemporaryDirectory(prefix="nbnet-ranks-") as name:
        folder = Path(name)
        (folder / "task").write_bytes(pickle.dumps(sys.path) + task)
        ranks = [_Rank(folder, number) for number in range(workers)]
        with _started(command, folder, ranks, _environment(workers, threads)) as job:
            _watch(job, ranks, folder, progress)
        return [pickle.loads(each.read("result")) for each in ranks]


def _command(workers: int) -> list[str]:
    # MPICH's gforker talks to its ranks through pipes, where other launchers open a port.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    launcher = shutil.which("mpiexec.gforker", path=path) or shutil.which("mpiexec", path=path)
    if not hasattr(os, "fork"):
        raise UnsupportedError("run needs Linux or macOS. Start the ranks with mpiexec instead.")
    if launcher is None or not all(map(importlib.util.find_spec, ("mpi4py", "cloudpickle"))):
        raise UnsupportedError("Training across processes needs MPI: pip install 'nbnet[mpi]'.")
    script = Path(__file__).with_name("_rank.py")
    return [launcher, "-n", str(workers), sys.executable, "-P", "-u", str(script)]


def _pickled(fn: Callable[..., Any], args: tuple[Any, ...]) -> bytes:
    from ._shipping import dumps

    try:
        return dumps((fn, args))
    except Exception as error:
        raise ArgumentError(
            f"The function, or something that it uses, cannot be copied to the ranks: {error}. "
            "Make that inside the function."
        ) from error


def _environment(workers: int, threads: int | None) -> dict[str, str]:
    counts = ("NBNET_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    settings = dict.fromkeys(counts, str(threads or max(thread_count() // workers, 1)))
    # Shared memory only, since every rank is on this machine.
    return {"UCX_TLS": "self,sm", **os.environ, **settings, SUPERVISED: "1"}


class _Rank:
    """One rank, as its files show it."""

    def __init__(self, folder: Path, number: int) -> None:
        self.number, self._stem = number, folder / str(number)
        self._shown, self._partial = 0, ""
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def has(self, kind: str) -> bool:
        return self._stem.with_suffix(f".{kind}").exists()

    def read(self, kind: str, start: int = 0) -> bytes:
        if not self.has(kind):
            return b""
        with self._stem.with_suffix(f".{kind}").open("rb") as file:
            file.seek(start)
            return file.read()

    def new_lines(self, is_over: bool) -> list[str]:
        new = self.read("log", self._shown)
        self._shown += len(new)
        text = self._partial + self._decode(new)
        *lines, self._partial = text.split("\n")
        lines += [self._partial] * (is_over and self._partial != "")
        # Of a line that was drawn over, as a progress bar is, the last state is shown.
        return [f"[{self.number}] " + line.rstrip("\r").rpartition("\r")[2] for line in lines]

    def failure(self) -> RankError | None:
        status = self.read("status")  # first, since it is the last to be written
        if self.has("error"):
            return RankError(*pickle.loads(self.read("error")))
        if not status or self.has("result"):
            return None
        if (code := int(status)) >= 0:
            return RankError(f"Rank {self.number} exited with status {code}.", self.number)
        memory = ", which often means that memory ran out" * (-code == signal.SIGKILL)
        cause = f"signal {-code} ({signal.strsignal(-code)}){memory}"
        return RankError(f"Rank {self.number} was killed by {cause}.", self.number)


@contextlib.contextmanager
def _started(
    command: list[str], folder: Path, ranks: list[_Rank], environment: dict[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """The ranks live only while this process holds a lock, so they end even if it is killed."""
    import fcntl

    with (folder / "lock").open("wb") as lock, (folder / "log").open("wb") as log:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        streams: Any = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        job = subprocess.Popen(
            [*command, folder], env=environment, start_new_session=True, **streams
        )
        try:
            yield job
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(_TIME_TO_EXIT)
        finally:
            lock.close()
            try:
                job.wait(_TIME_TO_EXIT)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                job.wait()
            for rank in ranks:
                if rank.has("pid") and not rank.has("status"):  # its keeper has been killed
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(int(rank.read("pid")), signal.SIGKILL)


def _watch(job: subprocess.Popen[bytes], ranks: list[_Rank], folder: Path, progress: bool) -> None:
    """Return once every rank has a result."""
    from tqdm.auto import tqdm

    title = f"{len(ranks)} rank{'s' * (len(ranks) > 1)}"
    layout = "{desc}: {n} steps [{elapsed}, {rate_fmt}]"
    with tqdm(desc=title, unit="step", bar_format=layout, disable=not progress) as bar:
        while True:
            has_ended = job.poll() is not None
            failure = next(filter(None, (each.failure() for each in ranks)), None)
            is_done = all(each.has("result") for each in ranks)
            if lines := [x for each in ranks for x in each.new_lines(is_done or bool(failure))]:
                bar.write("\n".join(lines))
            if (steps := min(int(each.read("steps") or 0) for each in ranks)) > bar.n:
                bar.update(steps - bar.n)
            bar.leave = is_done
            if failure is not None:
                raise failure
            if is_done:
                return
            if has_ended:
                lost = next(each.number for each in ranks if not each.has("result"))
                said = (folder / "log").read_text(errors="replace")
                raise RankError(f"mpiexec ended before rank {lost} had a result.\n{said}", lost)
            time.sleep(_POLL)
