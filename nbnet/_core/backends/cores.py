"""How many of the processor's cores are ours. Asking loads no compiler."""

import contextlib
import math
import os
from pathlib import Path, PurePosixPath

from ..ir.errors import ArgumentError


def _container_quota(
    root: Path = Path("/sys/fs/cgroup"), memberships: Path = Path("/proc/self/cgroup")
) -> float:
    """The cores that this process's Linux control groups, and all those around them, allow."""
    groups = [PurePosixPath()]
    with contextlib.suppress(OSError, ValueError):
        for line in memberships.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                groups += [own, *own.parents]
    version_1 = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    return min(
        _quota([root / mount / group / name for name in names])
        for mount, names in (("", ["cpu.max"]), ("cpu", version_1), ("cpu,cpuacct", version_1))
        for group in groups
    )


def _quota(files: list[Path]) -> float:
    try:
        quota, period = map(int, " ".join(each.read_text() for each in files).split())
    except (OSError, ValueError):  # no such group, or "max"
        return math.inf
    return math.ceil(quota / period) if quota > 0 else math.inf


def _ranks_here() -> int:
    """How many ranks of an MPI job share this machine, as MPICH or Open MPI tells."""
    text = os.environ.get("MPI_LOCALNRANKS") or os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE", "")
    return max(int(text), 1) if text.isdecimal() else 1


def thread_count() -> int:
    for variable in ("NBNET_NUM_THREADS", "OMP_NUM_THREADS"):
        if text := os.environ.get(variable, "").split(",")[0].strip():
            if (variable, text) == ("OMP_NUM_THREADS", "0"):  # which others take as not set
                break
            if not text.isdecimal() or int(text) < 1:
                raise ArgumentError(f"{variable} must be 1 or more, not {text!r}.")
            return int(text)
    affinity = getattr(os, "sched_getaffinity", None)
    cores = min(os.cpu_count() or 1, _container_quota())
    return int(min(len(affinity(0)) if affinity else cores, max(cores // _ranks_here(), 1)))
