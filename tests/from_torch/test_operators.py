"""PyTorch's functions, converted: values, types and gradients, as a graph and call by call."""

import pytest

import nbnet as mx

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.torch, pytest.mark.slow]

from tests.from_torch.support import check  # noqa: E402

F, nn = torch.nn.functional, torch.nn


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, i):
        return self.function(x, i)


def written(x, i):
    y = x.clone()
    y[:, 1] = 2
    y[..., ::2] += x[..., 1::2]
    y[y > 1] = 0.5
    y[:, :, [0, 3]] = x[:, :, 1:3]
    y.diagonal(0, 2, 3).mul_(3)
    return y.relu_()


def cut_off(x, i):
    with torch.no_grad():
        scale = x.abs().sum(-1, keepdim=True)
    return x / scale + x.detach() * x + x.data * x


def attended(x, i):
    attend, few = F.scaled_dot_product_attention, x[:, :, :3]
    return (
        attend(few, x, x, is_causal=True),
        attend(x[0], x[1], x[1], x[0, 0, :, :5], scale=0.3),
        attend(x, x[:, :2], x[:, 2:], i[..., :5] > 0, enable_gqa=True),
        attend(x, x[:1], x[:1], torch.full((5, 5), -torch.inf).triu(1)),
        attend(x, x, x, torch.ones(5, 5, dtype=torch.bool).triu()),
    )


def each(names, call, home=torch):
    return lambda x, i: [call(getattr(home, name), x, i) for name in names.split()]


