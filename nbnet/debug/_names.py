"""What users may call a step. These follow from the step alone, unlike its title."""

import re
from collections.abc import Iterable

from ._captions import short_name
from ._diagram import Vertex
from ._step import Step


def dotted(name: str) -> str:
    """`net.0.conv` for `net[0].conv`."""
    return re.sub(r"\[(\d+)\]", r".\1", name).lstrip(".")


def starts_with(paths: Iterable[str], name: str) -> bool:
    return any(f"{path}.".startswith(f"{name}.") for path in paths)


def blocks_of(vertex: Vertex) -> list[str]:
    """The path of the block that it ran in, without the model's name and with it."""
    if (scope := vertex.site.scope) is None:
        return []
    path = dotted(scope.path)
    return [path, f"{dotted(vertex.root)}.{path}".rstrip(".")]


def operator_names(step: Step) -> list[str]:
    """Such as `broadcast_add` and `block2.add`."""
    if step._vertex is None or step._operator is None:
        return [step.name]
    short = short_name(step._operator)
    return [step.name, *(f"{each}.{short}".lstrip(".") for each in blocks_of(step._vertex) or [""])]


def parameter_names(step: Step) -> list[str]:
    """Of the parameter that a step updates, if it does; and of a Symbol's node that has it."""
    vertex = step._vertex
    in_symbol = [vertex.name] if step._trains and vertex and vertex.site.scope is None else []
    return [*map(dotted, step._trains), *in_symbol]
