"""Which operators go through the host. Kernels are only chosen here, and none is compiled."""

import contextlib

import pytest

import nbnet as mx
from nbnet._core.backends.kernel import Task
from nbnet._core.backends.lower import lower
from nbnet._core.ir.dtype import TYPES_BY_CODE
from nbnet._core.ir.infer import infer_outputs
from nbnet._core.ir.op import make
from nbnet._core.ir.spec import Req, Spec
from tests.cuda.cases import all_cases, values
from tests.cuda.gpu_cases import gpu_cases
from tests.cuda.support import GPU
from tests.operators.examples import EXAMPLES, WITHOUT_GRADIENT
from tests.operators.np_examples import NP_EXAMPLES
from tests.operators.test_definitions import calls_in
from tests.operators.test_every_gradient import default_example, registered_operators

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore:.*through the host")]

FACTORIZATIONS = {"_cholesky", "_eigh", "_qr", "_slogdet", "_solve", "_svd"}
# SciPy's matrices: that of a sparse array, and those that stand for these rarer poolings.
SPARSE = {"_csr_dot", "_contrib_PSROIPooling", "_contrib_DeformablePSROIPooling"}
SPARSE |= {"_contrib_RROIAlign", "_update_rows"}
# The runtime does these itself, or they run a user's Python, or the host only sends their values.
NOT_KERNELS = {"Custom", "_CachedOp", "_cond", "_foreach", "_while_loop", "_constant"}
NOT_KERNELS |= {"_numpy_only", "_numpy_unsized"}  # `eig`, and shapes that depend on values


def examples():
    given = EXAMPLES | NP_EXAMPLES | WITHOUT_GRADIENT
    for name in registered_operators():
        with contextlib.suppress(mx.MXNetError, pytest.fail.Exception):  # the defaults do not fit
            for example in given.get(name) or [default_example(name)]:
                yield from calls_in(name, example)
    yield from all_cases()
    yield from gpu_cases()
    yield make("_draw", law="normal", shape=(2,), dtype="float32", num_args=2), list(values(2, 2))
    yield make("_image_random_color_jitter", **JITTER), [values(2, 2, 3)]


JITTER = dict.fromkeys(("brightness", "contrast", "saturation", "hue"), 0.1)


def tasks_in_every_type(op, inputs):
    for dtype in TYPES_BY_CODE.values():
        specs = tuple(
            Spec(x.shape, dtype if x.dtype == inputs[0].dtype else x.dtype) for x in inputs
        )
        try:
            yield Task(op, specs, tuple(infer_outputs(op, specs)), device=GPU)
        except mx.MXNetError:  # it does not take this type
            continue


def test_only_sparse_products_and_factorizations_go_through_the_host(monkeypatch):
    from nbnet._core.backends import cuda

    tasks, primitives, lacking = {}, set(), set()

    def noting(task, device, plain=cuda.kernel_for):
        kernel, op = plain(task, device), task.op
        primitives.add(op.name)
        if kernel is None and op.define is None and task.inputs and not task.accumulate:
            owner = getattr(op, "owner", None)
            lacking.add((owner or op).name)
        return kernel

    monkeypatch.setattr(cuda, "kernel_for", noting)
    for op, inputs in examples():
        if not (op.runs_python or op.dynamic_shape):
            tasks |= {(op.key, x.inputs): x for x in tasks_in_every_type(op, inputs)}
    for task in tasks.values():
        lower(task, [Req.WRITE] * len(task.outputs))
    assert len(tasks) > 4000
    assert lacking - SPARSE == FACTORIZATIONS
    undefined = {name for name, kind in registered_operators().items() if kind.define is None}
    assert undefined - primitives - SPARSE <= NOT_KERNELS