MODES = ("zeros", "border", "reflection")
# `x` has floats and `i` integers from 0 to 3, both of shape (batch, 4, 5, 6).
CASES = {
    "unary": each(
        "abs neg sin cos tan sinh cosh tanh atan asinh exp exp2 expm1 erf erfc sigmoid sign floor "
        "ceil round trunc frac square isnan isinf isfinite logical_not reciprocal nan_to_num sinc",
        lambda f, x, i: f(x),
    ),
    "domains": each(
        "asin acos atanh log log2 log10 log1p sqrt rsqrt erfinv lgamma logit",
        lambda f, x, i: f(x.sigmoid()),
    ),
    "binary": each(
        "add sub mul div atan2 maximum minimum fmax fmin fmod remainder eq ne lt le gt ge rsub "
        "logical_and logical_or logical_xor copysign xlogy",
        lambda f, x, i: f(x, i[:, :1] + 1),
    ),
    "integers": each(
        "add mul div floor_divide fmod remainder bitwise_and bitwise_or bitwise_xor pow eq",
        lambda f, x, i: (f(i - 2, i + 1), f(i.int(), 2)),
    ),
    "promotion": lambda x, i: (
        *(i * 0.5, i > 1.5, i.sqrt(), 2**x, 1 - i, 1 / (i + 1), x.double() + x, (i > 0) + (i > 2)),
        *((i > 1) * x, (i > 1) * 2, ~(i > 1), (i > 1) & (x > 0), (x * 3).long(), x.bool()),
        *(torch.div(i - 2, 2, rounding_mode="trunc"), torch.cat([i, x]), i.byte() + 1, i << 2),
        *(x.add(x, alpha=3), torch.where(i > 1, x, 0), torch.where(i > 1, 1, 2.5), (i > 0) * True),
    ),
    "activations": each(
        "relu relu6 gelu silu elu selu celu leaky_relu hardtanh hardswish hardsigmoid softplus "
        "softsign mish logsigmoid tanhshrink hardshrink softshrink glu normalize",
        lambda f, x, i: f(x * 3),
        F,
    ),
    "kinks": lambda x, i: [
        f(x - x.detach() + i)
        for f in (F.relu, F.hardtanh, abs, F.leaky_relu, lambda y: y.clamp(1, 2))
    ],
    "ties": lambda x, i: [
        f(x - x.detach() + i)
        for f in (
            *(torch.max, lambda y: y.amax(-1), lambda y: y.amin((1, 2)), lambda y: y.max(-1)),
            *(lambda y: y.maximum(y.flip(-1) * 1), lambda y: F.max_pool2d(y, 2)),
            lambda y: y.sort(stable=True, descending=True),
        )
    ],
    "limits": lambda x, i: (
        *(x.clamp(min=0), x.clamp(x.flip(0), x.new_ones(())), i.clamp(max=2), x.lerp(i * 1.0, 0.2)),
        *(
            F.prelu(x, x[0, :, 0, 0]),
            x.masked_fill(i == 0, -torch.inf),
            F.gelu(x, approximate="tanh"),
        ),
    ),
    "reductions": each(
        "sum mean prod amax amin var std logsumexp argmax argmin any all max min var_mean",
        lambda f, x, i: (f(x, 1), f(x, dim=-1, keepdim=True)),
    ),
    "totals": lambda x, i: (
        *(x.sum(), x.mean((0, 2)), x.min(), x.argmax(), (i > 0).sum(), i.int().sum(1), i.any()),
        *(x.norm(), x.norm(1, -1), x.norm(torch.inf, 1), x.norm(3, (1, 2)), x.var(correction=0)),
        *(x.cumsum(1), (i > 0).cumsum(-1), x.cumprod(2), x.softmax(1), x.log_softmax(-1)),
        *(x.sort(1), x.topk(2), x.topk(2, 1, largest=False), x.argsort(), x.diff()),
    ),
    "shapes": lambda x, i: (
        *(x.flatten(1), x.view(-1, 6), x.mT, x.permute(3, 0, 1, 2), x[:, :1].squeeze(), x[None]),
        *(x[:, :1].expand(2, -1, 3, -1, -1), x.repeat(2, 1, 1, 2), x.flip(1, 2), x.roll(2, -1)),
        *(x.chunk(3, -1), x.split([1, 3], 1), x.unbind(1), torch.stack([x, x], -1), x[:, -1]),
        *(x[..., 1:-1:2], x.repeat_interleave(2, 1), x.tril(), x.triu(1), x.diagonal(1, 2, 3)),
        *(x.unfold(-1, 3, 2), F.pixel_shuffle(x, 2), x.unflatten(-1, (2, 3)), x.narrow(1, 1, 2)),
        *(x.as_strided((2, 3), (5, 2), 1), x[:, :0].sum(1), x.sum().view(1), x),
    ),
    "padding": lambda x, i: [
        *(
            F.pad(x, (1, 2, 2, 0), mode)
            for mode in ("constant", "reflect", "replicate", "circular")
        ),
        *(F.pad(x, (-1, 2, 1, -2), value=3), F.pad(i, (1, 0)), F.pad(i > 0, (0, 1), value=True)),
    ],
    "reading": lambda x, i: (
        *(x.gather(-1, i), x.gather(1, i[:, :2, :3]), x[:, i[0, 0, 0]], x[..., i[0, 0], i[0, 1]]),
        *(x[:, i[0, 0] - 2, :, i[0, 1]], x.index_select(2, i[0, 0, 0]), F.one_hot(i, 5)),
        *(F.embedding(i, x[0, 0], padding_idx=1), F.embedding(i, x[0, 0], scale_grad_by_freq=True)),
        *(torch.bucketize(x, torch.tensor([-1.0, 0, 1])), x.take_along_dim(i, 2), x.take(i)),
    ),
    "bags": lambda x, i: [
        F.embedding_bag(
            i[0, 0].flatten(), x[0, 0], torch.tensor([0, 2, 2, 9]), mode=m, padding_idx=1
        )
        for m in ("sum", "mean", "max")
    ],
    "scattering": lambda x, i: (
        *(
            x.scatter(-1, x.argsort()[..., :2], x[..., :2]),
            x.scatter(1, i, 2.0),
            x.scatter_add(2, i, x),
        ),
        *(x.index_add(3, i[0, 0, 0], x), x.index_put((i[0, 0, 0] % 2,), x[0], accumulate=True)),
        *(x.scatter_reduce(3, i, 2 * x, how) for how in ("sum", "mean", "amax", "amin")),
        *(x.masked_scatter(i > 1, x), x.index_fill(1, i[0, 0, 0], 1)),
    ),
    "writing": written,
    "cut_off": cut_off,
    "creation": lambda x, i: (
        *(torch.arange(x.shape[0]), torch.arange(0, 1, 0.3), torch.linspace(0, 1, 4), torch.eye(3)),
        *(torch.ones_like(i), x.new_full((2,), 3), torch.zeros(x.shape[0], 2), x * x.shape[0]),
        *(torch.tensor([1, -torch.inf, 3]), x / x.shape[0] ** 0.5, torch.full((2,), True)),
    ),
    "products": lambda x, i: (
        *(
            x @ x.mT,
            x @ x[0, 0, 0],
            torch.einsum("bhik,bhjk->bij", x, x),
            x[0, 0, 0].outer(x[0, 1, 0]),
        ),
        *(torch.baddbmm(x[0, :, :, :5], x[0], x[1].mT, beta=2, alpha=3), F.linear(x, x[0, 0])),
        *(torch.cdist(x[0], x[1]), F.pdist(x[0, 0]), F.cosine_similarity(x, x.flip(0))),
    ),
    "losses": lambda x, i: (
        F.cross_entropy(x, i[:, 0], ignore_index=2, label_smoothing=0.1),
        F.cross_entropy(x[:, :, 0, 0], i[:, 0, 0, 0], x[0, :, 0, 0].detach().abs()),
        *(F.mse_loss(x, i * 1.0), F.smooth_l1_loss(x, i * 1.0)),
        F.binary_cross_entropy_with_logits(x, i / 3),
    ),
    "pooling": lambda x, i: (
        *(F.max_pool2d(x, 2, 2, 1, ceil_mode=True), F.max_pool2d(x, 2, 1, dilation=2)),
        *(F.max_pool2d(x, 3, 2, 1, return_indices=True), F.max_pool1d(x[0], 2), F.max_pool3d(x, 2)),
        *(F.avg_pool2d(x, 3, 2, 1, True, counted) for counted in (True, False)),
        *(F.avg_pool1d(x[0], 2), F.avg_pool3d(x, 2), F.avg_pool2d(x, 2, divisor_override=3)),
        *(F.avg_pool2d(x, 50, ceil_mode=True), F.max_pool2d(x, (50, 2), ceil_mode=True)),
        *(F.adaptive_avg_pool2d(x, size) for size in (1, (3, 4), 7)),
        *(F.adaptive_avg_pool1d(x[0], 4), F.adaptive_avg_pool3d(x, 2), F.lp_pool2d(x, 2, 2)),
        *(F.adaptive_max_pool2d(x, (3, 4), True), F.adaptive_max_pool1d(x[0], 1)),
        F.fold(F.unfold(x, 2, padding=1), (5, 6), 2, padding=1),
    ),
    "resizing": lambda x, i: [
        *(F.interpolate(x, scale_factor=k) for k in (2, 1.5, 0.5)),
        *(F.interpolate(x, (7, 4), mode=m) for m in ("nearest", "nearest-exact", "area")),
        *(
            F.interpolate(x, (7, 4), None, m, a)
            for m in ("bilinear", "bicubic")
            for a in (False, True)
        ),
        *(F.interpolate(x[0], None, 1.7, "linear"), F.interpolate(x[None], None, 2, "trilinear")),
        # Where a factor leaves a size as it is, PyTorch's gradient is not that of its output.
        F.interpolate(x.detach(), None, 1.1, "bilinear"),
        *(F.interpolate(y.detach(), None, 1.1) for y in (x, x[0], x.repeat(1, 1, 30, 1))),
    ],
    "sampling": lambda x, i: [
        *(F.grid_sample(x, x[..., :2], "bilinear", m, a) for m in MODES for a in (False, True)),
        *(F.grid_sample(x, x[..., :2], m, "zeros", False) for m in ("nearest", "bicubic")),
        F.grid_sample(x, F.affine_grid(x[:, 0, :2, :3], x.shape, False), align_corners=False),
    ],
    "attention": attended,
    "by_values": lambda x, i: (x[i > 1] * 2, i.nonzero(), x.masked_select(x > 0).sum()),
}
LAYERS = {
    "convolutions": lambda: [
        nn.Conv1d(4, 6, 3, 2, 1, groups=2), nn.Conv2d(4, 2, (2, 3), 1, "same", (1, 2)),
        nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect", bias=False), nn.Conv3d(4, 2, 2),
        nn.ConvTranspose1d(4, 2, 3, 2), nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2),
    ],
    "norms": lambda: [
        nn.BatchNorm1d(4, momentum=0.3), nn.BatchNorm2d(4, affine=False), nn.BatchNorm3d(4),
        nn.BatchNorm2d(4, track_running_stats=False), nn.InstanceNorm2d(4, affine=True),
        nn.InstanceNorm1d(4, track_running_stats=True), nn.GroupNorm(2, 4), nn.LayerNorm((5, 6)),
        nn.LayerNorm(6, elementwise_affine=False), nn.RMSNorm(6), nn.LocalResponseNorm(3),
    ],
    "called_twice": lambda: [nn.BatchNorm2d(4)] * 2,
    "wrapped": lambda: [
        nn.utils.parametrizations.weight_norm(nn.Linear(6, 3)),
        nn.utils.parametrizations.spectral_norm(nn.Linear(6, 3)),
    ],
}  # fmt: skip


