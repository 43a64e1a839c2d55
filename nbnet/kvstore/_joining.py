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

from .._core.ir.errors import UnsupportedError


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
    return MPI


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
