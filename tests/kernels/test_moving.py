"""Operators that only move elements keep every bit of a large array, whatever its type."""

import numpy as np
import pytest

import nbnet as mx

SHAPE = (6, 70, 130)
MOVES = {
    "join": lambda m, x: m.concatenate([x, x]),
    "join last": lambda m, x: m.concatenate([x, x], axis=-1),
    "stack": lambda m, x: m.stack([x, x], axis=1),
    "split": lambda m, x: m.split(x, 2)[1],
    "rows": lambda m, x: x[1:].copy(),
    "steps": lambda m, x: x[:, ::-2, 3:],
    "transpose": lambda m, x: m.transpose(x, (2, 0, 1)),
    "take": lambda m, x: m.take(x, m.array([5, 0, 5], dtype="int64"), axis=0),
    "tile": lambda m, x: m.tile(x, (2, 1, 1)),
    "repeat": lambda m, x: m.repeat(x, 2, axis=1),
    "roll": lambda m, x: m.roll(x, 2, axis=0),
    "pad": lambda m, x: m.pad(x, ((1, 0), (0, 0), (0, 0))),
    "broadcast": lambda m, x: m.broadcast_to(x, (2, *SHAPE)),
}
TYPES = ["bool", "int8", "uint8", "int32", "int64", "float16", "float32", "float64"]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("move", MOVES)
def test_every_bit_is_kept(move, dtype):
    bits = np.random.default_rng(0).integers(-(2**63), 2**63, SHAPE)
    x = bits > 0 if dtype == "bool" else bits.astype(f"i{np.dtype(dtype).itemsize}").view(dtype)
    x = np.where(x == x, x, np.ones_like(x))  # a NaN's payload may change
    found, wanted = MOVES[move](mx.np, mx.np.array(x, dtype=dtype)).asnumpy(), MOVES[move](np, x)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    assert found.tobytes() == wanted.tobytes()
