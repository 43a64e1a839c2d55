"""Seeded calls on arrays of random rank, sizes and types, empty and 0-d ones among them."""

import random
import warnings

import numpy
import pytest

import nbnet as mx
from nbnet import np

TYPES = ("float32", "float64", "float16", "int32", "int64", "int8", "bool")


class Draws(random.Random):
    def shape(self):
        return tuple(self.choices((0, 1, 2, 3), (1, 3, 5, 5), k=self.randint(0, 4)))

    def array(self, shape=None, dtype=None):
        rng = numpy.random.default_rng(self.getrandbits(32))
        values = rng.integers(-3, 4, self.shape() if shape is None else shape)
        return numpy.asarray(values).astype(dtype or self.choice(TYPES))

    def axis(self, x):
        return self.randint(-x.ndim, x.ndim - 1) if x.ndim else 1

    def axes(self, x):
        several = tuple(self.sample(range(x.ndim), self.randint(0, x.ndim)))
        return self.choice([None, self.axis(x), several])

    def like(self, x):
        """An array that broadcasts to `x`."""
        sizes = x.shape[self.randint(0, x.ndim) :]
        return self.array(tuple(self.choice((1, size, size)) for size in sizes))

    def key(self, x):
        def item(size):
            ends = [None, *range(-size - 1, size + 2)]
            choices = [slice(self.choice(ends), self.choice(ends), self.choice([None, 2, -1]))] * 2
            if size:
                choices += [self.randrange(-size, size), self.choices(range(-size, size), k=2)]
                choices += [[True, *self.choices([True, False], k=size - 1)]]
            return self.choice(choices)

        count = self.randint(0, x.ndim)
        front = [item(size) for size in x.shape[:count]]
        key = self.choice([front, [..., *map(item, x.shape[count:])]])
        for _ in range(self.randint(0, 2)):
            key.insert(self.randint(0, len(key)), None)
        return tuple(key)


def of_one(*arguments, **keywords):
    def draw(d):
        x = d.array()
        return [x, *(each(d, x) for each in arguments)], {k: f(d, x) for k, f in keywords.items()}

    return draw


def some(*choices):
    return lambda d, x: d.choice(choices)


def several(d):
    x = d.array()
    return [[x, d.array(x.shape), x]], {}


def contraction(d):
    sizes = {label: d.choice((1, 2, 3, 0)) for label in "abcd"}
    inputs = ["".join(d.choices("abcd", k=d.randint(0, 3))) for _ in range(d.randint(1, 3))]
    used = sorted(set("".join(inputs)))
    result = d.choice(["", "->" + "".join(d.sample(used, d.randint(0, len(used))))])
    operands = [d.array([sizes[label] for label in each], "float32") for each in inputs]
    return [",".join(inputs) + result, *operands], {"optimize": d.random() < 0.5}


def product(d):
    a, b = d.shape(), list(d.shape())
    if a and b:
        b[-min(len(b), 2)] = a[-1]
    dtype = d.choice(TYPES)
    return [d.array(a, dtype), d.array(b, dtype)], {}


REDUCING = of_one(axis=Draws.axes, keepdims=some(False, True))
CALLS = {
    **dict.fromkeys(["sum", "mean", "max", "min", "var", "std", "all", "any"], REDUCING),
    **dict.fromkeys(["argmax", "argmin", "cumsum", "sort", "expand_dims"], of_one(Draws.axis)),
    **dict.fromkeys(["add", "multiply", "maximum", "less", "equal"], of_one(Draws.like)),
    **dict.fromkeys(["vstack", "hstack", "dstack", "stack", "concatenate"], several),
    **dict.fromkeys(["abs", "ravel", "transpose", "unique", "tril", "diag", "trace"], of_one()),
    **dict.fromkeys(["dot", "matmul"], product),
    "einsum": contraction,
    "where": of_one(Draws.like, Draws.like),
    "flip": of_one(Draws.axes),
    "squeeze": of_one(Draws.axes),
    "swapaxes": of_one(Draws.axis, Draws.axis),
    "moveaxis": of_one(Draws.axis, Draws.axis),
    "diagonal": of_one(some(-1, 0, 2), Draws.axis, Draws.axis),
    "roll": of_one(some(-4, 1, 3), Draws.axis),
    "diff": of_one(some(1, 2), Draws.axis),
    "tile": of_one(some(0, 2, (2, 1), (1, 2, 1, 1, 2))),
    "repeat": of_one(some(0, 1, 2), Draws.axis),
    "array_split": of_one(some(1, 2, 4, [1], [2, 1]), Draws.axis),
    "take": of_one(some(0, [1, -1], [[2]]), Draws.axis),
    "delete": of_one(some(0, [1, -1], slice(1, None)), Draws.axis),
    "insert": of_one(some(0, -1, [1, 0], slice(2)), some(1), Draws.axis),
    "pad": of_one(some(1, (0, 3)), some("constant", "edge", "reflect", "symmetric", "maximum")),
    "reshape": of_one(some(-1, (2, -1), (-1, 1, 3), (), (0,))),
}


def converted(value):
    if isinstance(value, list):
        return list(map(converted, value))
    return np.array(value) if isinstance(value, numpy.ndarray) else value


def agree(ours, numpys, what):
    """Both give the same. Where NumPy refuses, nbnet either has an answer or says why not."""
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = numpys()
    except (ValueError, IndexError, TypeError):
        try:
            ours()
            mx.nd.waitall()
        except mx.MXNetError:
            return False
        return False
    found = ours()
    pairs = zip(found, expected, strict=True) if isinstance(found, list) else [(found, expected)]
    for array, values in pairs:
        assert array.shape == numpy.shape(values), what
        assert array.asnumpy().dtype.kind == values.dtype.kind, what
        numpy.testing.assert_allclose(array.asnumpy(), values, 5e-3, 1e-6, err_msg=what)
    return True


@pytest.mark.parametrize("name", CALLS)
def test_functions(name, count=30):
    draws, compared = Draws(name), 0
    for _ in range(count):
        args, kwargs = CALLS[name](draws)
        compared += agree(
            lambda: getattr(np, name)(*converted(args), **kwargs),  # noqa: B023
            lambda: getattr(numpy, name)(*args, **kwargs),  # noqa: B023
            f"{args} {kwargs}",
        )
    assert compared > count / 6


def test_indexing(count=200):
    draws, compared = Draws(0), 0
    for _ in range(count):
        x = draws.array(dtype="float32")
        key, ours = draws.key(x), np.array(x)
        what, symbol = f"{x.shape} {key}", mx.sym.var("x").as_np_ndarray()
        if agree(lambda: ours[key], lambda: x[key], what):  # noqa: B023
            assert agree(lambda: symbol[key].eval(x=ours), lambda: [x[key]], what)  # noqa: B023
            new = draws.array(x[key].shape[-1:], "float32")
            x[key], ours[key] = new, np.array(new)
            numpy.testing.assert_array_equal(ours.asnumpy(), x, what)
            compared += 1
    assert compared > count / 2


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_functions_at_length(name):
    test_functions(name, 400)


@pytest.mark.slow
def test_indexing_at_length():
    test_indexing(3000)
