"""GPT-2 with random weights, training and generating, for `gpu.py`. It needs no transformers."""

from typing import NamedTuple

import numpy as np


class Sizes(NamedTuple):
    vocabulary: int = 50257
    length: int = 1024
    units: int = 768
    layers: int = 12
    heads: int = 12
    batch: int = 4
    prompt: int = 16
    new: int = 128  # tokens to generate


SMALL = Sizes(97, 11, 32, 2, 4, 2, 3, 4)


def _tokens(sizes, *shape):
    return np.random.default_rng(0).integers(sizes.vocabulary, size=shape)


def _nbnet_model(mx, sizes):
    from nbnet.gluon.model_zoo import text

    net = text.GPT2(*sizes[:5])
    net.initialize(mx.init.Normal(0.02), mx.current_context())
    return net


def train_nbnet(mx, hybrid, sizes):
    from workloads_gluon import training_step

    tokens = _tokens(sizes, sizes.batch, sizes.length + 1)
    x, y = (mx.nd.array(each, dtype="int64") for each in (tokens[:, :-1], tokens[:, 1:]))
    loss_of = mx.gluon.loss.SoftmaxCrossEntropyLoss()
    return training_step(mx, hybrid, _nbnet_model(mx, sizes), x, y, "adam", loss_of)


def generate_nbnet(mx, hybrid, sizes):
    net, prompt = _nbnet_model(mx, sizes), _tokens(sizes, 1, sizes.prompt)
    net.hybridize(bool(hybrid))
    return lambda: net.generate(prompt, sizes.new, stop_at=None).asnumpy()


def _torch_model(torch, sizes):
    """The same layers as nbnet's, with the same dropout."""
    nn, F, units = torch.nn, torch.nn.functional, sizes.units

    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.project = nn.Sequential(nn.LayerNorm(units), nn.Linear(units, 3 * units))
            self.join = nn.Sequential(nn.Linear(units, units), nn.Dropout(0.1))
            wider = nn.Linear(units, 4 * units), nn.GELU("tanh"), nn.Linear(4 * units, units)
            self.mlp = nn.Sequential(nn.LayerNorm(units), *wider, nn.Dropout(0.1))

        def forward(self, x, cache, start):
            parts = self.project(x).unflatten(-1, (3, sizes.heads, -1)).permute(2, 0, 3, 1, 4)
            pairs, end = parts[1:], start + x.shape[1]
            if cache is not None:
                cache[:, :, :, start:end] = pairs
                pairs = cache[:, :, :, :end]
            mixed = F.scaled_dot_product_attention(
                parts[0], *pairs, dropout_p=0.1 * self.training, is_causal=start == 0
            )
            x = x + self.join(mixed.transpose(1, 2).flatten(2))
            return x + self.mlp(x)

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.words = nn.Parameter(0.02 * torch.randn(sizes.vocabulary, units))
            self.places = nn.Parameter(0.02 * torch.randn(sizes.length, units))
            self.layers = nn.ModuleList(Layer() for _ in range(sizes.layers))
            self.norm = nn.LayerNorm(units)

        def forward(self, tokens, caches=None, start=0):
            x = F.embedding(tokens, self.words) + self.places[start : start + tokens.shape[1]]
            x = F.dropout(x, 0.1, self.training)
            for index, layer in enumerate(self.layers):
                x = layer(x, None if caches is None else caches[index], start)
            return F.linear(self.norm(x if caches is None else x[:, -1:]), self.words)

    return Model()


def train_torch(torch, sizes):
    from workloads_torch import training_step

    tokens = torch.tensor(_tokens(sizes, sizes.batch, sizes.length + 1))
    return training_step(0, _torch_model(torch, sizes), tokens[:, :-1], tokens[:, 1:], "adam")


def generate_torch(torch, sizes):
    net, prompt = _torch_model(torch, sizes).eval(), torch.tensor(_tokens(sizes, 1, sizes.prompt))
    room = (sizes.heads, sizes.prompt + sizes.new, sizes.units // sizes.heads)

    @torch.no_grad()
    def step():
        caches, tokens, start, found = torch.zeros(sizes.layers, 2, 1, *room), prompt, 0, []
        for _ in range(sizes.new):
            tokens, start = net(tokens, caches, start).argmax(-1), start + tokens.shape[1]
            found.append(tokens.item())  # nbnet too reads each one, to see whether it is the end
        return found

    return step


WORKLOADS = {
    "gpt2_train": (train_nbnet, train_torch),
    "gpt2_generate": (generate_nbnet, generate_torch),
}
