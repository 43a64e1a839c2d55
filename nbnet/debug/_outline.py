"""What each vertex is called, and the blocks that the graph folds into."""

import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ._captions import short_name
from ._diagram import Vertex

_ROWS_AT_FIRST = 32  # blocks are opened for as long as the picture stays within this
_LAYER_MODULES = ("nbnet.gluon.nn", "nbnet.gluon.rnn", "nbnet.gluon.loss")
_STACKED_FROM = 3
_WIDEST_BLOCK = 60  # a block with more rows than this is cut into runs
_RUN = 20  # of about this many rows


@dataclass(eq=False)
class Group:
    """Rows that fold into one."""

    caption: str
    title: str
    kind: str = ""
    path: str = ""  # as `Step.block` has it
    children: list["Group | Vertex"] = field(default_factory=list)
    is_open: bool = False
    repeats: int = 1  # more for a stack of blocks that are alike
    is_layer: bool = False  # a built-in layer or loss, whose insides are seldom of interest

    def vertices(self) -> Iterator[Vertex]:
        for child in self.children:
            if isinstance(child, Group):
                yield from child.vertices()
            else:
                yield child


class _Level(NamedTuple):
    title: str
    caption: str
    kind: str = ""
    path: str = ""
    is_layer: bool = False


def outline(vertices: Sequence[Vertex]) -> Group:
    """Name `vertices`, and arrange them in the blocks that they ran in."""
    operators = [vertex for vertex in vertices if vertex.role is None]
    roots = Counter(v.root for v in operators if v.site.scope and v.site.scope.parent)
    main = roots.most_common(1)[0][0] if roots else None
    by_prefix = not roots and len(operators) > _WIDEST_BLOCK
    recurrent = {part: v for v in operators if v.site.scope is None for part in _rnn_parts(v)}
    top = Group("", "", is_open=True)
    stack, placed = [top], set[Vertex]()
    for vertex in operators:
        levels = _prefix_levels(vertex) if by_prefix else _block_levels(vertex, main)
        if (rnn := recurrent.get(vertex)) is not None:
            around = _prefix_levels(rnn)[:-1] if by_prefix else _block_levels(rnn, main)
            levels = [*around, _Level(rnn.name, rnn.name, "RNN", is_layer=True)]
        depth = 0
        while depth < min(len(levels), len(stack) - 1):
            if stack[depth + 1].title != levels[depth].title:
                break
            depth += 1
        del stack[depth + 1 :]
        _place_variables(vertex, top if depth == 0 else None, placed)
        for title, caption, kind, path, is_layer in levels[depth:]:
            stack.append(Group(caption, title, kind, path, is_layer=is_layer))
            stack[-2].children.append(stack[-1])
        _name(vertex, levels)
        stack[-1].children.append(vertex)
    for vertex in vertices:
        if vertex.role and vertex not in placed:
            vertex.caption = vertex.title
            top.children.append(vertex)
    _tidy(top)
    _name_parameters(operators, main)
    _name_parameters_of_segments(operators, main)
    _open_what_fits(top)
    return top


def _block_levels(vertex: Vertex, main: str | None) -> list[_Level]:
    if vertex.site.scope is None:
        return [_Level(vertex.region, vertex.region, "subgraph")] if vertex.region else []
    levels: list[_Level] = []
    title = caption = vertex.root
    for depth, scope in enumerate(vertex.site.scope.chain):
        if depth and scope.key.isdigit():
            title, caption = f"{title}[{scope.key}]", f"{caption}[{scope.key}]"
        elif depth:
            bare = depth == 1 and vertex.root == main
            title, caption = scope.key if bare else f"{title}.{scope.key}", scope.key
        module = getattr(scope.owner(), "__module__", "")
        is_layer = module.startswith(_LAYER_MODULES) and not scope.kind.endswith("Sequential")
        levels.append(_Level(title, caption, scope.kind, scope.path, is_layer))
    return levels[1:] if vertex.root == main else levels


def _prefix_levels(vertex: Vertex) -> list[_Level]:
    words = vertex.name.split("_")[:-1][:4]
    if vertex.site.scope or vertex.region or (vertex.op and vertex.name == vertex.op.name):
        return _block_levels(vertex, None)
    return [_Level("_".join(words[: n + 1]), word) for n, word in enumerate(words) if word]


