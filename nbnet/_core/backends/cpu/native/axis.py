"""Reading an Axis inside a task, so that one task serves many layouts."""

from .compile import helper
from .raw import Ints


@helper
def offset_of(axis: Ints, index: int) -> int:
    offset, outermost = 0, axis[0] - 1
    for level in range(outermost):
        size = axis[1 + 2 * level]
        outer = index // size
        offset += (index - outer * size) * axis[2 + 2 * level]
        index = outer
    return offset + index * axis[2 + 2 * outermost]


@helper
def fill_offsets(axis: Ints, start: int, count: int, table: Ints) -> None:
    """Put the offsets from `start` on into `table`, dividing only once for each innermost run."""
    size, stride, done = axis[1], axis[2], 0
    within = start % size
    while done < count:
        offset, end = offset_of(axis, start + done), min(count, done + size - within)
        while done < end:
            table[done] = offset
            offset += stride
            done += 1
        within = 0


@helper
def share(total: int, part: int, parts: int, unit: int) -> tuple[int, int]:
    """Where one of `parts` nearly equal parts starts, and its length. Parts start on a `unit`."""
    units = (total + unit - 1) // unit
    start = units * part // parts * unit
    return start, min(total, units * (part + 1) // parts * unit) - start
