"""Where things come from: source lines, block scopes and the labels of named arrays."""

import functools
import linecache
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

from .cache import BoundedCache

_PACKAGE = str(Path(__file__).parents[2]) + os.sep
_STANDARD_LIBRARY = os.path.dirname(linecache.__file__) + os.sep

# Each says what users call the cell that a file name stands for, if it is one.
CELL_NAMERS: list[Callable[[str], str | None]] = []


class Source(NamedTuple):
    """A line of the user's code."""

    file: str
    line: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).strip()

    def __str__(self) -> str:
        cells = filter(None, (name_of(self.file) for name_of in CELL_NAMERS))
        return f"{next(cells, os.path.basename(self.file))} line {self.line}"


class CallingLine(Source):
    """The line that called a block when its graph was made. Later calls have their own."""

    __slots__ = ()


@functools.lru_cache(2048)
def is_users(file: str) -> bool:
    """Not nbnet's, nor of the standard library, which can come between nbnet's own frames."""
    is_standard = file.startswith(_STANDARD_LIBRARY) and "-packages" + os.sep not in file
    return not (is_standard or file.startswith(_PACKAGE))


def user_frame() -> FrameType | None:
    """The innermost frame that is the user's."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def user_source() -> Source | None:
    return site_above(sys._getframe(1), None).source


@dataclass(frozen=True, eq=False)
class Scope:
    """A block being called, inside the blocks that called it."""

    key: str  # its attribute name or position in the parent; its own name if outermost
    kind: str  # its class
    title: str  # how it was made, such as `Dense(64)`
    source: Source | None  # where it was made
    parent: "Scope | None"
    owner: Callable[[], Any]  # a weak reference to the block

    @property
    def chain(self) -> list["Scope"]:
        """This scope and those around it, outermost first."""
        scopes, scope = [self], self.parent
        while scope is not None:
            scopes.append(scope)
            scope = scope.parent
        return scopes[::-1]

    @property
    def path(self) -> str:
        """The path below the outermost block, such as `features.3`."""
        return ".".join(scope.key for scope in self.chain[1:])

    def expression(self) -> str:
        """How the user would write this block, such as `net.features[3]`."""
        root, *below = self.chain
        steps = (f"[{s.key}]" if s.key.isdigit() else f".{s.key}" for s in below)
        return (variable_holding(root.owner()) or root.key) + "".join(steps)


def variable_holding(block: Any) -> str | None:
    """The outermost variable on the call stack that refers to `block`."""
    found, frame = None, user_frame()
    while frame is not None and block is not None:
        if is_users(frame.f_code.co_filename):
            for variables in (frame.f_globals, frame.f_locals):
                names = (name for name, value in list(variables.items()) if value is block)
                found = next((n for n in names if n != "self" and n[0] != "_"), found)
        frame = frame.f_back
    return found


class Site(NamedTuple):
    """Where an operator was called."""

    source: Source | None = None
    scope: Scope | None = None

    @property
    def block(self) -> str:
        return self.scope.path if self.scope else ""

    def during(self, call: "Site") -> "Site":
        """The site of a graph's node, in one call of that graph."""
        return Site(call.source, self.scope) if type(self.source) is CallingLine else self


NOWHERE = Site()

# By the id of a code object, which is kept so that its id stays its own: the last Site of each
# instruction, or None if it is not the user's. A frame's line is slow to work out.
_sites: BoundedCache[int, tuple[dict[int, Site] | None, CodeType]] = BoundedCache(4096)


def site_above(frame: FrameType | None, scope: Scope | None) -> Site:
    """The site of the first frame, from this one outwards, that is the user's."""
    while frame is not None:
        try:
            known, _ = _sites[id(frame.f_code)]
        except KeyError:
            code = frame.f_code
            known, _ = _sites.keep(id(code), ({} if is_users(code.co_filename) else None, code))
        if known is not None:
            if (site := known.get(frame.f_lasti)) is None or site.scope is not scope:
                source = site.source if site else Source(frame.f_code.co_filename, frame.f_lineno)
                site = known[frame.f_lasti] = Site(source, scope)
            return site
        frame = frame.f_back
    return Site(None, scope)


class Cause(NamedTuple):
    """What fixed one size of a parameter, such as `in_units=128` or `the first call`."""

    text: str
    source: Source | None


@dataclass(eq=False)
class Label:
    """The identity of a named array or variable."""

    name: str  # in full, such as `dense0_weight`
    role: str = "input"  # or "parameter", "state", "gradient"
    causes: dict[int, Cause] = field(default_factory=dict)  # by axis
    is_loaded: bool = False  # its values came from a saved model
