"""The workloads on a GPU, beside eager PyTorch: `python benchmarks/gpu.py [WORKLOAD ...]`."""

import statistics
import sys
import time

import torch
import workloads_gluon
import workloads_torch
from compare import WORKLOADS

import nbnet as mx


def milliseconds(step):
    """Each step ends by reading a number back, so the device has finished."""
    for _ in range(3):
        step()
    times, end = [], time.perf_counter() + 1
    while len(times) < 5 or time.perf_counter() < end:
        started = time.perf_counter()
        step()
        times.append(time.perf_counter() - started)
    return 1e3 * statistics.median(times)


def main(names):
    torch.set_default_device("cuda")
    torch.backends.cudnn.allow_tf32 = False  # nbnet multiplies in float32
    print(torch.cuda.get_device_name())
    print(f"{'ms per step':16}{'imperative':>12}{'hybridized':>12}{'PyTorch':>12}")
    for name in names:
        with mx.gpu():
            ours = [milliseconds(getattr(workloads_gluon, name)(mx, mode)) for mode in (0, 1)]
        theirs = milliseconds(getattr(workloads_torch, name)(torch, 0))
        row = "".join(f"{each:12.2f}" for each in (*ours, theirs))
        print(f"{name:16}{row}  {theirs / ours[1]:.2f}x", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or WORKLOADS)
