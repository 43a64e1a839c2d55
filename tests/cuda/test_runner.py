"""The PTX runner finds what it is there to find, and runs what nbnet's kernels do not use yet."""

import numpy as np
import pytest

from tests.cuda.support import needs_the_runner

pytestmark = [pytest.mark.gpu, needs_the_runner]

# `%own` is the address of the thread's word of the array, and `%x` starts as that word.
KERNEL = """
.version 8.0
.target sm_90
.address_size 64
.visible .entry example(.param .u64 array) {
    .reg .b64 %array, %own;
    .reg .b32 %me, %x, %y, %slot;
    .reg .b16 %h<2>;
    .reg .pred %p;
    .shared .align 4 .b8 room[256];
    ld.param.u64 %array, [array];
    mov.u32 %me, %tid.x;
    mad.wide.u32 %own, %me, 4, %array;
    ld.global.b32 %x, [%own];
    BODY
    st.global.b32 [%own], %x;
    ret;
}
"""
NUMBERS = np.arange(64, dtype="i4")


def ran(body, given=NUMBERS, backwards=False, device=0):
    from tests.ptx_runner import machine, memory

    block = memory.Block(given.nbytes, 0)
    array = memory.bytes_at(block.ptr, given.nbytes, 0).view(given.dtype)
    array[:] = given
    kernel = machine.Kernel(KERNEL.replace("BODY", body))
    kernel.launch(1, len(given), [block.ptr], device, backwards)
    return array.copy()


MIRROR = """
    mov.u32 %y, room; mad.lo.u32 %slot, %me, 4, %y; st.shared.b32 [%slot], %x; {}
    mad.lo.s32 %slot, %me, -4, %y; ld.shared.b32 %x, [%slot+252];
"""


def test_a_missing_barrier_shows_in_either_order():
    for backwards in False, True:
        assert (ran(MIRROR.format("bar.sync 0;"), backwards=backwards) == NUMBERS[::-1]).all()
        wrong = ran(MIRROR.format(""), backwards=backwards) != NUMBERS[::-1]
        assert wrong.tolist() == [not backwards] * 32 + [backwards] * 32


@pytest.mark.parametrize(
    "body, problem",
    [
        ("ld.global.b32 %x, [%own+4];", "an illegal address"),
        ("st.global.b32 [%own+-4], %x;", "an illegal address"),
        ("ld.shared.b32 %x, [room+256];", "an illegal address"),
        ("ld.global.b32 %x, [%array+2];", "a misaligned address"),
        ("setp.lt.u32 %p, %me, 40; @%p bar.sync 0;", "a barrier that not all"),
        ("setp.lt.u32 %p, %me, 8; @%p bar.warp.sync -1; bar.sync 0;", "a barrier that not all"),
        ("add.s32 %x, %own, 1;", "ptxas failed"),
        ("brev.b32 %x, %x;", "does not know the instruction `brev.b32`"),
        ("add.sat.s32 %x, %x, 1;", "does not know the instruction `add.sat.s32`"),
    ],
)
def test_it_refuses(body, problem):
    with pytest.raises(RuntimeError, match=problem):
        ran(body)


def test_memory_that_is_freed_or_another_gpus_is_refused():
    from tests.ptx_runner import machine, memory

    with pytest.raises(RuntimeError, match="another GPU's memory"):
        ran("", device=1)
    with pytest.raises(RuntimeError, match="an illegal address"):
        machine.Kernel(KERNEL.replace("BODY", "")).launch(1, 1, [memory.Block(4, 0).ptr], 0)


LANE = NUMBERS % 32


@pytest.mark.parametrize(
    "body, expected",
    [
        ("shfl.sync.down.b32 %x, %x, 3, 31, -1;", NUMBERS + 3 * (LANE < 29)),
        (
            "shfl.sync.up.b32 %y|%p, %x, 2, 0, -1; selp.b32 %x, %y, -1, %p;",
            np.where(LANE < 2, -1, NUMBERS - 2),
        ),
        ("shfl.sync.bfly.b32 %x, %x, 16, 31, -1;", NUMBERS ^ 16),
        ("shfl.sync.idx.b32 %x, %x, 1, 0x181F, -1;", NUMBERS // 8 * 8 + 1),
        ("setp.lt.u32 %p, %x, 35; vote.sync.ballot.b32 %x, %p, -1;", np.repeat([-1, 7], 32)),
        (
            "atom.shared.exch.b32 %y, [room], 0; bar.sync 0; atom.shared.add.u32 %x, [room], 1;",
            NUMBERS,
        ),
    ],
)
def test_threads_work_together(body, expected):
    assert ran(body).tolist() == expected.tolist()


@pytest.mark.parametrize("kind", ["f16", "bf16"])
def test_half_types_round_to_even(kind):
    import ml_dtypes

    half = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}[kind]
    x = np.array(
        [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 0.1, -3e-6, 1e-39, 7e4, 3.4e38, np.nan], "f4"
    )
    body = "cvt.rn.T.f32 %h0, %x; add.T %h1, %h0, %h0; cvt.f32.T %x, %h1;".replace("T", kind)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(ran(body, x), (x.astype(half) + x.astype(half)).astype("f4"))


@pytest.mark.parametrize("code, name", [(2, "float16"), (14, "bfloat16")])
def test_products_of_half_types_are_summed_in_float32(code, name):
    from cupy_backends.cuda.libs import cublas

    from tests.ptx_runner import contexts, memory

    device, numbers = contexts.current(), np.array([0, 1], "f4")
    ones, out = memory.Block(8192, device), memory.Block(2, device)
    memory.bytes_at(ones.ptr, 8192, device).view(name)[:] = 1
    a, b, c = (ones.ptr, code, 1, 0), (ones.ptr, code, 4096, 0), (out.ptr, code, 1, 0)
    zero, one = numbers.ctypes.data, numbers.ctypes.data + 4
    cublas.gemmStridedBatchedEx(device, 0, 0, 1, 1, 4096, one, *a, *b, zero, *c, 1, 68, -1)
    assert memory.bytes_at(out.ptr, 2, device).view(name)[0] == 4096
