"""Small tools that many tests share."""

import os
import re
import signal
import subprocess
import sys
import textwrap
import traceback

import numpy as np

import nbnet as mx
from nbnet._core.backends.lower import lower
from nbnet._core.backends.numpy.kernels import NumpyKernel
from nbnet._core.ir.spec import CPU, Req
from nbnet.gluon import nn

SCRIPT_TIMEOUT = 120

# Ways to run a Gluon block: name -> arguments of hybridize(), None for not hybridized.
GLUON_MODES = {
    "imperative": None,
    "hybrid": {},
    "static_alloc": {"static_alloc": True},
    "static_shape": {"static_alloc": True, "static_shape": True},
}

MAIN_MODES = ["imperative", "hybrid", "static_shape", "symbol"]


class BadMessageError(AssertionError):
    """An error was raised, but its text does not name the cause."""


class CrashError(AssertionError):
    """A child interpreter died from a signal."""


class HangError(AssertionError):
    """A child interpreter or a thread did not finish in time."""


def values(*shape, seed=0):
    """Reproducible float32 numbers in (-1, 1)."""
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def nd(array, grad_req=None):
    """An NDArray of the same dtype as `array` (float32 for lists), with a gradient if asked."""
    out = mx.nd.array(array, dtype=getattr(array, "dtype", np.float32))
    if grad_req:
        out.attach_grad(grad_req)
    return out


def close(actual, expected, tol=1e-5):
    """Same shape, and the same numbers within `tol`."""
    actual = actual.asnumpy() if hasattr(actual, "asnumpy") else np.asarray(actual)
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tol, atol=tol)


def in_mode(block, mode):
    if GLUON_MODES[mode] is not None:
        block.hybridize(**GLUON_MODES[mode])
    return block


class Lambda(mx.gluon.HybridBlock):
    """A block without parameters that computes fn(F, *inputs)."""

    def __init__(self, fn):
        super().__init__()
        self.fn = fn

    def hybrid_forward(self, F, *inputs):
        return self.fn(F, *inputs)


def forward_backward(fn, x, head, mode):
    """(output, input gradient) of fn(F, x) in a Gluon mode, or with an executor for "symbol"."""
    if mode == "symbol":
        exe = fn(mx.sym, mx.sym.var("x")).simple_bind(mx.cpu(), x=x.shape)
        out = exe.forward(is_train=True, x=nd(x))[0].asnumpy()
        exe.backward(nd(head))
        return out, exe.grad_dict["x"].asnumpy()
    block, x = in_mode(Lambda(fn), mode), nd(x, "write")
    with mx.autograd.record():
        y = block(x)
    out = y.asnumpy()
    y.backward(nd(head))
    return out, x.grad.asnumpy()


def batch_norm_reference(x, gamma, beta, head, eps):
    """Training-mode batch normalisation of a 2-D batch: output, dx, dgamma, dbeta."""
    x = x.astype(np.float64)
    std = np.sqrt(x.var(0) + eps)
    unit = (x - x.mean(0)) / std
    dx = gamma / std * (head - head.mean(0) - unit * (head * unit).mean(0))
    return unit * gamma + beta, dx, (head * unit).sum(0), head.sum(0)


def shape_text(*dims):
    """A pattern for a shape however it is printed: (4, 5), [4,5] or 4x5."""
    return re.compile(r"(?<![\d,])" + r"\s*[,x]\s*".join(map(str, dims)) + r"(?!\d)")


def number_text(n):
    """A pattern for a number that stands alone and is not a line number."""
    return re.compile(rf"(?<![\w.:/-])(?<!line ){n}(?![\w/]|\.\d)")


def still_works():
    """Recording is off, no error is pending, and arithmetic, autograd and sampling all work."""
    assert not mx.autograd.is_recording() and not mx.autograd.is_training()
    x = nd([1, 2, 3], "write")
    with mx.autograd.record():
        y = (x * x).sum()
    y.backward()
    close(x.grad, [2, 4, 6])
    assert np.isfinite(mx.nd.random.normal(shape=(3,)).asnumpy()).all()
    mx.nd.waitall()


def fails_naming(action, *needles):
    """`action` (or the wait after it) raises an Exception whose text has every needle.

    Any exception class will do. The text is the message and notes of the exception and of
    its `raise ... from` causes. A needle is a substring or a compiled pattern. nbnet
    must still work afterwards.
    """
    try:
        action()
        mx.nd.waitall()
    except Exception as caught:
        error, text = caught, ""
        while error is not None:
            text += "".join(traceback.format_exception_only(type(error), error))
            error = error.__cause__
    else:
        raise AssertionError("no error was raised")
    missing = [n for n in needles if not (n in text if isinstance(n, str) else n.search(text))]
    if missing:
        raise BadMessageError(f"{missing!r} not named in: {text}")
    still_works()


def run_script(source, folder, returncode=0):
    """Run `source` in a fresh interpreter, check its exit status, return (stdout, stderr)."""
    path = os.path.join(str(folder), "script.py")
    with open(path, "w") as f:
        f.write("import numpy as np\nimport nbnet as mx\n" + textwrap.dedent(source))
    roots = [os.path.abspath(p) for p in sys.path]
    child = subprocess.Popen(
        [sys.executable, path],
        cwd=str(folder),
        text=True,
        start_new_session=True,
        env=dict(os.environ, PYTHONPATH=os.pathsep.join(roots)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    try:
        out, err = child.communicate(timeout=SCRIPT_TIMEOUT)
    except subprocess.TimeoutExpired:
        if hasattr(os, "killpg"):
            os.killpg(child.pid, signal.SIGKILL)
        else:
            child.kill()
        raise HangError(
            f"still running after {SCRIPT_TIMEOUT:g} s: {child.communicate()!r}"
        ) from None
    if child.returncode < 0:
        raise CrashError(f"signal {-child.returncode}: {err}")
    assert child.returncode == returncode, err
    return out, err


def dense(weight, bias=None):
    """A Dense layer with the given weight, and no bias unless one is given."""
    layer = nn.Dense(weight.shape[0], in_units=weight.shape[1], use_bias=bias is not None)
    layer.initialize()
    layer.weight.set_data(nd(weight))
    if bias is not None:
        layer.bias.set_data(nd(bias))
    return layer


def export_and_import(block, folder, inputs):
    stem = str(folder / "model")
    block.export(stem)
    return mx.gluon.SymbolBlock.imports(stem + "-symbol.json", inputs, stem + "-0000.params")


class Wrapped(mx.gluon.HybridBlock):
    """fn(F, layer, *inputs) around a Dense layer of unknown input size with all weights 0.5."""

    def __init__(self, fn):
        super().__init__()
        self.fn, self.layer = fn, nn.Dense(2, use_bias=False)
        self.initialize(mx.init.Constant(0.5))

    def hybrid_forward(self, F, *inputs):
        return self.fn(F, self.layer, *inputs)


def halved_row_sums(x):
    return np.repeat(x.sum(1, keepdims=True) / 2, 2, axis=1)


def programs_of(net):
    """The forward Programs that a hybridized block has made."""
    plans = net._compiled.function.plans.values()
    return [program for plan in plans for program, _ in plan._variants.values()]


def on_numpy(task):
    """The kernel that runs `task` with nothing compiled: the oracle for the others."""
    if task.op.numpy is not None:
        return NumpyKernel(task)
    reqs = [Req.ADD if task.accumulate else Req.WRITE] * len(task.outputs)
    return lower(task._replace(accumulate=False, device=CPU), reqs, compiled=False)
