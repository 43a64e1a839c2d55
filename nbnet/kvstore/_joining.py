"""Starting MPI, which waits for every rank, without waiting for ever."""

import contextlib
import faulthandler
import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._core import UnsupportedError

_JOB_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


def wait_for_every_rank_to_make_its_store(seconds: float) -> Any:
    """`mpi4py.MPI`. It holds the GIL while it starts, so no thread of Python can end the wait."""
    try:
        faulthandler.dump_traceback_later(seconds, exit=True, file=2)
        with _lookout():
            from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise UnsupportedError(
            f"Training across processes needs MPI: pip install 'nbnet[mpi]'. ({error})"
        ) from None
    finally:
        faulthandler.cancel_dump_traceback_later()
    _refuse_another_launcher(MPI)
    return MPI


def _refuse_another_launcher(mpi: Any) -> None:
    """An MPI that cannot talk to the launcher makes each process a job of its own."""
    told = {name: os.environ.get(name, "") for name in _JOB_SIZES}
    sizes = {name: int(text) for name, text in told.items() if text.isdecimal()}
    if not sizes and os.environ.get("PMIX_RANK", "0") != "0":
        sizes = {"PMIX_RANK": int(os.environ["PMIX_RANK"]) + 1}
    if mpi.COMM_WORLD.size == 1 and min(sizes.values(), default=1) > 1:
        raise UnsupportedError(
            f"{next(iter(sizes))} shows that several ranks were started, but this one would train "
            f"alone: the launcher belongs to another MPI than mpi4py's, {mpi.get_vendor()[0]}. "
            "Use that MPI's mpiexec, or install mpi4py for the launcher's MPI."
        )


@contextlib.contextmanager
def _lookout() -> Iterator[None]:
    """Inside, this process is killed if another of MPICH's ranks on this machine has exited."""
    has_neighbours = os.environ.get("MPI_LOCALNRANKS", "1") != "1" and "PMI_RANK" in os.environ
    if not has_neighbours or "mpi4py.MPI" in sys.modules or not importlib.util.find_spec("psutil"):
        yield
        return
    command = [sys.executable, "-P", str(Path(__file__).with_name("_lookout.py")), str(os.getpid())]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()
