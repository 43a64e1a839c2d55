"""Finding the blocks and parameters that a block keeps in plain lists, tuples and dicts."""

from collections import deque
from collections.abc import Iterator
from typing import Any

_CONTAINERS = (list, tuple, dict)
_REGISTERS = ("_children", "_reg_params", "_forward_hooks", "_forward_pre_hooks")


def listed_in(block: Any, kind: type) -> Iterator[tuple[str, Any]]:
    """Each with a path such as `layers.0`, which it would also have in a Sequential."""
    fields = vars(block).items()
    pending: deque[tuple[str, Any]] = deque(
        (k, v) for k, v in fields if isinstance(v, _CONTAINERS) and k not in _REGISTERS
    )
    seen = set()
    while pending:
        path, value = pending.popleft()
        if isinstance(value, kind):
            yield path, value
        elif id(value) not in seen:
            seen.add(id(value))
            items = value.items() if isinstance(value, dict) else enumerate(value)
            wanted = (kind, *_CONTAINERS)
            pending.extend((f"{path}.{k}", v) for k, v in items if isinstance(v, wanted))


def leads_to(start: Any, target: Any, kind: type) -> bool:
    """Whether `target` is below `start`, as a child or in a list."""
    pending, seen = [start], {start}
    while pending:
        block = pending.pop()
        below = {*block._children.values(), *(each for _, each in listed_in(block, kind))} - seen
        seen |= below
        pending += below
    return target in seen
