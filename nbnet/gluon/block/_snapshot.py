"""The Python values that a block's graph was made from, to tell when it is out of date."""

import contextlib
import dis
import functools
import random
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..._core import Source
from ._block import Block, assignments
from ._listed import BOOKKEEPING

_LARGEST = 4096  # items of a container that is compared at every call
_DEPTH = 3  # how far containers and settings objects are followed from a block
_CONTAINERS = (list, tuple, dict, set)
_ATOMS = (type(None), bool, int, float, str, Source, type(threading.RLock()))
_MISSING = object()


class _Copies:
    """Containers, and what was in them."""

    def __init__(self, containers: Sequence[Any]) -> None:
        # Most are empty, and every object that is looked at costs a trip to memory.
        self._empty = [each for each in containers if not each]
        self._containers = [each for each in containers if each]
        self._copies = [each.copy() for each in self._containers]

    def are_same(self) -> bool:
        if any(self._empty):
            return False
        with contextlib.suppress(Exception):  # an array's == gives no plain answer
            if self._containers == self._copies:
                return True
        if is_same := all(map(_has_same_items, self._containers, self._copies)):
            self._copies = [each.copy() for each in self._containers]
        return is_same


class Snapshot:
    """Attributes of the blocks, what those contain, and the globals that their code names."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._assignment = assignments.latest
        self._containers: list[Any] = []
        self._readers: list[Callable[[], Any]] = []
        self._seen: set[int] = set()
        for each in blocks:
            self._follow_attributes(each, _DEPTH)
            for name in ("forward", "hybrid_forward"):
                self._follow_code(getattr(type(each), name, None), type(each))
        self._readings = [read() for read in self._readers]
        # The outermost block holds this, and so must not be held by it.
        self._outermost, self._settings = weakref.ref(blocks[0]), _settings_of(blocks[0])
        del self._containers[0]
        # nbnet's own layers change their attributes only by assignment.
        layers = {id(vars(each)) for each in blocks if _is_ours(type(each))}
        self._layers = _Copies([each for each in self._containers if id(each) in layers])
        self._others = _Copies([each for each in self._containers if id(each) not in layers])

    def is_current(self) -> bool:
        if not all(map(_is_same, [read() for read in self._readers], self._readings)):
            return False
        if (latest := assignments.latest) is not self._assignment:
            if not self._layers.are_same():
                return False
            self._assignment = latest
        block = self._outermost()
        if block is None or not _has_same_items(_settings_of(block), self._settings):
            return False
        return self._others.are_same()

    def _is_new(self, value: Any) -> bool:
        is_new = id(value) not in self._seen
        self._seen.add(id(value))
        return is_new

    def _follow_attributes(self, owner: Any, depth: int) -> None:
        if self._is_new(members := vars(owner)):
            self._containers.append(members)
            for name, value in list(members.items()):
                if _may_hold_settings(type(value)) and name not in BOOKKEEPING:
                    self._follow(value, depth)

    def _follow(self, value: Any, depth: int) -> None:
        if not depth or isinstance(value, (Block, ModuleType, type)):
            return
        if isinstance(value, _CONTAINERS):
            if len(value) <= _LARGEST and self._is_new(value):
                self._containers += [] if isinstance(value, tuple) else [value]
                for each in list(value.values() if isinstance(value, dict) else value):
                    if _may_hold_settings(type(each)):
                        self._follow(each, depth - 1)
        elif isinstance(value, FunctionType | MethodType):
            self._follow_code(getattr(value, "__func__", value), None)
        elif isinstance(value, np.ndarray):
            if value.size <= _LARGEST:
                self._readers.append(value.tobytes)
        elif hasattr(value, "__dict__") and not _is_ours(type(value)):
            self._follow_attributes(value, depth - 1)

    def _follow_code(self, function: Any, owner: type | None) -> None:
        if not isinstance(function, FunctionType) or _is_ours(function):
            return
        if not self._is_new(function):
            return
        for cell in function.__closure__ or ():
            self._watch(functools.partial(_contents, cell), function, owner)
        for name, is_global in set(_names_in(function.__code__)):
            if is_global:
                self._watch(functools.partial(function.__globals__.get, name), function, owner)
            elif owner is not None and hasattr(owner, name) and not hasattr(Block, name):
                self._watch(functools.partial(_class_member, owner, name), function, owner)

    def _watch(self, read: Callable[[], Any], user: FunctionType, owner: type | None) -> None:
        self._readers.append(read)
        if not isinstance(value := read(), FunctionType):
            self._follow(value, _DEPTH - 1)
        elif value.__module__ == user.__module__:  # and not into other people's libraries
            self._follow_code(value, owner)


def _settings_of(block: Block) -> dict[str, Any]:
    settings = vars(block).copy()
    for name in BOOKKEEPING:
        del settings[name]
    return settings


def random_states() -> Any:
    """Changes whenever Python's or NumPy's global generator gives a number."""
    _, words, position, *_ = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), position


_cached: Callable[[Callable], Callable] = functools.lru_cache(maxsize=1024)


@_cached
def _may_hold_settings(kind: type) -> bool:
    """A quick look, which spares most values a closer one."""
    if kind in _ATOMS or issubclass(kind, Block):
        return False
    return issubclass(kind, (*_CONTAINERS, np.ndarray)) or not _is_ours(kind)


def _is_ours(thing: Any) -> bool:
    return (thing.__module__ or "").startswith(("nbnet.", "mxnet."))


def _names_in(code: CodeType) -> Iterator[tuple[str, bool]]:
    """The globals and attributes that `code` reads, and for each whether it is a global."""
    for step in dis.get_instructions(code):
        if step.opcode in dis.hasname and step.opname.startswith("LOAD_"):
            yield step.argval, step.opname == "LOAD_GLOBAL"
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return _MISSING


def _class_member(owner: type, name: str) -> Any:
    return next((vars(each)[name] for each in owner.__mro__ if name in vars(each)), _MISSING)


def _is_same(now: Any, then: Any) -> bool:
    return now is then or (
        isinstance(now, int | float | str | bytes) and type(now) is type(then) and now == then
    )


def _has_same_items(now: Any, then: Any) -> bool:
    try:
        if now == then:
            return True
    except Exception:  # an array's == gives no plain answer
        pass
    if isinstance(now, dict):
        names = (now.keys() | then.keys()).difference(BOOKKEEPING)
        return all(_is_same(now.get(name, _MISSING), then.get(name, _MISSING)) for name in names)
    if isinstance(now, set):
        return now == then
    return len(now) == len(then) and all(map(_is_same, now, then))
