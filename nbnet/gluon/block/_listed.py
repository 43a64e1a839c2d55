"""Finding the blocks and parameters that a block keeps in plain lists, tuples and dicts."""

from typing import Any

_CONTAINERS = (list, tuple, dict)
_REGISTERS = {"_children", "_reg_params", "_forward_hooks", "_forward_pre_hooks"}
# What a block notes about its calls.
BOOKKEEPING = {"_call_scopes", "_compiled", "_graphs", "_last_call"}
_OURS = _REGISTERS | BOOKKEEPING


def listed_in(block: Any, kind: type) -> list[tuple[str, Any]]:
    """Each with a path such as `layers.0`, which it would also have in a Sequential."""
    pending: list[tuple[str, Any]] = [
        (name, value)
        for name, value in vars(block).items()
        if name not in _OURS and isinstance(value, _CONTAINERS) and len(value)
    ]
    found, seen, wanted = [], set(), (kind, *_CONTAINERS)
    for path, value in pending:  # which grows meanwhile
        if isinstance(value, kind):
            found.append((path, value))
        elif id(value) not in seen:
            seen.add(id(value))
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(item, wanted):
                    pending.append((f"{path}.{key}", item))
    return found


def leads_to(start: Any, target: Any, kind: type) -> bool:
    """Whether `target` is below `start`, as a child or in a list."""
    pending, seen = [start], {start}
    while pending:
        block = pending.pop()
        below = {*block._children.values(), *(each for _, each in listed_in(block, kind))} - seen
        seen |= below
        pending += below
    return target in seen
