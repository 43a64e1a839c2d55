"""Data iterators, which give a Module its batches."""

from ._arrays import NDArrayIter
from ._base import DataBatch, DataDesc, DataIter
from ._boxes import ImageDetRecordIter
from ._files import CSVIter, LibSVMIter, MNISTIter, MXDataIter
from ._images import ImageRecordInt8Iter, ImageRecordIter, ImageRecordUInt8Iter
from ._wrappers import PrefetchingIter, ResizeIter
