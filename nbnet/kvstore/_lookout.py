"""A script that ends a rank which is waiting, as MPI starts, for another that has exited.

MPICH's launcher takes no notice of a process that exits before it has started MPI, and the ranks
that wait for it can run no Python. So each is watched over by a process of its own.
"""

import contextlib
import os
import socket
import sys
import time

import psutil

_LAUNCHER = "hydra_pmi_proxy"  # the parent of all the ranks on one machine
_POLL = 0.1  # seconds
_SETTLED = 10  # polls without a change, after which the launcher is not still starting ranks


def living_ranks(launcher: psutil.Process) -> list[str | None]:
    """The rank of each, or None where a process has written over its environment."""
    found = []
    for child in launcher.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if child.status() != psutil.STATUS_ZOMBIE:
                found.append(child.environ().get("PMI_RANK"))
    return found


def watch(waiting: psutil.Process, launcher: psutil.Process) -> None:
    here, size = int(os.environ["MPI_LOCALNRANKS"]), int(os.environ["PMI_SIZE"])
    living, unchanged = list[str | None](), 0
    while len(living) >= here or unchanged < _SETTLED:
        if os.getppid() != waiting.pid:
            return
        time.sleep(_POLL)
        before, living = living, living_ranks(launcher)
        unchanged = unchanged + 1 if living == before else 0
    who = f"A rank on {socket.gethostname()}"
    if here == size and None not in living:  # or a rank that is not here may be elsewhere
        who = next(f"Rank {rank}" for rank in range(size) if str(rank) not in living)
    message = f"{who} exited before it joined the job, so rank {os.environ['PMI_RANK']} ends it."
    print(message, file=sys.stderr, flush=True)
    time.sleep(0.2)  # for the launcher to pass that on
    waiting.kill()  # which the launcher does notice


def main() -> None:
    # If it may not look, or what it watches has gone, the rank is left to its timeout.
    with contextlib.suppress(psutil.Error, KeyboardInterrupt):
        waiting = psutil.Process(int(sys.argv[1]))
        if launcher := next((x for x in waiting.parents() if x.name() == _LAUNCHER), None):
            watch(waiting, launcher)


if __name__ == "__main__":
    main()
