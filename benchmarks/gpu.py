"""The workloads on a GPU, beside eager PyTorch.

It needs only NumPy, numba-cuda, CuPy and PyTorch, and runs from a checkout that is not installed.
A ratio is PyTorch's time over that of hybridized nbnet.
"""

import argparse
import importlib
import statistics
import sys
import time
from pathlib import Path

import compare
import gpt2
import numpy as np
import workloads_gluon

WORKLOADS = [*compare.WORKLOADS, *gpt2.WORKLOADS]


def milliseconds(step, seconds):
    """Each step ends by reading a number back, so the device has finished."""
    warm_up, least = (3, 5) if seconds else (0, 1)
    for _ in range(warm_up):
        step()
    times, end = [], time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        started = time.perf_counter()
        result = step()
        times.append(time.perf_counter() - started)
        assert np.isfinite(result).all(), "the result is not finite"
    return 1e3 * statistics.median(times)


def on_nbnet(mx, name, hybrid, args):
    with mx.gpu() as gpu:
        if name in gpt2.WORKLOADS:
            found = milliseconds(gpt2.WORKLOADS[name][0](mx, hybrid, args.sizes), args.seconds)
        else:
            found = milliseconds(getattr(workloads_gluon, name)(mx, hybrid), args.seconds)
    gpu.empty_cache()
    return found


def on_torch(torch, name, args):
    if name in gpt2.WORKLOADS:
        step = gpt2.WORKLOADS[name][1](torch, args.sizes)
    else:
        step = getattr(importlib.import_module("workloads_torch"), name)(torch, 0)
    in_precision = torch.autocast(args.peer, torch.bfloat16, enabled=args.amp)
    found = milliseconds(in_precision(step), args.seconds)
    torch.cuda.empty_cache()
    return found


def parsed(arguments):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument("--amp", action="store_true", help="multiply in bfloat16")
    parser.add_argument(
        "--peer", choices=("cuda", "cpu", "none"), default="cuda", help="where PyTorch runs"
    )
    parser.add_argument(
        "--seconds", type=float, default=1, help="of each timing; 0 for one cold step"
    )
    small = {"action": "store_const", "const": gpt2.SMALL, "default": gpt2.Sizes()}
    parser.add_argument("--small", dest="sizes", help="a tiny GPT-2, to try this script", **small)
    args = parser.parse_args(arguments)
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {min(unknown)}")
    return args


def main(arguments):
    args, mx = parsed(arguments), importlib.import_module("nbnet")
    if args.amp:
        mx.contrib.amp.init("bfloat16")
    if torch := args.peer != "none" and importlib.import_module("torch"):
        torch.set_default_device(args.peer)
        torch.backends.cudnn.allow_tf32 = False  # nbnet multiplies in float32
        print(torch.cuda.get_device_name() if args.peer == "cuda" else "PyTorch is on the CPU")
    print(
        f"{'ms per step':16}{'imperative':>12}{'hybridized':>12}" + f"{'PyTorch':>12}" * bool(torch)
    )
    ratios = []
    for name in args.workloads or WORKLOADS:
        times = [on_nbnet(mx, name, hybrid, args) for hybrid in (0, 1)]
        if torch:
            times.append(on_torch(torch, name, args))
            ratios.append(times[2] / times[1])
        row = "".join(f"{each:12.2f}" for each in times)
        print(f"{name:16}{row}" + (f"  {ratios[-1]:.2f}x" if torch else ""), flush=True)
    if ratios:
        print(
            f"geometric mean {statistics.geometric_mean(ratios):.2f}x, slowest {min(ratios):.2f}x"
        )


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    main(sys.argv[1:])
