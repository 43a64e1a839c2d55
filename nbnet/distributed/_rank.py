"""The script that mpiexec starts for each rank of `run`, with the job's folder as its argument.

It forks at once. The child is the rank. The parent is its keeper: it reports how the rank ended,
which mpiexec does not, and ends it and its own children when the launcher lets go of its lock.
"""

import contextlib
import fcntl
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

Report = Callable[[str, bytes], None]


def keep(child: int, folder: Path, report: Report) -> None:
    released = threading.Event()

    def end_rank() -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)

    def wait_for_launcher() -> None:
        with contextlib.suppress(OSError), (folder / "lock").open("rb") as lock:
            fcntl.lockf(lock, fcntl.LOCK_SH)
        released.set()
        end_rank()

    with contextlib.suppress(OSError):
        os.setpgid(child, child)  # as the child does, since either may come first
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):  # from mpiexec
        signal.signal(number, lambda *_: end_rank())
    report("pid", b"%d" % child)
    threading.Thread(target=wait_for_launcher, daemon=True).start()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    end_rank()  # for processes that it leaves behind
    report("status", b"%d" % code)
    if code != 0:
        released.wait()  # or mpiexec would kill the other ranks, and hide which was first


def work(number: int, folder: Path, report: Report) -> None:
    os.setpgid(0, 0)
    with (folder / f"{number}.log").open("ab") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    with (folder / "task").open("rb") as file:
        sys.path[:] = pickle.load(file)
        task = file.read()
    from nbnet import nd
    from nbnet.distributed._shipping import dumps
    from nbnet.kvstore._exchange import courier
    from nbnet.kvstore._world import RankError

    finished = threading.Event()

    def count_steps() -> None:
        while not finished.wait(0.1):
            report("steps", b"%d" % courier().job.steps)

    try:
        job = courier().job
        (counter := threading.Thread(target=count_steps, daemon=True)).start()
        fn, args = pickle.loads(task)
        value = fn(*args)
        courier().wait()
        nd.waitall()
        result = dumps(value)
    except BaseException as error:
        if isinstance(error, RankError):
            report("error", pickle.dumps((str(error), error.rank)))
        else:
            trace = error.__traceback__ and error.__traceback__.tb_next
            text = "".join(traceback.format_exception(type(error), error, trace)).rstrip()
            report("error", pickle.dumps((f"Rank {number} raised an error:\n{text}", number)))
        while True:  # until the launcher has read that, so that no other rank fails in turn
            time.sleep(1)
    finished.set()
    counter.join()
    report("steps", b"%d" % job.steps)
    report("result", result)
    job.leave()


def main() -> None:
    folder = Path(sys.argv[1])
    names = ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK")
    number = int(next(os.environ[name] for name in names if name in os.environ))

    def report(kind: str, content: bytes) -> None:
        path = folder / f"{number}.{kind}"
        partial = path.with_suffix(f".{kind}-partial")
        with contextlib.suppress(FileNotFoundError):  # the launcher has gone, with its folder
            partial.write_bytes(content)
            partial.replace(path)

    if child := os.fork():
        keep(child, folder, report)
    else:
        work(number, folder, report)


if __name__ == "__main__":
    main()