def _rnn_parts(vertex: Vertex) -> list[Vertex]:
    """An RNN that no block is known for, with what packs its weights and makes its first states."""
    if vertex.op is None or vertex.op.name != "RNN":
        return []
    packer, *states = (port.vertex for _, port in vertex.inputs[1:])
    packing = [] if packer.role else [packer, *(port.vertex for _, port in packer.inputs)]
    parts = [each for each in (*packing, *(s for s in states if not s.inputs)) if not each.role]
    return [vertex, *parts] if parts else []


def _place_variables(reader: Vertex, top: Group | None, placed: set[Vertex]) -> None:
    """An input that starts a chain of operators gets a row. Other variables become chips."""
    starts_chain = all(port.vertex.role for _, port in reader.inputs)
    for index, (_, port) in enumerate(reader.inputs):
        variable = port.vertex
        if variable.role and variable not in placed:
            placed.add(variable)
            variable.caption = variable.title = variable.name
            variable.is_chip = True
            if top is not None and starts_chain and index == 0 and variable.role == "input":
                variable.is_chip = False
                top.children.append(variable)


def _name(vertex: Vertex, levels: Sequence[_Level]) -> None:
    unnamed = vertex.op is not None and vertex.name == vertex.op.name
    if vertex.fused:
        vertex.caption = "+".join(vertex.fused)
    elif vertex.op is not None and (unnamed or vertex.site.scope or vertex.converts):
        vertex.caption = short_name(vertex.op)
    else:
        vertex.caption = vertex.name
    in_block = vertex.site.scope is not None and levels
    if in_block and vertex.fused:  # a Dense layer's `act` is no place for the whole layer
        levels = [next((level for level in levels if level.is_layer), levels[-1])]
    vertex.title = f"{levels[-1].title}.{vertex.caption}" if in_block else vertex.caption


def _tidy(group: Group) -> None:
    """Dissolve the groups that are not worth a frame, and cut up those that are too long."""
    children: list[Group | Vertex] = []
    for child in group.children:
        if isinstance(child, Vertex):
            children.append(child)
            continue
        is_leaf = all(isinstance(each, Vertex) for each in child.children)
        _tidy(child)
        is_leaf |= child.is_layer and all(isinstance(each, Vertex) for each in child.children)
        first, *rest = child.children
        if child.kind == "subgraph":
            children.append(child)
        elif is_leaf and child.kind and len(rest) <= child.is_layer and not _is_added(first):
            # A layer is known by its own name, and its activation as `conv1.relu`.
            first.title, first.caption = child.title, child.caption
            for each in rest:
                op = each.op if isinstance(each, Vertex) and not each.fused else None
                own = short_name(op) if op else each.caption
                each.title, each.caption = f"{child.title}.{own}", f"{child.caption}.{own}"
            children += child.children
        elif not rest:
            if isinstance(first, Group) and not child.kind:
                first.caption = f"{child.caption}_{first.caption}"
            children.append(first)
        else:
            children.append(child)
    _number_repeats([each for each in children if isinstance(each, Vertex) and not each.role])
    children = list(_stacks(children))
    while len(children) > _WIDEST_BLOCK:
        children = list(_runs(children))
    group.children = children


def _is_added(item: Group | Vertex) -> bool:
    """Whether a pass made it, so that it must not pass for the layer that it is in."""
    return isinstance(item, Vertex) and bool(item.fused or item.converts)


def _number_repeats(vertices: Sequence[Vertex]) -> None:
    """Two operators that would both be `relu` are `relu#1` and `relu#2`."""
    counts, seen = Counter(vertex.title for vertex in vertices), Counter[str]()
    for vertex in vertices:
        if counts[title := vertex.title] > 1:
            seen[title] += 1
            vertex.title += f"#{seen[title]}"
            vertex.caption += f"#{seen[title]}"


def _stacks(children: list[Group | Vertex]) -> Iterator[Group | Vertex]:
    def structure(child: Group | Vertex) -> object:
        if isinstance(child, Vertex):
            return child
        return [(repr(v.op), [port.spec for port in v.outputs]) for v in child.vertices()]

    for _, alike in itertools.groupby(children, structure):
        first, *rest = blocks = list(alike)
        if isinstance(first, Group) and len(blocks) >= _STACKED_FROM:
            caption = _range_of(first.caption, rest[-1].caption)
            title = f"{first.title} … {rest[-1].title}"
            inside = list(_runs(blocks)) if len(blocks) > _WIDEST_BLOCK else blocks
            yield Group(caption, title, first.kind, children=inside, repeats=len(blocks))
        else:
            yield from blocks


