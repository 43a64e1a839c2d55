"""What a shape or type rule works with: its operands, and `s`, on which it states equations."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn, overload

from .conflict import Conflict, Side
from .dim import Dim, Extent, Origin, Undecided, product
from .dtype import DType, as_dtype
from .graph import Graph, Node, Value
from .promotion import Promotion, Types
from .spec import PartialSpec, Shape, format_shape


class Unknowns:
    """What the solver has learnt about one value."""

    __slots__ = ("dims", "dtype", "type_origin")

    def __init__(self) -> None:
        self.dims: tuple[Dim, ...] | None = None
        self.dtype: DType | None = None
        self.type_origin: Node | None = None

    def spec(self) -> PartialSpec:
        shape = None if self.dims is None else tuple(dim.value for dim in self.dims)
        return PartialSpec(shape, self.dtype)

    def facts(self) -> int:
        """How much is known. The solver stops when this no longer grows."""
        sizes = 0 if self.dims is None else 1 + sum(dim.value is not None for dim in self.dims)
        return sizes + (self.dtype is not None)


class Operand:
    """An input or output as a rule sees it. It indexes and unpacks like a tuple of Dims.

    Asking for anything that is not known yet raises `Undecided`.
    """

    def __init__(self, name: str, value: Value, unknowns: Unknowns, is_input: bool) -> None:
        self.name = name
        self.value = value
        self.unknowns = unknowns
        self.is_input = is_input
        self.axis_names: tuple[str, ...] = ()

    @property
    def has_rank(self) -> bool:
        return self.unknowns.dims is not None

    @property
    def shape(self) -> tuple[Dim, ...]:
        if self.unknowns.dims is None:
            raise Undecided
        return self.unknowns.dims

    @property
    def sizes(self) -> Shape:
        return tuple(dim.known for dim in self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Dim:
        return product(self.shape)

    @property
    def dtype(self) -> DType:
        if self.unknowns.dtype is None:
            raise Undecided
        return self.unknowns.dtype

    @overload
    def __getitem__(self, index: int) -> Dim: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Dim, ...]: ...
    def __getitem__(self, index: int | slice) -> Dim | tuple[Dim, ...]:
        return self.shape[index]

    def __iter__(self) -> Iterator[Dim]:
        return iter(self.shape)

    def __str__(self) -> str:
        return "input" if self.name == "data" else self.name


Mark = tuple[Operand, int]  # one axis of one operand
SubgraphSolver = Callable[[Graph, Sequence[Unknowns], Sequence[Unknowns]], None]


class ConflictFound(Exception):  # noqa: N818
    """Carries a Conflict from a rule to the solver, which makes the error."""

    def __init__(self, conflict: Conflict) -> None:
        self.conflict = conflict


class Equations:
    """The `s` of one node's rules. Every method may be called again once more is known."""

    def __init__(
        self,
        node: Node,
        inputs: Sequence[Unknowns],
        outputs: Sequence[Unknowns],
        solve_subgraph: SubgraphSolver,
    ) -> None:
        op = node.operator
        self.node = node
        self.inputs = [
            Operand(*each, is_input=True)
            for each in zip(op.input_names(), node.inputs, inputs, strict=True)
        ]
        self.outs = [
            Operand(*each, is_input=False)
            for each in zip(op.output_names(), node.outputs, outputs, strict=True)
        ]
        self._solve_subgraph = solve_subgraph

    @property
    def out(self) -> Operand:
        return self.outs[0]

    # ---- Shapes

    def match(
        self, operand: Operand | None, /, *sizes: Extent | None, **named: Extent | None
    ) -> tuple[Dim, ...]:
        """`operand` has exactly these sizes, None standing for any. Returns its Dims.

        Keywords name the axes for messages. An absent operand is passed over.
        """
        if operand is None:
            return ()
        wanted = (*sizes, *named.values())
        if named:
            operand.axis_names = ("",) * len(sizes) + tuple(named)
        is_spelt_out = sizes and all(size is not None for size in wanted)
        if is_spelt_out and operand.has_rank and operand.ndim != len(wanted):
            self.fail(self._shape_rule(operand, wanted))
        dims = self.rank(operand, len(wanted))
        for axis, size in enumerate(wanted):
            if size is not None and not self._unify(dims[axis], size, axis):
                self._mismatch(operand, axis, wanted)
        return dims

    def rank(self, operand: Operand, ndim: int) -> tuple[Dim, ...]:
        """`operand` has `ndim` axes. Returns its Dims."""
        if not operand.has_rank:
            operand.unknowns.dims = tuple(Dim() for _ in range(ndim))
        elif operand.ndim != ndim:
            names = f" ({', '.join(operand.axis_names)})" if any(operand.axis_names) else ""
            operand.axis_names = ()
            axes = "1 axis" if ndim == 1 else f"{ndim} axes"
            self.fail(f"needs its {operand} to have {axes}{names}, but it has {operand.ndim}")
        return operand.shape

    def axes(self, operand: Operand, *names: str) -> tuple[Dim, ...]:
        """`operand` has one axis for each name. Returns its Dims."""
        operand.axis_names = names
        return self.rank(operand, len(names))

    def axis(self, operand: Operand, axis: int, extra: int = 0) -> int:
        """`axis` counted from the front, for an operand about to gain `extra` axes."""
        ndim = operand.ndim + extra
        if not -ndim <= axis < ndim:
            self.fail(f"was given axis {axis}, but its {operand} has {operand.ndim} axes")
        return axis % ndim

    def same(self, *operands: Operand, advice: str = "") -> tuple[Dim, ...]:
        """All of `operands` have one shape, which is returned."""
        first = next((operand for operand in operands if operand.has_rank), None)
        if first is None:
            raise Undecided
        for other in operands:
            if not other.has_rank:
                other.unknowns.dims = first.shape
            wrong = [
                axis
                for axis in range(min(first.ndim, other.ndim))
                if not self._unify(other[axis], first[axis], axis)
            ]
            if wrong or other.ndim != first.ndim:
                marks = [(operand, axis) for operand in (first, other) for axis in wrong]
                rule = f"needs its {first} and {other} to have the same shape"
                self.fail(rule, *marks, advice=advice)
        return first.shape

    def equal(self, a: Extent, b: Extent, rule: str, advice: str = "") -> Dim:
        """Two sizes are equal; otherwise the operator breaks `rule`. Returns the size."""
        a, b = Dim.of(a), Dim.of(b)
        if not self._unify(a, b, 0):
            self.fail(rule, *self.marks_of(a), *self.marks_of(b), advice=advice)
        return a.root

    def agree(self, pairs: Iterable[tuple[Mark, Mark]], rule: str) -> None:
        """The two axes of each pair are equal. A conflict marks every pair that is not."""
        wrong = [(a, b) for a, b in pairs if not self._unify(a[0][a[1]], b[0][b[1]], 0)]
        if wrong:
            self.fail(rule, *((x, axis % x.ndim) for pair in wrong for x, axis in pair))

    def broadcast(self, *operands: Operand) -> tuple[Dim, ...]:
        """The shape to which `operands` broadcast, by NumPy's rule."""
        shape: list[Dim] = []
        marks: list[Mark] = []
        for back in range(max(operand.ndim for operand in operands), 0, -1):
            column = [(x, x.ndim - back) for x in operands if x.ndim >= back]
            wide = [(x, axis) for x, axis in column if x[axis].value != 1]
            known = [(x, axis) for x, axis in wide if x[axis].value is not None]
            if any(x[axis] != known[0][0][known[0][1]] for x, axis in known[1:]):
                marks += known
            x, axis = (known or wide or column)[0]
            shape.append(x[axis] if known or len(wide) < 2 else Dim())
        if marks:
            rule = "cannot broadcast its inputs: lined up from the right, sizes must be equal or 1"
            self.fail(rule, *marks, right_aligned=True)
        return tuple(shape)

    def rows_and_features(self, data: Operand, flatten: bool) -> tuple[tuple[Dim, ...], Dim]:
        """The leading sizes and the feature count, as a dense layer divides its input."""
        self.require(data.ndim > 0, "needs an input with at least one axis")
        return (data[:1], product(data[1:])) if flatten else (data[:-1], data[-1])

    def subgraph(self, graph: Graph, inputs: Sequence[Operand], outs: Sequence[Operand]) -> None:
        """`outs` are what `graph` gives for `inputs`."""
        self._solve_subgraph(graph, [x.unknowns for x in inputs], [x.unknowns for x in outs])

    # ---- Types

    def same_type(self, *operands: Operand | None) -> None:
        present = [operand for operand in operands if operand is not None]
        first = next((x for x in present if x.unknowns.dtype is not None), None)
        if first is None:
            return
        for other in present:
            if other.unknowns.dtype is None:
                other.unknowns.dtype = first.dtype
                other.unknowns.type_origin = first.unknowns.type_origin
            elif other.dtype != first.dtype:
                self.fail_type(
                    f"needs one type, but its {first} is {first.dtype} "
                    f"and its {other} is {other.dtype}",
                    first,
                    other,
                    advice=f"Convert one of them, as in x.astype('{other.dtype}').",
                )

    def promote(self, operands: Sequence[Operand], rule: Callable[[Types], Promotion]) -> None:
        """Integers may be of any type, and `rule` gives that of the outputs. Floats have one."""
        known = [x for x in operands if x.unknowns.dtype is not None]
        floats = [x for x in known if x.dtype.kind == "f"]
        unknown = [x for x in operands if x not in known]
        if floats or not known:
            self.same_type(*floats, *unknown, *self.outs)
            return
        self.same_type(known[0], *(x for x in unknown if x.value.node.is_variable))
        result = rule([x.dtype for x in operands]).result
        for out in self.outs:
            self.set_type(out, result)

    def set_type(self, operand: Operand, dtype: Any) -> None:
        dtype = as_dtype(dtype)
        if operand.unknowns.dtype is None:
            operand.unknowns.dtype, operand.unknowns.type_origin = dtype, self.node
        elif operand.dtype != dtype:
            self.fail_type(f"needs its {operand} to be {dtype}, not {operand.dtype}", operand)

    def floating(self, operand: Operand) -> None:
        """`operand` holds floating-point numbers."""
        if operand.dtype.kind != "f":
            self.fail_type(
                f"needs a floating-point {operand}, not {operand.dtype}",
                operand,
                advice="Convert it, as in x.astype('float32').",
            )

    # ---- Failing

    def require(self, condition: bool, rule: str, *sizes: Extent, advice: str = "") -> None:
        """Unless `condition` holds, the operator breaks `rule` because of `sizes`."""
        if not condition:
            marks = [mark for size in sizes for mark in self.marks_of(Dim.of(size))]
            self.fail(rule, *marks, advice=advice)

    def fail(
        self, rule: str, *marks: Mark, advice: str = "", right_aligned: bool = False
    ) -> NoReturn:
        """Report a conflict. `rule` completes a sentence that starts with the operator."""
        sides = self._sides()
        for operand, axis in marks:
            if operand in sides:  # it may be a value inside the body of a loop
                sides[operand].marks[axis] = operand[axis].root.origin
        conflict = Conflict(self.node, "shape", rule, [*sides.values()], right_aligned, advice)
        raise ConflictFound(conflict)

    def fail_type(self, rule: str, *operands: Operand, advice: str = "") -> NoReturn:
        sides = self._sides()
        for operand in sides.keys() & operands:
            sides[operand].type_origin = operand.unknowns.type_origin
        raise ConflictFound(Conflict(self.node, "type", rule, [*sides.values()], advice=advice))

    def marks_of(self, size: Dim) -> list[Mark]:
        """The input axes that `size` is, or was computed from."""
        axes = [(x, axis) for x in self.inputs if x.has_rank for axis in range(x.ndim)]
        found = (next((m for m in axes if m[0][m[1]].root is d), None) for d in size.sources())
        return [mark for mark in found if mark is not None]

    def _sides(self) -> dict[Operand, Side]:
        return {
            x: Side(x.name, x.value, x.is_input, x.unknowns.spec(), x.axis_names)
            for x in (*self.inputs, *self.outs)
        }

    def _mismatch(self, operand: Operand, axis: int, wanted: Sequence[Extent | None]) -> NoReturn:
        size = Dim.of(wanted[axis])
        others = self.marks_of(size)
        noun = operand.axis_names[axis] if operand.axis_names else ""
        if others and noun and operand.is_input:
            rule = f"expects {operand[axis]} {noun}, but its {others[0][0]} has {size}"
        else:
            rule = self._shape_rule(operand, wanted)
        self.fail(rule, *others, (operand, axis))

    def _shape_rule(self, operand: Operand, wanted: Sequence[Any]) -> str:
        needed = format_shape(tuple(Dim.of(each).value for each in wanted))
        found = format_shape(operand.unknowns.spec().shape)
        return f"needs its {operand} to have shape {needed}, but it has {found}"

    def _unify(self, dim: Dim, size: Extent, axis: int) -> bool:
        """Make two sizes equal, unless they are known to differ."""
        dim, other = dim.root, Dim.of(size)
        if dim.value is not None and other.value is not None:
            return dim.value == other.value
        if dim.value is not None:
            dim, other = other, dim
        elif other.value is not None and other.origin is None:
            other = self._adopt(other, axis)
        dim.become(other)
        return True

    def _adopt(self, size: Dim, axis: int) -> Dim:
        """Name this node as the origin of a new size, unless its arithmetic changed nothing."""
        sources = size.sources()
        if len(sources) == 1 and sources[0].value == size.value:
            return sources[0]
        formula = size.formula() if size.terms else None
        return Dim(size.value, Origin(self.node, axis, formula))