class Layers(nn.ModuleList):
    def forward(self, x, i):
        by_rank = {"1d": x[:, :, 0], "3d": torch.stack([x, x * x], 2)}
        return [layer(by_rank.get(type(layer).__name__[-2:], x)) for layer in self]


def inputs(batch):
    return torch.randn(batch, 4, 5, 6, requires_grad=True), torch.randint(4, (batch, 4, 5, 6))


@pytest.mark.parametrize("name", CASES)
def test_functions(name):
    torch.manual_seed(0)
    module = Function(CASES[name])
    net = mx.from_torch(module, *inputs(2))
    for batch in (2, 3):
        check(net, module, *inputs(batch))
    net.hybridize(False)
    check(net, module, *inputs(2))


@pytest.mark.parametrize("hybridized", [True, False])
@pytest.mark.parametrize("name", LAYERS)
def test_layers_in_both_modes_and_their_buffers(name, hybridized):
    torch.manual_seed(0)
    module = Layers(LAYERS[name]())
    for each in module.parameters():
        nn.init.normal_(each)
    net = mx.from_torch(module, *inputs(2))
    net.hybridize(hybridized)
    for batch, training in ((2, True), (3, True), (400, True), (2, False)):
        check(net, module, *inputs(batch), training=training)
    torch.testing.assert_close(net.state_dict(), module.state_dict(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.RNN(6, 3, nonlinearity="relu", bias=False),
        lambda: nn.GRU(6, 3, 2, bidirectional=True),
        lambda: nn.LSTM(6, 4, 2, proj_size=3),
        lambda: nn.LSTMCell(6, 3),
        lambda: nn.GRUCell(6, 3),
    ],
)
def test_recurrent_layers_without_a_batch(make):
    module, x = make(), torch.randn(5, 6)
    check(mx.from_torch(module, x), module, x)


