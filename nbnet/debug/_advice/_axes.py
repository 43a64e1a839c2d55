"""What each axis stands for, and the operators that use an axis as something that it is not.

Equal sizes prove little. This is what tells a change that means something from one that only fits.
"""

import itertools
import math
from collections.abc import Sequence

from ..._core import Shape
from ..._core.graphs import Node, Value, ancestors
from ._graphs import LEARNT, WINDOWS, Shaped, attribute, axis_attribute, is_parameter, kind

BATCH, FEATURES, POSITION = "batch", "features", "position"  # the last is height, width or time
Roles = tuple[str | None, ...]
JOINS = ("arithmetic", "concat", "stack", "paired_like")
RELAID = "relaid"  # annotates a node that lays data out anew, with the batch first


class Axes:
    """The role of each axis of each value, as far as the operators before it tell."""

    def __init__(self, shaped: Shaped) -> None:
        self.shaped = shaped
        self._follow(batch_axis=0)
        recurrent = (node for node in shaped.upstream if kind(node) == "rnn")
        if any(self[node.inputs[0]][:1] == (BATCH,) for node in recurrent):
            self._follow(batch_axis=1)

    def __getitem__(self, value: Value) -> Roles:
        return self._roles.get(value) or (None,) * len(self.shaped.shape(value))

    def features(self, value: Value) -> int | None:
        roles = self[value]
        return max((axis for axis, role in enumerate(roles) if role == FEATURES), default=None)

    def _follow(self, batch_axis: int) -> None:
        self._roles: dict[Value, Roles] = {}
        if (data := self._data()) is not None:
            axes = range(len(self.shaped.shape(data)))
            self._roles[data] = tuple(BATCH if axis == batch_axis else None for axis in axes)
        for node in reversed(self.shaped.upstream):
            for value in node.outputs:
                shape = self.shaped.shape(value)
                if shape and len(roles := self._of_output(node, shape)) == len(shape):
                    self._roles[value] = roles

    def _data(self) -> Value | None:
        """The array of samples: what the first layer reads, or else the first operator."""
        nodes = self.shaped.upstream[::-1]
        first = next((node for node in nodes if kind(node) in (*LEARNT, "pool")), nodes[0])
        sources = (Value(n) for n in ancestors(first.inputs[:1]) if not n.inputs)
        arrays = (v for v in sources if not is_parameter(v.node) and len(self.shaped.shape(v)) > 1)
        return next(arrays, None)

    def _of_output(self, node: Node, shape: Shape) -> Roles:
        roles, before = self[node.inputs[0]], self.shaped.shape(node.inputs[0])
        what, rank = kind(node), len(shape)
        if RELAID in node.annotations:
            return (BATCH, *[None] * (rank - 1))
        if what in WINDOWS:
            return window_roles(node, rank)
        if what == "dense":
            return (*_as_positions(roles[: rank - 1]), FEATURES)
        if what in ("embedding", "one_hot"):
            return (*_as_positions(roles), FEATURES)
        if what == "rnn":
            return (POSITION, BATCH, FEATURES)
        if order := permutation(node, rank):
            return tuple(roles[axis] for axis in order) if len(roles) == rank else ()
        if what == "reduce":
            gone = reduced_axes(node, len(roles))
            kept = tuple(role for axis, role in enumerate(roles) if axis not in gone)
            return roles if len(roles) == rank else kept
        if what == "getitem" and len(selection := attribute(node, "selection")) == len(roles):
            pairs = zip(roles, selection, strict=True)
            return tuple(role for role, chosen in pairs if not isinstance(chosen, int))
        if what == "product":
            left, right = summed_axes(node, len(roles), len(self[node.inputs[1]]))
            columns = [role for axis, role in enumerate(self[node.inputs[1]]) if axis != right]
            rows = [role for axis, role in enumerate(roles) if axis != left]
            return (*rows, *columns[len(rows) + len(columns) - rank :])
        if what in JOINS and what != "stack":
            padded = [(*[None] * rank, *self[value])[-rank:] for value in node.inputs]
            return tuple(next(filter(None, each), None) for each in zip(*padded, strict=True))
        if math.prod(before) == math.prod(shape):
            return _reshaped(roles, before, shape)
        return roles if len(roles) == rank else _by_size(roles, before, shape)

    def is_misused(self, node: Node) -> bool:
        """Whether `node` takes an axis for something else than it is."""
        what, roles = kind(node), self[node.inputs[0]]
        if not roles:
            return False
        if what in JOINS:
            return self._joins_unlike(node)
        if what == "product":
            others = self[node.inputs[1]]
            left, right = summed_axes(node, len(roles), len(others))
            return bool(others) and _are_unlike(roles[left], others[right])
        if what == "reshape":
            return self.mixes_samples(node)
        wanted = features_axis(node, len(roles))
        if wanted is None:
            return False
        is_elsewhere = roles[wanted] != FEATURES and FEATURES in roles
        return is_elsewhere or (roles[wanted] == BATCH and len(roles) > 1)

    def _joins_unlike(self, node: Node) -> bool:
        is_of_layers = kind(node) == "concat" and not all(map(self.shaped.is_raw, node.inputs))
        if is_of_layers and self[node.inputs[0]][attribute(node, axis_attribute(node), 0)] == BATCH:
            return True
        for a, b in itertools.combinations(node.inputs, 2):
            sizes = (self.shaped.shape(each)[::-1] for each in (a, b))
            if kind(node) == "paired_like" and len(self[a]) != len(self[b]):
                continue
            for first, second, *both in zip(self[a][::-1], self[b][::-1], *sizes, strict=False):
                if 1 not in both and _are_unlike(first, second):
                    return True
        return False

    def mixes_samples(self, reshape: Node) -> bool:
        """Whether the rows that it makes are neither the samples nor whole parts of them."""
        before, after = (self.shaped.shape(v) for v in (reshape.inputs[0], Value(reshape)))
        if self[reshape.inputs[0]][:1] not in ((BATCH,), (POSITION,)) or len(after) < 2:
            return False
        features = self.features(reshape.inputs[0])
        rows = _running_products(before[:features])
        return after[0] not in rows and before[0] not in _running_products(after)


