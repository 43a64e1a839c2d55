"""Writing LLVM code in Python's own syntax, for functions that are generated rather than typed.

A `for` over `Code.range` runs its body once, and what that writes becomes a loop.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Union

from llvmlite import ir
from numba.core import cgutils

from .lanes import F32, I32, I64, Lanes, call_llvm, first_lanes, splat, store_some
from .machine import LANES
from .stored import ELEMENTS, narrowed, widened

Whole = Union["Word", int]


def _raw(number: Whole) -> ir.Value:
    return number.value if isinstance(number, Word) else I64(number)


class Code:
    """A function being written, whose vectors have `lanes` numbers."""

    def __init__(self, builder: ir.IRBuilder, lanes: int = LANES) -> None:
        self.builder, self.lanes = builder, lanes

    def word(self, number: Whole) -> "Word":
        return Word(self, _raw(number))

    def fill(self, number: float) -> Lanes:
        return Lanes(self.builder, ir.VectorType(F32, self.lanes)(None)).like(number)

    def range(self, start: Whole, stop: Whole, step: int = 1) -> Iterator["Word"]:
        with cgutils.for_range_slice(self.builder, *map(_raw, (start, stop, step))) as (index, _):
            yield Word(self, index)

    def vectors(
        self, start: Whole, end: "Word", together: int = 1
    ) -> Iterator[tuple["Word", "Word | None"]]:
        """Where each whole vector starts, and then where each other one does, with its count.

        The whole ones are `together` times as wide, which lets long chains of steps overlap.
        """
        own, self.lanes = self.lanes, self.lanes * together
        rest = (end - start) & (self.lanes - 1)
        for lane in self.range(start, end - rest, self.lanes):
            yield lane, None
        self.lanes = own
        for lane in self.range(end - rest, end, own):
            yield lane, end - lane

    def fitted(self, same: Lanes) -> Lanes:
        """A vector with one number in all its lanes, as wide as vectors are at present."""
        return same if same.width == self.lanes else same.shuffle(same, [0] * self.lanes)

    def when(self, condition: ir.Value, likely: bool | None = None) -> Any:
        return self.builder.if_then(condition, likely)

    def both_ways(self, condition: ir.Value, likely: bool | None = None) -> Iterator[bool]:
        """Gives True while the one branch is written, and then False for the other."""
        with self.builder.if_else(condition, likely) as branches:
            for holds, branch in zip((True, False), branches, strict=True):
                with branch:
                    yield holds

    def first_rows(
        self, rows: Sequence[Sequence[Lanes]], count: "Word", in_a_loop: bool = False
    ) -> Iterator[tuple[Whole, Sequence[Lanes]]]:
        """The first `count` of `rows`. `in_a_loop` spares code, by going through memory."""
        if not in_a_loop:
            for index, row in enumerate(rows):
                with self.when(count > index, likely=True):
                    yield index, row
            return
        width = len(rows[0]) * self.lanes
        spilled = Numbers.on_stack(self, len(rows) * width)
        for index, vector in enumerate(itertools.chain(*rows)):
            (spilled + index * self.lanes).store(vector)
        for turn in self.range(0, self.least(count, len(rows))):
            yield turn, [(spilled + turn * width + j).load() for j in range(0, width, self.lanes)]

    def choose(self, condition: ir.Value, if_so: Whole, otherwise: Whole) -> "Word":
        return Word(self, self.builder.select(condition, _raw(if_so), _raw(otherwise)))

    def least(self, a: "Word", b: Whole) -> "Word":
        return self.choose(a < b, a, b)

    def first(self, count: "Word") -> ir.Value:
        """The mask of the lanes below `count`."""
        return first_lanes(self.builder, count.value, self.lanes)


def _arithmetic(instruction: str) -> Callable[["Word", Whole], "Word"]:
    def method(self: "Word", other: Whole) -> "Word":
        return Word(self.code, getattr(self.code.builder, instruction)(self.value, _raw(other)))

    return method


def _comparison(sign: str) -> Callable[["Word", Whole], ir.Value]:
    return lambda self, other: self.code.builder.icmp_signed(sign, self.value, _raw(other))


class Word:
    """An int64 being computed. Division rounds towards zero."""

    def __init__(self, code: Code, value: ir.Value) -> None:
        self.code, self.value = code, value

    __add__, __sub__, __mul__ = map(_arithmetic, ("add", "sub", "mul"))
    __floordiv__, __mod__, __and__ = map(_arithmetic, ("sdiv", "srem", "and_"))
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__: Any = _comparison("==")
    __ne__: Any = _comparison("!=")

    def __getitem__(self, index: Whole) -> "Word":
        """An entry of the table of words at this address."""
        return Word(self.code, self.code.builder.load(self._entry(index)))

    def __setitem__(self, index: Whole, entry: Whole) -> None:
        self.code.builder.store(_raw(entry), self._entry(index))

    def _entry(self, index: Whole) -> ir.Value:
        builder = self.code.builder
        return builder.gep(builder.inttoptr(self.value, I64.as_pointer()), [_raw(index)])

    def numbers(self, kind: str = "float32") -> "Numbers":
        """The array at this address."""
        pointer = self.code.builder.inttoptr(self.value, ELEMENTS[kind].as_pointer())
        return Numbers(self.code, pointer, kind)

    def scalar(self) -> Lanes:
        """The float64 that has these bits, in every lane."""
        builder = self.code.builder
        number = builder.fptrunc(builder.bitcast(self.value, ir.DoubleType()), F32)
        return Lanes(builder, splat(builder, number, self.code.lanes))


class Variable:
    """Holds a Word or Lanes from one branch, or one turn of a loop, to the next."""

    def __init__(self, first: Word | Lanes) -> None:
        self._like = first
        self._builder = first.builder if isinstance(first, Lanes) else first.code.builder
        self._place = cgutils.alloca_once(self._builder, first.value.type)
        self.now = first

    @property
    def now(self) -> Any:
        like, value = self._like, self._builder.load(self._place)
        return like.wrap(value) if isinstance(like, Lanes) else Word(like.code, value)

    @now.setter
    def now(self, new: Word | Lanes | int) -> None:
        self._builder.store(new.value if isinstance(new, Lanes) else _raw(new), self._place)


class Numbers:
    """A place in an array of any stored type, which is read and written as vectors of float32.

    Lanes from `count` on are never touched, and read as zeros.
    """

    def __init__(self, code: Code, pointer: ir.Value, kind: str = "float32") -> None:
        self.code, self.kind = code, kind
        self.pointer = code.builder.bitcast(pointer, ELEMENTS[kind].as_pointer())

    @staticmethod
    def on_stack(code: Code, count: int) -> "Numbers":
        with code.builder.goto_entry_block():
            memory = code.builder.alloca(F32, count)
        memory.align = 64
        return Numbers(code, memory)

    def __add__(self, offset: Whole) -> "Numbers":
        if isinstance(offset, int) and offset == 0:
            return self
        return Numbers(self.code, self.code.builder.gep(self.pointer, [_raw(offset)]), self.kind)

    @property
    def address(self) -> Word:
        return Word(self.code, self.code.builder.ptrtoint(self.pointer, I64))

    def _vector(self, lanes: int) -> ir.Value:
        kind = ir.VectorType(ELEMENTS[self.kind], lanes)
        return self.code.builder.bitcast(self.pointer, kind.as_pointer())

    def _masked(self, action: str) -> str:
        element = "f32" if self.kind == "float32" else ELEMENTS[self.kind]
        return f"llvm.masked.{action}.v{self.code.lanes}{element}.p0"

    def load(self, count: Word | None = None) -> Lanes:
        builder, place = self.code.builder, self._vector(self.code.lanes)
        if count is None:
            bits = builder.load(place, align=1)
        else:
            kind, mask = ir.VectorType(ELEMENTS[self.kind], self.code.lanes), self.code.first(count)
            bits = call_llvm(builder, self._masked("load"), kind, place, I32(1), mask, kind(None))
        return Lanes(builder, widened(builder, bits, self.kind))

    def repeated(self) -> Lanes:
        """The one number that is here, in every lane."""
        builder = self.code.builder
        bits = splat(builder, builder.load(self.pointer, align=1), self.code.lanes)
        return Lanes(builder, widened(builder, bits, self.kind))

    def store(self, vector: Lanes, count: Word | None = None) -> None:
        builder, place = self.code.builder, self._vector(vector.width)
        bits = narrowed(vector, self.kind)
        ways = [True] if count is None else self.code.both_ways(count >= vector.width, likely=True)
        for is_whole in ways:
            if count is None or is_whole:
                builder.store(bits, place, align=1)
            elif self.kind == "float32":
                store_some(builder, bits, place, count.value)
            else:
                mask = self.code.first(count)
                call_llvm(builder, self._masked("store"), ir.VoidType(), bits, place, I32(1), mask)

    def prefetch(self, nearest: bool = True) -> None:
        """Into the first cache if `nearest`, and otherwise the second. Any address will do."""
        builder = self.code.builder
        pointer = builder.bitcast(self.pointer, ir.IntType(8).as_pointer())
        settings = I32(0), I32(2 + nearest), I32(1)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *settings)
