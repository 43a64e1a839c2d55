"""The words of `other_nets.py` in PyTorch."""

import torch
from torch import nn
from torch.nn import functional as F
from workloads_torch import fastest, training_step


class _Custom(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x)


class Layers:
    chain, dense, dropout, flatten = nn.Sequential, nn.LazyLinear, nn.Dropout, nn.Flatten
    embedding, deconv, mirror = nn.Embedding, nn.LazyConvTranspose2d, nn.ReflectionPad2d
    group_norm, layer_norm = nn.GroupNorm, nn.LayerNorm

    def residual(self, *layers):
        body = self.chain(*layers)
        return _Custom(lambda x: x + body(x), body)

    def beside(self, *branches):
        return _Custom(lambda x: torch.cat([each(x) for each in branches], 1), *branches)

    def conv(self, channels, kernel, stride=1, pad=None, dilate=1, groups=1, bias=True):
        kernel = kernel if isinstance(kernel, tuple) else (kernel, kernel)
        pad = tuple(size // 2 * dilate for size in kernel) if pad is None else pad
        kind = getattr(nn, f"LazyConv{len(kernel)}d")
        return kind(channels, kernel, stride, pad, dilate, groups, bias)

    def act(self, name):
        kinds = {"relu": nn.ReLU, "tanh": nn.Tanh, "gelu": nn.GELU}
        return nn.LeakyReLU(0.2) if name == "leaky" else kinds[name]()

    def pool(self, how, *window):
        return getattr(nn, f"{how.title()}Pool2d")(*window)

    def global_pool(self, how, axes=2):
        return self.chain(getattr(nn, f"Adaptive{how.title()}Pool{axes}d")(1), self.flatten())

    def upsample(self, scale):
        return nn.Upsample(scale_factor=scale)

    def batch_norm(self, axes=2):
        return nn.LazyBatchNorm2d() if axes else nn.LazyBatchNorm1d()

    def instance_norm(self, channels):
        return nn.InstanceNorm2d(channels, affine=True)

    def recurrent(self, kind, features, units, both_ways=False):
        layer = getattr(nn, kind)(features, units, batch_first=True, bidirectional=both_ways)
        return _Custom(lambda x: layer(x)[0], layer)

    def unrolled(self, features, units, steps):
        cell = nn.LSTMCell(features, units)

        def run(x):
            outputs, states = [], None
            for each in x.unbind(1)[:steps]:
                states = cell(each, states)
                outputs.append(states[0])
            return torch.stack(outputs, 1)

        return _Custom(run, cell)


def step_of(torch, tuned, describe):
    job = describe(Layers())
    net = nn.Sequential(*job.layers).train(job.optimizer is not None)
    x = torch.randint(job.tokens, job.shape) if job.tokens else torch.randn(job.shape)
    shape = net(x).shape  # which also settles the lazy layers
    if tuned and x.ndim == 4:
        x = x.contiguous(memory_format=torch.channels_last)
    if job.optimizer is None:
        net = fastest(net, tuned)
        return torch.inference_mode()(lambda: net(x).sum().item())
    if job.loss == "squares":
        return training_step(tuned, net, x, torch.randn(shape), job.optimizer, F.mse_loss)
    return training_step(tuned, net, x, torch.randint(shape[-1], shape[:-1]), job.optimizer)