def _as_positions(roles: Roles) -> Roles:
    """The axes that a layer leaves alone, of which the first may be a batch not yet known of."""
    start = 0 if BATCH in roles else 1
    return (*roles[:start], *(role or POSITION for role in roles[start:]))


def _are_unlike(first: str | None, second: str | None) -> bool:
    return None not in (first, second) and first != second


def _running_products(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[: end + 1]) for end in range(len(shape))]


def _reshaped(roles: Roles, before: Shape, after: Shape) -> Roles:
    """Each new axis has the weightiest role among the old ones that it overlaps."""
    if before == after:
        return roles

    def spans(shape: Shape) -> list[tuple[int, int]]:
        return list(itertools.pairwise([1, *_running_products(shape)]))

    found: list[str | None] = []
    for start, end in spans(after):
        old = zip(roles, spans(before), strict=True)
        met = {role: span for role, span in old if max(span[0], start) < min(span[1], end)}
        role = next((each for each in (BATCH, FEATURES, POSITION) if each in met), None)
        is_part = role is not None and met[role][0] <= start and end <= met[role][1]
        found.append(None if is_part and met[role] != (start, end) else role)
    return tuple(found)


def _by_size(roles: Roles, before: Shape, after: Shape) -> Roles:
    """For an operator that drops or adds axes: a size that occurs once is the same axis."""
    return tuple(roles[before.index(n)] if before.count(n) == 1 else None for n in after)


def window_roles(node: Node, rank: int) -> Roles:
    places = (POSITION,) * (rank - 2)
    is_last = attribute(node, "layout", "").endswith("C")
    return (BATCH, *places, FEATURES) if is_last else (BATCH, FEATURES, *places)


def features_axis(node: Node, rank: int) -> int | None:
    """Where an operator expects channels, features or classes."""
    what = kind(node)
    if what in WINDOWS and rank > 1:
        return window_roles(node, rank).index(FEATURES)
    if what == "rnn" or (what == "dense" and not attribute(node, "flatten")):
        return rank - 1
    if what in ("norm", "pick"):
        return attribute(node, "axis", 1) % rank
    return None


def permutation(node: Node, rank: int) -> list[int] | None:
    if kind(node) == "transpose":
        return list(attribute(node, "axes") or range(rank)[::-1])
    if kind(node) == "swapaxes":
        return swapped(rank, attribute(node, "dim1"), attribute(node, "dim2"))
    return None


def swapped(rank: int, first: int, second: int) -> list[int]:
    order = list(range(rank))
    order[first], order[second] = order[second], order[first]
    return order


def moved(rank: int, axis: int, to: int) -> list[int]:
    order = [each for each in range(rank) if each != axis]
    order.insert(to, axis)
    return order


def reduced_axes(node: Node, rank: int) -> list[int]:
    axes = attribute(node, "axis", ())
    named = [axis % max(rank, 1) for axis in ((axes,) if isinstance(axes, int) else axes)]
    if attribute(node, "exclude") or not named:
        return [axis for axis in range(rank) if axis not in named]
    return named


def summed_axes(node: Node, left_rank: int, right_rank: int) -> tuple[int, int]:
    """The axis of each factor that a matrix product sums over."""
    first = 0 if node.op_name == "dot" else max(left_rank - 2, 0)
    second = 0 if node.op_name == "dot" else max(right_rank - 2, 0)
    return (
        first if attribute(node, "transpose_a") else left_rank - 1,
        right_rank - 1 if attribute(node, "transpose_b") else second,
    )
