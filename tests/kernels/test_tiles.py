"""The micro-kernel of other processors: it compiles for them, and its shapes work on this one."""

import ctypes
import re

import numpy as np
import pytest
from llvmlite import binding

from nbnet._core.backends.cpu.native.inner_tile import InnerTile
from nbnet._core.backends.cpu.native.jit import optimize
from nbnet._core.backends.cpu.native.paired_tile import PairedTile
from nbnet._core.backends.cpu.native.tiles import tiles_for

PROCESSORS = {
    "AVX-512": (16, "x86_64-unknown-linux-gnu", "skylake-avx512", r"vfmadd231ps"),
    "NEON": (4, "aarch64-unknown-linux-gnu", "neoverse-n1", r"fmla"),
}
CASES = [
    pytest.param(name, tile, id=f"{name}-{tile.rows}x{tile.width}")
    for name, (lanes, *_) in PROCESSORS.items()
    for tile in tiles_for(lanes, 32)
]


def assembly(tile, triple, cpu):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, opt=2)
    module = tile.module("tile")
    optimize(module, machine)
    return machine.emit_assembly(module)


def call(routine, *words):
    words = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in words]
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(words))(routine.address)(*words)


@pytest.mark.parametrize("name, tile", CASES)
def test_it_cross_compiles_to_vector_multiply_adds(name, tile):
    _, triple, cpu, instruction = PROCESSORS[name]
    lines = [line for line in assembly(tile, triple, cpu).splitlines() if instruction in line]
    assert len(lines) >= tile.rows * tile.vectors
    assert all("zmm" in line or ".4s" in line for line in lines)


@pytest.mark.parametrize("name, tile", CASES)
def test_its_shapes_multiply_correctly_here(name, tile):
    random, width = np.random.default_rng(0), tile.width
    for m, depth, n, add in (1, 1, 1, 0), (tile.rows, 7, width, 1), (23, 31, 2 * width + 3, 1):
        count = -(-n // width)
        a, b = random.random((m, depth), "f4"), random.random((depth, count * width), "f4")
        c, bias = random.random((m + 1, n + 5), "f4"), random.random(n, "f4")
        expected = c.copy()
        expected[:m, :n] = add * c[:m, :n] + a @ b[:, :n] + bias
        panels = b.reshape(depth, count, width).swapaxes(0, 1).copy()
        a_rows, c_rows, steps = np.arange(m) * depth, np.arange(m) * (n + 5), np.arange(depth)
        words = (a, a_rows, m, steps, depth, panels, depth * width, c, c_rows, n, bias, add)
        call(tile, *words, 0, 0, 0, 0)
        np.testing.assert_allclose(c, expected, rtol=1e-5)


@pytest.mark.parametrize("name", PROCESSORS)
def test_the_tile_that_packs_nothing(name):
    lanes, triple, cpu, instruction = PROCESSORS[name]
    tile, random = InnerTile(lanes=lanes), np.random.default_rng(0)
    assert assembly(tile, triple, cpu).count(instruction) >= tile.rows * tile.width
    for m, depth, n, add in (1, 1, 1, 0), (3, 64, 4, 1), (8, 101, 11, 1):
        a, b = random.random((m, depth), "f4"), random.random((n, depth), "f4")
        c, bias = random.random((m + 1, n + 5), "f4"), random.random(n, "f4")
        expected = c.copy()
        expected[:m, :n] = add * c[:m, :n] + a @ b.T + bias
        a_rows, c_rows, steps = np.arange(m) * depth, np.arange(m) * (n + 5), np.arange(depth)
        words = (a, a_rows, m, steps, depth, b, depth * tile.width, c, c_rows, n, bias, add)
        call(tile, *words)
        np.testing.assert_allclose(c, expected, rtol=1e-5)


def test_the_paired_tile_keeps_its_sums_in_the_registers_of_avx_512():
    text = assembly(PairedTile(8, 2, lanes=16), "x86_64-unknown-linux-gnu", "znver4")
    [loop] = [block for block in re.split(r"^\.LBB", text, flags=re.M) if "vsubps" in block]
    assert loop.count("vfmadd") == 4 * 8 * 3
    assert not re.search(r"zmm.*(Spill|Reload)", loop)
