"""The processor: how wide its vectors are, and how many of its cores are ours."""

import re

from llvmlite import binding

from ...cores import thread_count


def _vector_unit() -> tuple[int, int]:
    """The float32 lanes of a vector register, and how many registers there are."""
    features = binding.get_host_cpu_features()
    if features.get("avx512f"):
        return 16, 32
    if features.get("avx"):
        return 8, 16
    return 4, 16 if IS_X86 else 32


IS_X86 = binding.get_process_triple().startswith("x86_64")
FEATURES = binding.get_host_cpu_features().flatten()
# From Zen 3 on, AMD's cores add and multiply vectors in separate units, both at once.
HAS_ADDERS = re.fullmatch(r"znver([3-9]|\d\d)", binding.get_host_cpu_name()) is not None
LANES, REGISTERS = _vector_unit()
THREADS = thread_count()
