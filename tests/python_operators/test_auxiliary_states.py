"""A CustomOp's auxiliary states."""

import re

import numpy as np
import pytest

import nbnet as mx
from tests.support import GLUON_MODES, close, in_mode, nd, run_script, values

pytestmark = pytest.mark.compiled_too

STATES = ["total", "squares", "calls"]


class Tally(mx.operator.CustomOp):
    """Squares its input; in training it also keeps column sums, sums of squares and a count."""

    def forward(self, is_train, req, in_data, out_data, aux):
        x = in_data[0]
        if is_train:
            for state, step in zip(aux, [x.sum(axis=0), (x * x).sum(axis=0), 1], strict=False):
                state[:] = state + step
        self.assign(out_data[0], req[0], x * x)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], 2 * in_data[0] * out_grad[0])


@mx.operator.register("tally")
class TallyProp(mx.operator.CustomOpProp):
    def __init__(self, count):
        super().__init__(need_top_grad=True)
        self.count = int(count)

    def list_auxiliary_states(self):
        return STATES[: self.count]

    def infer_shape(self, in_shape):
        return in_shape, in_shape, [[in_shape[0][1]]] * self.count

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Tally()


class TallyBlock(mx.gluon.HybridBlock):
    def __init__(self, count):
        super().__init__(prefix="t_")
        self.count = count
        for name in STATES[:count]:
            setattr(self, name, self.params.get(name, shape=(3,), init="zeros", grad_req="null"))

    def hybrid_forward(self, F, x, **states):
        return F.Custom(
            x, *[states[n] for n in STATES[: self.count]], op_type="tally", count=self.count
        )


def tallies(batches):
    rows = np.concatenate(batches)
    return [rows.sum(0), (rows**2).sum(0), np.full(3, len(batches))]


@pytest.mark.parametrize("mode", GLUON_MODES)
@pytest.mark.parametrize("count", [1, 3])
def test_aux_states_in_gluon(count, mode):
    """States advance once a training pass, rest in prediction, and do not disturb gradients."""
    block = in_mode(TallyBlock(count), mode)
    block.initialize()
    batches, head = [values(4, 3, seed=s) for s in range(3)], values(4, 3, seed=9)
    for batch in batches:
        x = nd(batch, "write")
        with mx.autograd.record():
            y = block(x)
        y.backward(nd(head))
        close(x.grad, 2 * batch * head)
        close(block(nd(batch)), batch**2)
    for name, expected in zip(STATES[:count], tallies(batches), strict=False):
        close(getattr(block, name).data(), expected)


@pytest.mark.parametrize("mirror", ["0", "1"])
@pytest.mark.parametrize("count", [1, 3])
def test_aux_states_in_executor(count, mirror, monkeypatch):
    """An executor lists, allocates and advances auxiliary states once per pass, mirrored or not."""
    monkeypatch.setenv("MXNET_BACKWARD_DO_MIRROR", mirror)
    net = mx.sym.sin(mx.sym.Custom(mx.sym.var("x"), op_type="tally", count=count, name="t"))
    assert net.list_arguments() == ["x"]
    assert net.list_auxiliary_states() == ["t_" + n for n in STATES[:count]]
    exe = net.simple_bind(mx.cpu(), x=(4, 3))
    for state in exe.aux_arrays:
        state[:] = 0
    batches, head = [values(4, 3, seed=s) for s in range(2)], values(4, 3, seed=9)
    for batch in batches:
        exe.forward(is_train=True, x=nd(batch))
        exe.backward(nd(head))
        close(exe.grad_dict["x"], head * np.cos(batch**2) * 2 * batch)
    for state, expected in zip(exe.aux_arrays, tallies(batches), strict=False):
        close(state, expected)


def test_aux_states_survive_export(tmp_path):
    """Exported auxiliary states are stored as aux: entries and go on counting after import."""
    block, batch, stem = in_mode(TallyBlock(3), "hybrid"), values(4, 3), str(tmp_path / "m")
    block.initialize()
    with mx.autograd.train_mode():
        block(nd(batch)).wait_to_read()
    block.export(stem)
    assert sorted(mx.nd.load(stem + "-0000.params")) == sorted("aux:t_" + n for n in STATES)
    again = mx.gluon.SymbolBlock.imports(stem + "-symbol.json", ["data"], stem + "-0000.params")
    with mx.autograd.train_mode():
        close(again(nd(batch)), batch**2)
    for name, expected in zip(STATES, tallies([batch, batch]), strict=False):
        close(again.collect_params()["t_" + name].data(), expected)


@pytest.mark.parametrize("unread", [0, 20])
def test_aux_states_clean_exit(unread, tmp_path):
    """A script with several auxiliary states exits 0 and silently, even with results unread."""
    out, err = run_script(
        """
        class Count(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                for i, state in enumerate(aux):
                    state[:] = state + i
                self.assign(out_data[0], req[0], in_data[0])

        @mx.operator.register("count")
        class CountProp(mx.operator.CustomOpProp):
            def list_auxiliary_states(self):
                return ["a", "b", "c", "d"]

            def infer_shape(self, in_shape):
                return in_shape, in_shape, [[1]] * 4

            def create_operator(self, ctx, in_shapes, in_dtypes):
                return Count()

        states = [mx.nd.zeros((1,)) for _ in range(4)]
        for _ in range(20):
            mx.nd.Custom(mx.nd.ones((2,)), *states, op_type="count")
        print([int(s.asscalar()) for s in states], flush=True)
        unread = [mx.nd.Custom(mx.nd.ones((2,)), *states, op_type="count") for _ in range(UNREAD)]
        """.replace("UNREAD", str(unread)),
        tmp_path,
    )
    assert out.strip() == "[0, 20, 40, 60]"
    assert not re.search("Traceback|Exception|Error", err), err
