"""Small models and operators for the debugger's tests."""

import numpy as np

import nbnet as mx
from nbnet import autograd, debug, nd
from nbnet.gluon import nn

HOSTILE = ["<img src=x onerror=alert(1)>", 'a"b\\', "</script><!--", "x&amp;'{y}"]


class Residual(nn.HybridBlock):
    def __init__(self, strides=1):
        super().__init__()
        self.conv1 = nn.Conv2D(4, 3, strides=strides, padding=1)
        self.bn = nn.BatchNorm()
        self.conv2 = nn.Conv2D(4, 3, padding=1)

    def hybrid_forward(self, F, x):
        return F.tanh(self.conv2(self.bn(self.conv1(x))) + x)


class Net(nn.HybridBlock):
    def __init__(self, strides=1):
        super().__init__()
        self.stem = nn.Conv2D(4, 3, padding=1)
        self.block1, self.block2 = Residual(), Residual(strides)
        self.head = nn.Dense(3)

    def hybrid_forward(self, F, x):
        return self.head(self.block2(self.block1(self.stem(x))))


def randn(*shape, seed=0):
    return nd.array(np.random.default_rng(seed).normal(size=shape))


def ready(net, hybridize=False, **options):
    mx.random.seed(0)
    net.initialize(mx.init.Xavier())
    net.hybridize(hybridize, **options)
    return net


def chain(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def forward_backward(net, x):
    with autograd.record():
        loss = net(x).square().sum()
    loss.backward()
    return loss


def recorded(function, *args, **options):
    with debug.record(**options) as run:
        function(*args)
    return run


def custom(name, forward, backward, shape=None):
    """A CustomOp of one input. `backward` gets `out_grad, in_data, in_grad`."""

    class Operator(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], forward(in_data[0]))

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            self.assign(in_grad[0], req[0], backward(out_grad[0], in_data[0], in_grad[0]))

    @mx.operator.register(name)
    class Prop(mx.operator.CustomOpProp):
        def infer_shape(self, shapes):
            return shape(shapes) if shape else (shapes, shapes, [])

        def create_operator(self, ctx, shapes, types):
            return Operator()

    return lambda x: (mx.sym if isinstance(x, mx.sym.Symbol) else nd).Custom(x, op_type=name)
