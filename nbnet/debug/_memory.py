"""How long each buffer of a run was needed, and the most that was needed at once."""

import itertools
from typing import NamedTuple

from ._ledger import Buffer, Ledger, Tensor


class Span(NamedTuple):
    """From one step to another, both included, as indices of the steps."""

    first: int
    last: int


class Usage(NamedTuple):
    buffers: dict[Buffer, Span]  # only those that the run made
    tensors: dict[Tensor, Span]
    bytes_at: list[int]  # by step
    found_bytes: int  # of the arrays that were there before, such as parameters


def usage(ledger: Ledger, steps: int, survivors: set[Buffer]) -> Usage:
    """A buffer is needed from its first write to its last use, or to the end if it survived."""
    buffers: dict[Buffer, Span] = {}
    tensors: dict[Tensor, Span] = {}
    for tensor in ledger.tensors if steps else ():
        buffer = tensor.buffer
        if buffer.is_new and tensor.writer is not None:
            uses = [min(step._index, steps - 1) for step in (tensor.writer, *tensor.readers)]
            outlives = buffer in survivors and tensor in buffer.holds
            span = tensors[tensor] = Span(uses[0], steps - 1 if outlives else max(uses))
            known = buffers.get(buffer, span)
            buffers[buffer] = Span(known.first, max(known.last, span.last))
    for buffer in ledger.buffers if steps else ():
        if buffer.is_new and buffer.used_by:
            first, last = (min(buffer.used_by[end]._index, steps - 1) for end in (0, -1))
            known = buffers.get(buffer, Span(first, last))
            buffers[buffer] = Span(min(known.first, first), max(known.last, last))
    changes = [0] * (steps + 1)
    for buffer, (first, last) in buffers.items():
        changes[first] += buffer.nbytes
        changes[last + 1] -= buffer.nbytes
    found = sum(buffer.nbytes for buffer in ledger.buffers if not buffer.is_new)
    return Usage(buffers, tensors, list(itertools.accumulate(changes[:-1])), found)
