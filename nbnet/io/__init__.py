"""Data iterators, which give a Module its batches."""

from ._arrays import NDArrayIter
from ._base import DataBatch, DataDesc, DataIter
from ._wrappers import PrefetchingIter, ResizeIter