def _runs(children: list[Group | Vertex]) -> Iterator[Group | Vertex]:
    """Each run ends where the fewest values cross: if it can, where every path does."""
    crossing, start = _crossings(children), 0
    while start < len(children):
        ends = range(start + _RUN // 2, start + _RUN * 3 // 2)
        if len(children) <= ends.stop:
            end = len(children)
        else:
            end = min(ends, key=lambda at: (crossing[at], abs(at - ends.start - _RUN // 2)))
        run, start = children[start:end], end
        name = f"{run[0].caption.split(' … ')[0]} … {run[-1].caption.split(' … ')[-1]}"
        yield Group(name, name, children=run) if len(run) > 1 else run[0]


def _crossings(children: list[Group | Vertex]) -> list[int]:
    """For each child, how many values that are made before it are read by it or after it."""
    members = [list(each.vertices()) if isinstance(each, Group) else [each] for each in children]
    place = {vertex: index for index, each in enumerate(members) for vertex in each}
    last_read = {port: index for vertex, index in place.items() for _, port in vertex.inputs}
    change = [0] * (len(children) + 1)
    for port, index in last_read.items():
        if port.vertex in place:
            change[place[port.vertex] + 1] += 1
            change[index + 1] -= 1
    return list(itertools.accumulate(change))


def _range_of(first: str, last: str) -> str:
    """Such as `features[1…5]`, or else `block1 … block5`."""
    (head, _, low), (same, _, high) = first.rpartition("["), last.rpartition("[")
    is_indexed = head and head == same and low.endswith("]") and high.endswith("]")
    return f"{head}[{low[:-1]}…{high}" if is_indexed else f"{first} … {last}"


def _name_parameters(operators: Sequence[Vertex], main: str | None) -> None:
    """A layer's parameter is `conv1.weight`, after the block that holds it or its first reader."""
    for vertex in reversed(operators):
        for name, port in vertex.inputs:
            variable = port.vertex
            if (
                variable.role in ("parameter", "state")
                and variable.label
                and vertex.op
                and vertex.site.scope
            ):
                holder = _holder(variable, vertex, main)
                if holder is None and not variable.name.isidentifier():
                    continue  # another framework has named it, as `conv1.weight`
                block, own = holder or (vertex.title, variable.name.rpartition("_")[2])
                variable.title = f"{block}.{name if variable.role == 'state' else own}".lstrip(".")


def _name_parameters_of_segments(operators: Sequence[Vertex], main: str | None) -> None:
    """Operators that ran as one do not tell which block read what, but their model does."""
    segments = [vertex for vertex in operators if vertex.op is None]
    held = {port.vertex: port.vertex.held_as for each in segments for _, port in each.inputs}
    models = Counter(place[0] for place in held.values() if place)
    main = main or max(models, key=models.__getitem__, default=None)
    for variable, place in held.items():
        if place is not None:
            model, path = place
            is_bare = model == main and "." in path and not path[0].isdigit()
            variable.title = re.sub(r"\.(\d+)(?=\.)", r"[\1]", path if is_bare else ".".join(place))


def _holder(variable: Vertex, reader: Vertex, main: str | None) -> tuple[str, str] | None:
    """The title of the block around `reader` that has `variable`, and its attribute there.

    A fused reader stands where its last operator did, which may be outside that block.
    """
    for site in (reader.site, *(part.site for part in reader.parts)):
        for depth, scope in enumerate(reversed(site.scope.chain if site.scope else []), 1):
            for attribute, parameter in getattr(scope.owner(), "_reg_params", {}).items():
                # By name, since the double of a deferred parameter has a label of its own.
                if parameter.name == variable.name != attribute:
                    levels = _block_levels(replace(reader, site=site), main)
                    return ["", *(level.title for level in levels)][-depth], attribute
    return None


def _open_what_fits(top: Group) -> None:
    rows, queue = len(top.children), deque([top])
    while queue:
        groups = [child for child in queue.popleft().children if isinstance(child, Group)]
        # Siblings open together or not at all, and a loss, layer or stack stays one row.
        groups = [g for g in groups if not g.is_layer and g.repeats == 1]
        extra = sum(len(group.children) - 1 for group in groups)
        if rows + extra <= (_WIDEST_BLOCK if rows <= 3 else _ROWS_AT_FIRST):
            rows += extra
            for group in groups:
                group.is_open = True
            queue += groups if rows <= _ROWS_AT_FIRST else []