def test_random_functions_draw_anew_from_the_right_distribution():
    def draws(x, i):
        coins = torch.empty_like(x).bernoulli_(0.2)
        return torch.randn_like(x), torch.rand(x.shape), coins, torch.randint(3, 6, x.shape)

    x, i = torch.zeros(200, 100), torch.zeros(1)
    net = mx.from_torch(Function(draws), x, i)
    first, second = (net(mx.np.array(x.numpy()), mx.np.zeros(1)) for _ in range(2))
    for a, b, mean in zip(first, second, (0, 0.5, 0.2, 4), strict=True):
        assert abs(a.asnumpy().mean() - mean) < 0.04 and (a != b).any()


def test_erfc_keeps_its_digits_far_out():
    x = torch.tensor([-torch.inf, -3, 0, 2.9, 3.1, 6, 20, torch.inf], dtype=torch.float64)
    net = mx.from_torch(Function(lambda x, i: x.erfc()), x, x)
    found = net(*[mx.np.array(x.numpy(), "float64")] * 2).asnumpy()
    assert found == pytest.approx(x.erfc().numpy(), rel=1e-10, abs=0)


def test_one_hot_of_a_large_vocabulary_needs_no_square_table():
    i = torch.tensor([7, 499_999])
    net = mx.from_torch(Function(lambda x, i: F.one_hot(i, 500_000)), i, i)
    found = net(*[mx.np.array(i.numpy(), "int64")] * 2).asnumpy()
    assert found.nonzero()[1].tolist() == i.tolist()
