"""Measuring one iteration as it is replayed. Kernels reduce each array where it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ... import ndarray as nd
from ..._core import Array, Handle, Leaf, Req, Site, attach, changed, leaves_behind, live_links
from ..._core.operators import Op
from ...ndarray import NDArray
from ._names import Names

_SQUASHING = {"sigmoid": (0.5, 0.49), "tanh": (0.0, 0.98)}  # the middle, and where it is flat
_SAFE_NORMS = 1e-15, 1e15  # beyond these, squares may have left the range of float32


@dataclass(eq=False)
class Reading:
    """Of one value. Several calls of one block are pooled."""

    count: int = 0
    mean: float = math.nan
    std: float = math.nan
    zero_share: float = math.nan
    grad_norm: float = math.nan


@dataclass(eq=False)
class Layer:
    """An operator with a matrix of weights that is being trained."""

    block: str
    parameter: str
    width: int
    output: Reading
    spread: float = math.nan  # of its output from sample to sample


class Units(NamedTuple):
    """An activation between two layers."""

    block: str | None
    function: str
    rows: int
    fired: np.ndarray | None  # of a relu, which units did
    flat_share: float  # of a sigmoid or tanh, the values at its ends


@dataclass
class Measurement:
    blocks: dict[str, tuple[float, ...]] = field(default_factory=dict)  # as `BlockStatistics`
    parameters: dict[str, tuple[float, ...]] = field(default_factory=dict)
    layers: list[Layer] = field(default_factory=list)
    units: dict[str, Units] = field(default_factory=dict)


class Gauge:
    """A replay's probe."""

    def __init__(
        self, names: Names, parameters: dict[int, tuple[str, str]], loss_scale: float
    ) -> None:
        self._names, self._named, self._loss_scale = names, parameters, loss_scale
        self._open: list[str] = []  # the blocks that the latest operator is in
        self._latest: Handle | None = None
        self._latest_reading: Reading | None = None
        self._blocks: dict[str, list[Reading]] = {}
        self._taps: list[tuple[Leaf, Reading]] = []
        self._filled: list[tuple[Leaf, Reading]] = []
        self._parameters: dict[str, tuple[tuple[int, int], Array, NDArray]] = {}
        self._name_of: dict[object, tuple[str, str]] = {}  # by storage
        self._grad_norms: dict[tuple[int, int], float] = {}
        self._layers: list[Layer] = []
        self._units: dict[str, Units] = {}
        self._unconfirmed: dict[str, Units] = {}  # no layer has followed them yet
        self._unit_axis = -1

    def taking(self, link: tuple[int, int], parameter: Array) -> None:
        if (named := self._named.get(-link[0])) is not None:
            self._name_of[parameter.storage] = named
            if named[0] not in self._parameters and parameter.spec.dtype.kind == "f":
                with changed(recording=False):
                    self._parameters[named[0]] = link, parameter, _floats(parameter).copy()

    def computed(
        self, op: Op, site: Site, name: str | None, inputs: Sequence[Handle], output: Handle
    ) -> None:
        blocks = self._names.blocks(site.scope) + ([name] if name else [])
        with changed(recording=False):
            self._leave([each for each in self._open if each not in blocks])
            self._open, self._latest, self._latest_reading = blocks, output, None
            if output._array.spec.dtype.kind != "f" or not output._array.spec.size:
                self._latest = None
                return
            weights = (x._array for x in inputs if len(x._array.spec.shape) > 1)
            named = next(filter(None, (self._name_of.get(x.storage) for x in weights)), None)
            if named is not None and not op.is_view():
                self._note_layer(op, blocks[-1] if blocks else named[1], named[0], output._array)
            function = getattr(op, "act_type", op.name).rpartition("_")[2]
            if function in ("relu", *_SQUASHING) and live_links([output])[0]:
                key = f"{blocks[-1:]} {site.source} {function} {output._array.spec.shape[1:]}"
                self._note_units(key, blocks[-1] if blocks else None, function, output._array)

    def _leave(self, blocks: list[str]) -> None:
        for block in reversed(blocks) if self._latest is not None else ():
            self._blocks.setdefault(block, []).append(self._read_latest())

    def _read_latest(self) -> Reading:
        if self._latest_reading is None:
            assert self._latest is not None
            array, link = self._latest._array, live_links([self._latest])[0]
            x = _floats(array)
            mean = x.mean()
            std, zeros = _norm(nd.broadcast_sub(x, mean)) / math.sqrt(x.size), (x == 0).mean()
            self._latest_reading = Reading(x.size, _number(mean), std, _number(zeros))
            if type(link) is tuple:
                tapped = Handle._wrap(array, link)
                attach(
                    tapped, Handle._wrap(Array.empty(array.spec, array.storage.device)), Req.WRITE
                )
                assert type(tapped._link) is Leaf
                self._taps.append((tapped._link, self._latest_reading))
        return self._latest_reading

    def _note_layer(self, op: Op, block: str, parameter: str, output: Array) -> None:
        is_image = "onvolution" in op.name and not str(getattr(op, "layout", "")).endswith("C")
        self._unit_axis = 1 if is_image else -1
        shape = output.spec.shape or (1,)
        layer = Layer(block, parameter, shape[self._unit_axis], self._read_latest())
        if len(shape) > 1 and shape[0] > 1 and shape[self._unit_axis] < 8:
            x = NDArray._wrap(output).astype("float32", copy=False)
            layer.spread = _norm(nd.broadcast_sub(x, x.mean(axis=0, keepdims=True))) / x.size**0.5
        self._layers.append(layer)
        self._units, self._unconfirmed = self._units | self._unconfirmed, {}

    def _note_units(self, key: str, block: str | None, function: str, output: Array) -> None:
        x = NDArray._wrap(output).astype("float32", copy=False)
        if x.ndim < 2:
            return
        axis = self._unit_axis % x.ndim
        rows, earlier = x.size // x.shape[axis], self._units.get(key) or self._unconfirmed.get(key)
        if function == "relu":
            fired = nd.sum(x, axis=axis, exclude=True).asnumpy() != 0
            if (
                earlier is not None
                and earlier.fired is not None
                and len(earlier.fired) == len(fired)
            ):
                fired, rows = fired | earlier.fired, rows + earlier.rows
            self._unconfirmed[key] = Units(block, function, rows, fired, 0.0)
        else:
            middle, edge = _SQUASHING[function]
            share = _number((nd.abs(x.reshape((-1,)) - middle) > edge).mean())
            if earlier is not None:
                share = (share * rows + earlier.flat_share * earlier.rows) / (rows + earlier.rows)
                rows += earlier.rows
            self._unconfirmed[key] = Units(block, function, rows, None, share)

    def sweeping(self, heads: Sequence[Handle]) -> dict[Leaf, tuple[Array, Req]]:
        self._leave(self._open)
        self._open, self._latest, self._unconfirmed = [], None, {}
        behind = set(leaves_behind(heads))
        self._filled = [each for each in self._taps if each[0] in behind]
        return {leaf: (leaf.grad._array, Req.WRITE) for leaf, _ in self._filled}

    def swept(self, gradients: dict[tuple[int, int], Array]) -> None:
        for leaf, reading in self._filled:
            before = 0.0 if math.isnan(reading.grad_norm) else reading.grad_norm
            reading.grad_norm = math.hypot(before, self._unscaled_norm(leaf.grad._array))
        self._taps = [each for each in self._taps if each[0].behind is not None]
        self._filled = []
        for link, *_ in self._parameters.values():
            if link in gradients:
                self._grad_norms[link] = self._unscaled_norm(gradients[link])

    def _unscaled_norm(self, gradient: Array) -> float:
        """One that amp's scale has made overflow has no norm to measure."""
        norm = _norm(_floats(gradient)) / self._loss_scale
        return math.nan if math.isinf(norm) and self._loss_scale > 1 else norm

    def result(self) -> Measurement:
        """Once the iteration has been played."""
        self._leave(self._open)
        found = Measurement(units=self._units)
        found.blocks = {name: _pooled(readings) for name, readings in self._blocks.items()}
        found.layers = [each for each in self._layers if not math.isnan(each.output.grad_norm)]
        for name, (link, array, before) in self._parameters.items():
            norm, moved = _norm(before), _norm(_floats(array) - before)
            is_replaced = array.label is None and not array.storage.version
            ratio = moved / norm if norm and not is_replaced else math.nan
            found.parameters[name] = norm, self._grad_norms.get(link, math.nan), ratio
        return found


def _floats(array: Array) -> NDArray:
    flat = NDArray._wrap(array).reshape((-1,))
    return flat if flat.dtype == np.float64 else flat.astype("float32", copy=False)


def _number(value: NDArray) -> float:
    return float(value.asnumpy().item())


def _norm(x: NDArray) -> float:
    norm = math.sqrt(_number(x.square().sum()))
    if _SAFE_NORMS[0] < norm < _SAFE_NORMS[1] or math.isnan(norm):
        return norm
    largest = _number(nd.abs(x).max()) if x.size else 0.0
    return largest * _norm(x / largest) if 1e-37 < largest < math.inf else largest


def _pooled(readings: list[Reading]) -> tuple[float, ...]:
    counts = np.array([each.count for each in readings], float)
    means, stds, zeros, norms = np.array(
        [(each.mean, each.std, each.zero_share, each.grad_norm) for each in readings]
    ).T
    with np.errstate(all="ignore"):
        mean = np.average(means, weights=counts)
        std = np.sqrt(np.average(stds**2 + (means - mean) ** 2, weights=counts))
        norm = math.nan if np.isnan(norms).all() else np.sqrt(np.nansum(norms**2))
    return float(mean), float(std), float(np.average(zeros, weights=counts)), float(norm)
