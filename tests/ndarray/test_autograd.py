"""What is recorded, and where gradients go."""

import threading

import pytest

import nbnet as mx
from nbnet import autograd, nd


def variable(*values, **options):
    x = nd.array(values)
    x.attach_grad(**options)
    return x


def gradient(function, *values):
    x = variable(*values)
    with autograd.record():
        y = function(x)
    y.backward()
    return x.grad.asnumpy().tolist()


def test_only_work_inside_record_is_taped():
    x = variable(1, 2)
    with autograd.record():
        y, unattached = x * 2, nd.ones(2) * 2
    for head in (y.mean(), y.reshape(2, 1), unattached):
        with pytest.raises(mx.MXNetError, match="record"):
            head.backward()


def test_backward_differentiates_the_sum_and_uses_add_up():
    assert gradient(lambda x: x * x + x, 1, 2) == [3, 5]


@pytest.mark.parametrize(("req", "expected"), [("write", 2), ("add", 4)])
def test_gradients_are_written_in_place(req, expected):
    assert nd.ones(1).grad is None
    x = variable(1, grad_req=req)
    held = x.grad
    assert held.item() == 0
    for _ in range(2):
        with autograd.record():
            (x * 2).backward()
    assert held.item() == expected


def test_an_unused_variable_keeps_its_gradient():
    x, y = variable(1), variable(1)
    with autograd.record():
        (x * y * 3).backward()
        (x * 2).backward()
    assert (x.grad.item(), y.grad.item()) == (2, 3)


def test_a_second_backward_needs_retain_graph():
    with autograd.record():
        y = variable(1).exp()
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(mx.MXNetError, match="retain_graph"):
        y.backward()


@pytest.mark.parametrize("write", ["h += 1", "h[:1] = 0", "x[:] = 1", "b[:1] = h[:1]"])
def test_writes_that_would_lose_a_gradient_raise(write):
    x = variable(1, 2)
    with autograd.record(), pytest.raises(mx.MXNetError, match="record"):
        exec(write, {"x": x, "h": x * 2, "b": nd.zeros(2)})


def test_writes_that_pass_gradients():
    def filled(x):
        b, constants, total = nd.zeros(2), nd.zeros(2), 0
        constants[0] = 5
        b[:] = x * 2
        total += b * constants
        return total

    assert gradient(filled, 1, 1) == [10, 0]


def test_training_mode_belongs_to_the_scope():
    def modes():
        return autograd.is_recording(), autograd.is_training()

    seen = []
    with autograd.record():
        seen.append(modes())
        with autograd.pause():
            seen.append(modes())
        thread = threading.Thread(target=lambda: seen.append(modes()))
        thread.start()
        thread.join()
    with autograd.train_mode():
        seen.append(modes())
        assert not nd.Dropout(nd.ones(100)).asnumpy().all()
    assert seen == [(True, True), (False, False), (False, False), (False, True)]
    assert nd.Dropout(nd.ones(100)).asnumpy().all()


def test_kinks():
    assert gradient(nd.relu, 0) == gradient(nd.abs, 0) == gradient(lambda x: x > 0, 1) == [0]
    assert gradient(lambda x: x.clip(0, 1), 0, 1) == [1, 1]


@pytest.mark.parametrize("cube", [lambda x: x**3, lambda x: x * x * x])
def test_derivatives_of_every_order(cube):
    x, found = variable(2), []
    with autograd.record():
        y = cube(x)
        for _ in range(5):
            [y] = autograd.grad(y, x, create_graph=True)
            found.append(y.item())
    assert found == [12, 12, 6, 0, 0]


def test_output_operators_ignore_the_head_gradient():
    def share(operator, data, *label, **attributes):
        x = nd.array(data)
        x.attach_grad()
        with autograd.record():
            y = operator(x, *map(nd.array, label), **attributes)
        y.backward(nd.full(y.shape, 9))
        return x.grad.asnumpy().tolist()

    even, labels = [[0, 0], [0, 0]], [0, 1]
    assert share(nd.SoftmaxOutput, even, labels) == [[-0.5, 0.5], [0.5, -0.5]]
    assert share(nd.SoftmaxOutput, even, labels, normalization="batch")[0] == [-0.25, 0.25]
    ignoring = {"use_ignore": True, "ignore_label": 1, "normalization": "valid"}
    assert share(nd.SoftmaxOutput, even, labels, **ignoring) == [[-0.5, 0.5], [0, 0]]
    assert share(nd.LinearRegressionOutput, [[3, 5]], [[1, 1]]) == [[1, 2]]
    assert share(nd.LogisticRegressionOutput, [[0]], [[1]]) == [[-0.5]]
    assert share(nd.MakeLoss, [2]) == share(nd.make_loss, [2]) == [1]


def test_the_tape_as_a_symbol():
    x = variable(3)
    with autograd.record():
        y = (x * x + nd.ones(1)).sqrt()
    symbol = autograd.get_symbol(y)
    assert symbol.list_arguments() == ["var0", "var1"]
    assert symbol.eval(var0=nd.array([4]), var1=nd.array([9]))[0].item() == 5


class Triple(autograd.Function):
    def forward(self, x):
        return x * 3

    def backward(self, dy):
        dy *= 3
        return dy


@mx.operator.register("triple_in_place")
class TripleProp(mx.operator.CustomOpProp):
    def create_operator(self, *_):
        return TripleOp()


class TripleOp(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] * 3)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        out_grad[0] *= 3
        self.assign(in_grad[0], req[0], out_grad[0])


def custom(F, x):
    return F.Custom(x, op_type="triple_in_place")


@pytest.mark.parametrize("size", [2, 100_000])
@pytest.mark.parametrize(
    "triple, hybrid", [(custom, 0), (custom, 1), (lambda F, x: Triple()(x), 0)]
)
def test_user_code_that_changes_its_head_gradient_changes_no_other(triple, hybrid, size):
    x = variable(*[1] * size)
    for compute, slope in [(triple, 3), (lambda F, x: x * 2 + triple(F, x), 5)] * 2:
        block = mx.gluon.nn.HybridLambda(compute)
        block.hybridize(hybrid)
        with autograd.record():
            y = block(x)
        y.backward()
        assert (x.grad.asnumpy() == slope).all()


@pytest.mark.parametrize("size", [3, 300])
def test_a_gradient_that_a_sum_passes_on_is_not_changed_by_later_shares(size):
    x, head = nd.ones((size, size)), nd.ones((size * size,))
    x.attach_grad()
    with autograd.record():
        a, b = x * 2, x * 3
        twice_a, five_b = a * 2, b * 5
        y = ((twice_a + five_b) + (a + b)).reshape(-1)
    y.backward(head)
    assert (x.grad.asnumpy() == 2 * 3 + 3 * 6).all()
    assert (head.asnumpy() == 1).all()
