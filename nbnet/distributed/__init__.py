"""Training on several processes, called ranks, each with a share of every batch.

Start them with `run`, or with `mpiexec`. In each, give the Trainer `kvstore="dist_sync"`.
"""

from ..kvstore._distributed import DistributedStore as _Store
from ..kvstore._world import RankError
from ._launch import run

__all__ = ["RankError", "barrier", "rank", "run", "size"]


def rank() -> int:
    """The number of this process in its job, from 0."""
    return _Store().rank


def size() -> int:
    """How many ranks the job has. A process that was started by itself is a job of one."""
    return _Store().num_workers


def barrier() -> None:
    """Wait until every rank has called this."""
    _Store()._barrier()
