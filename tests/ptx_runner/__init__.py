"""Two make-believe GPUs that run the real PTX of nbnet's kernels, translated to C.

    python -m tests.ptx_runner [--backwards] -m pytest -m gpu

PTX goes through `parsing`, `translation` and `instructions` to C, which `machine` builds and runs.
`stand_ins` has the calls of CuPy and cuBLAS that `hardware.py` makes. It needs numba-cuda, ptxas
and GCC 12 or later.
"""
