"""Which of the features that MXNet can be built with are present in nbnet."""

from typing import ClassVar, NamedTuple

from ._core import MXNetError, suggestion
from .context import num_gpus

__all__ = ["Feature", "Features", "feature_list"]

# Kernels are compiled for the machine that they run on, so no instruction set is built in.
_NAMES = """
    CUDA CUDNN NCCL CUDA_RTC TENSORRT CPU_SSE CPU_SSE2 CPU_SSE3 CPU_SSE4_1 CPU_SSE4_2 CPU_SSE4A
    CPU_AVX CPU_AVX2 OPENMP SSE F16C JEMALLOC BLAS_OPEN BLAS_ATLAS BLAS_MKL BLAS_APPLE LAPACK MKLDNN
    OPENCV CAFFE PROFILER DIST_KVSTORE CXX14 INT64_TENSOR_SIZE SIGNAL_HANDLER DEBUG TVM_OP
"""


class Feature(NamedTuple):
    """One feature, and whether it is present."""

    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """Every feature. `LAPACK` stands for `linalg`, and `OPENCV` for reading images."""
    present = {"LAPACK", "OPENCV", "INT64_TENSOR_SIZE", *["CUDA"] * bool(num_gpus())}
    return [Feature(name, name in present) for name in _NAMES.split()]


class Features(dict[str, Feature]):
    """The features by name. There is one such object."""

    instance: ClassVar["Features | None"] = None

    def __new__(cls) -> "Features":
        if Features.instance is None:
            Features.instance = super().__new__(cls)
        return Features.instance

    def __init__(self) -> None:
        super().__init__((each.name, each) for each in feature_list())

    def __repr__(self) -> str:
        return repr(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        """Whether the feature of this name, in any case, is present."""
        if (name := feature_name.upper()) not in self:
            raise MXNetError(f"There is no feature `{feature_name}`.{suggestion(name, self)}")
        return self[name].enabled
