"""Exchanges within a warp: each lane offers a word, waits for the rest, and reads theirs."""

from .control import wait_for_warp
from .table import Use, instruction

# The lane to read, and whether it is within the part of the warp from `first` to `bound`.
_SHUFFLES = {
    "up": ("lane - step", "source >= bound"),
    "down": ("lane + step", "source <= bound"),
    "bfly": ("lane ^ step", "source <= bound"),
    "idx": ("first | step & ~parts", "source <= bound"),
}


@instruction("shfl", modifiers=["sync", *_SHUFFLES], floats=False)
def shuffle(x: Use) -> str:
    target, _, flag = x.operands[0].partition("|")
    source, is_inside = _SHUFFLES[x.modifiers[-1]]
    return f"""
        thread->offered = {x[1]}; {wait_for_warp(x)}
        int lane = thread->number % 32, step = {x[2]} % 32, parts = ({x[3]} >> 8) % 32;
        int first = lane & parts, bound = first | {x[3]} % 32 & ~parts;
        int source = {source}, is_inside = {is_inside};
        {x.names.write(target.strip(), "b32", "thread->seen[is_inside ? source : lane]")}
        {x.names.write(flag.strip() or "_", "pred", "is_inside")}
    """


_VOTES = {"ballot": "ayes", "any": "ayes != 0", "all": "noes == 0", "uni": "!ayes || !noes"}


@instruction("vote", modifiers=["sync", *_VOTES], floats=False)
def vote(x: Use) -> str:
    return f"""
        thread->offered = {x.source(1, "pred")}; {wait_for_warp(x)}
        u32 ayes = lanes_that_offered(thread, 1), noes = lanes_that_offered(thread, 0);
        {x.result(_VOTES[x.modifiers[-1]])}
    """
