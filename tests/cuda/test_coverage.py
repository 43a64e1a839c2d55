"""Which operators go through the host. Kernels are only chosen here, and none is compiled."""

import contextlib
import itertools

import pytest

import nbnet as mx
from nbnet._core.backends.kernel import Task, task_of
from nbnet._core.backends.lower import lower
from nbnet._core.ir.attributes import REQUIRED
from nbnet._core.ir.dtype import TYPES_BY_CODE
from nbnet._core.ir.infer import infer_outputs
from nbnet._core.ir.op import make
from nbnet._core.ir.spec import Req, Spec
from nbnet._core.primitives.definition import definition_of
from tests.cuda.cases import all_cases, values
from tests.cuda.gpu_cases import gpu_cases
from tests.cuda.support import GPU
from tests.operators.examples import EXAMPLES, WITHOUT_GRADIENT
from tests.operators.np_examples import NP_EXAMPLES
from tests.operators.test_definitions import calls_in
from tests.operators.test_every_gradient import OF_A_FORWARD_PASS, registered_operators

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore:.*through the host")]

FACTORIZATIONS = {"_cholesky", "_eigh", "_qr", "_slogdet", "_solve", "_svd"}
FACTORIZATIONS |= {"_away_from_singular", "_lacks_two_ranks_at_most"}  # SVDs, for a determinant
# SciPy's matrices: that of a sparse array, and those that stand for these rarer poolings.
SPARSE = {"_csr_dot", "_contrib_PSROIPooling", "_contrib_DeformablePSROIPooling"}
SPARSE |= {"_contrib_RROIAlign", "_update_rows"}
# The runtime does these itself, or they run a user's Python, or the host only sends their values.
NOT_KERNELS = {"Custom", "_CachedOp", "_cond", "_foreach", "_while_loop", "_constant"}
NOT_KERNELS |= {"_numpy_only", "_numpy_unsized"}  # `eig`, and shapes that depend on values


# For the operators that have no example, since they have no gradient.
ATTRIBUTES = {"lr": 0.1, "t": 1, "wd": 0, "eta": 1, "eps": 0.1, "scalar": 2, "depth": 3, "axis": 0}
ATTRIBUTES |= {"shape": (2, 2), "dtype": "float32", "num_args": 2, "low": 0, "high": 3, "n": 3}
ATTRIBUTES |= dict.fromkeys(("brightness", "contrast", "saturation", "hue"), 0.1)


def guessed_calls(kind):
    required = {name for name, each in kind.attributes.items() if each.default is REQUIRED}
    for count, shape in itertools.product((1, 2), [(4,), (2, 4), (2, 2, 3)]):
        with contextlib.suppress(KeyError, mx.MXNetError):
            op = kind.create({name: (ATTRIBUTES | {"num_args": count})[name] for name in required})
            yield op, [values(*shape)] * len(op.input_names())


def examples():
    given = EXAMPLES | NP_EXAMPLES | WITHOUT_GRADIENT
    for name, kind in registered_operators().items():
        if name in NOT_KERNELS or name in OF_A_FORWARD_PASS:
            continue
        for example in given.get(name, ()):
            for op, inputs in calls_in(name, example):
                yield op, inputs
                if op.draws or op.dynamic_shape:  # which no one kernel computes
                    break
        if name not in given:
            yield from guessed_calls(kind)
    yield from all_cases()
    yield from gpu_cases()
    yield make("_draw", law="normal", shape=(2,), dtype="float32", num_args=2), list(values(2, 2))


def tasks_in(types, op, inputs):
    for dtype in types:
        specs = tuple(
            Spec(x.shape, dtype if x.dtype == inputs[0].dtype else x.dtype) for x in inputs
        )
        try:
            yield Task(op, specs, tuple(infer_outputs(op, specs)), device=GPU)
        except mx.MXNetError:  # it does not take this type
            continue


def test_only_sparse_products_and_factorizations_go_through_the_host(monkeypatch):
    from nbnet._core.backends import cuda

    tasks, primitives, lacking = [], set(), set()

    def noting(task, device, plain=cuda.kernel_for):
        kernel, op = plain(task, device), task.op
        primitives.add(op.name)
        if kernel is None and op.define is None and task.inputs and not task.accumulate:
            owner = getattr(op, "owner", None)
            is_call = op.name == "_numpy_call"
            lacking.add(op.routine.__name__ if is_call else (owner or op).name)
        return kernel

    monkeypatch.setattr(cuda, "kernel_for", noting)
    names = set()
    for op, inputs in examples():
        if not (op.runs_python or op.dynamic_shape):
            # An operator's first example stands for the others in the types that those are not in.
            is_first = op.name not in names or not inputs
            tasks += tasks_in(TYPES_BY_CODE.values() if is_first else [inputs[0].dtype], op, inputs)
            names.add(op.name)
    for task in tasks:
        with contextlib.suppress(mx.MXNetError):  # a definition too may refuse a type
            nodes = definition_of(*task[:3]).nodes if task.op.draws else ()
            for each in [task_of(node, GPU) for node in nodes] or [task]:
                lower(each, [Req.WRITE] * len(each.outputs))
    assert len({task.op.name for task in tasks}) > 650
    assert lacking - SPARSE == FACTORIZATIONS
    undefined = {name for name, kind in registered_operators().items() if kind.define is None}
    assert undefined - primitives - SPARSE <= NOT_KERNELS
