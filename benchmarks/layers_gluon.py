"""The words of `other_nets.py` in Gluon."""

import numpy as np
from workloads_gluon import training_step


class Layers:
    def __init__(self, mx):
        self.nn, self.gluon = mx.gluon.nn, mx.gluon
        self.dropout, self.flatten, self.embedding = (
            self.nn.Dropout,
            self.nn.Flatten,
            self.nn.Embedding,
        )

    def _block(self, forward, *children):
        class Custom(self.gluon.HybridBlock):
            def hybrid_forward(self, F, x):
                return forward(F, x)

        block = Custom()
        for child in children:
            block.register_child(child)
        return block

    def chain(self, *layers):
        net = self.nn.HybridSequential()
        net.add(*layers)
        return net

    def residual(self, *layers):
        body = self.chain(*layers)
        return self._block(lambda F, x: x + body(x), body)

    def beside(self, *branches):
        return self._block(lambda F, x: F.concat(*(each(x) for each in branches)), *branches)

    def dense(self, units):
        return self.nn.Dense(units, flatten=False)

    def conv(self, channels, kernel, stride=1, pad=None, dilate=1, groups=1, bias=True):
        kernel = kernel if isinstance(kernel, tuple) else (kernel, kernel)
        pad = tuple(size // 2 * dilate for size in kernel) if pad is None else pad
        kind = getattr(self.nn, f"Conv{len(kernel)}D")
        return kind(channels, kernel, stride, pad, dilate, groups, use_bias=bias)

    def deconv(self, channels, kernel, stride, pad):
        return self.nn.Conv2DTranspose(channels, kernel, stride, pad)

    def act(self, name):
        if name == "leaky":
            return self.nn.LeakyReLU(0.2)
        return self.nn.GELU() if name == "gelu" else self.nn.Activation(name)

    def pool(self, how, *window):
        return getattr(self.nn, f"{how.title()}Pool2D")(*window)

    def global_pool(self, how, axes=2):
        return self.chain(getattr(self.nn, f"Global{how.title()}Pool{axes}D")(), self.flatten())

    def upsample(self, scale):
        return self._block(lambda F, x: F.UpSampling(x, scale=scale, sample_type="nearest"))

    def mirror(self, width):
        return self.nn.ReflectionPad2D(width)

    def batch_norm(self, axes=2):
        return self.nn.BatchNorm()

    def instance_norm(self, channels):
        return self.nn.InstanceNorm(scale=True, in_channels=channels)

    def group_norm(self, groups, channels):
        return self.nn.GroupNorm(groups)

    def layer_norm(self, features):
        return self.nn.LayerNorm(in_channels=features)

    def recurrent(self, kind, features, units, both_ways=False):
        layer = getattr(self.gluon.rnn, kind)
        return layer(units, layout="NTC", bidirectional=both_ways, input_size=features)

    def unrolled(self, features, units, steps):
        cell = self.gluon.rnn.LSTMCell(units, input_size=features)
        return self._block(lambda F, x: cell.unroll(steps, x, merge_outputs=True)[0], cell)


def step_of(mx, hybrid, describe):
    layers, random = Layers(mx), np.random.RandomState(0)
    job = describe(layers)
    net = layers.chain(*job.layers)
    net.initialize(mx.init.Xavier())
    x = mx.nd.array(
        random.randint(job.tokens, size=job.shape) if job.tokens else random.randn(*job.shape)
    )
    net.hybridize(bool(hybrid), static_alloc=True, static_shape=True)
    if job.optimizer is None:
        return lambda: float(net(x).sum().asscalar())
    shape = net(x).shape
    if job.loss == "squares":
        loss_of, y = mx.gluon.loss.L2Loss(), random.randn(*shape)
    else:
        loss_of, y = (
            mx.gluon.loss.SoftmaxCrossEntropyLoss(),
            random.randint(shape[-1], size=shape[:-1]),
        )
    return training_step(mx, hybrid, net, x, mx.nd.array(y), job.optimizer, loss_of)
