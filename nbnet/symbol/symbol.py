"""Symbol: the outputs of a graph that has not run yet."""

import functools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from .._core import ArgumentError, IndexRangeError, Shape, Spec, make, suggestion
from .._core.formats import from_symbol_json, replacing, to_symbol_json
from .._core.graphs import Graph, Node, Value, ancestors, partition
from .._core.operators import BROADCASTING_TWINS
from .._frontend.functions import add_methods
from .._frontend.numpy_face import numpy_face
from ..base import NotImplementedForSymbol
from ..context import Context, current_context
from ..executor import Executor
from ..util import is_np_shape
from . import _binding, _inference, _nodes, _operators, _subscripts, _tracing

__all__ = ["Symbol"]


def _arithmetic(name: str | None, scalar_name: str, hints: tuple[str, str] | None = None) -> Any:
    """The method for one of Python's binary operators. `hints` begin the nodes' names."""
    scalar_op = f"_{scalar_name}_scalar"
    between, with_number = hints or (f"_{scalar_name}", f"_{scalar_name}scalar")

    def method(self: "Symbol", other: Any) -> Any:
        if isinstance(other, Symbol) and name is not None:
            inputs = [self._only_output(), other._only_output()]
            tracing = _tracing.current()
            broadcasts = tracing is not None and not any(map(tracing.lacks_size, inputs))
            op = make(BROADCASTING_TWINS[name] if broadcasts else name)
            return Symbol(_nodes.apply(op, inputs, between))
        if isinstance(other, numbers.Real | np.bool_):
            op = make(scalar_op, scalar=other)
            return Symbol(_nodes.apply(op, [self._only_output()], with_number))
        if hasattr(other, "asnumpy") or isinstance(other, np.ndarray):
            raise ArgumentError(
                "A Symbol cannot be combined with an array. In a hybridized block, pass the array "
                "in as an input, or make it a Constant with self.params.get_constant."
            )
        return NotImplemented

    return method


def _in_place(name: str) -> Callable[..., Any]:
    """In a block's code it changes the Symbol, as it would an array. Elsewhere it rebinds."""

    def method(self: "Symbol", other: Any) -> Any:
        result = getattr(self, name)(other)
        if result is NotImplemented or _tracing.current() is None:
            return result
        self._become(result)
        return self

    return method


def _comparison(name: str) -> Any:
    return _arithmetic(f"_{name}", name, (f"_{name}", f"_{name}_scalar"))


def _needs_values(what: str, advice: str = "") -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedForSymbol(
            f"{what} needs values, and a Symbol has none. After hybridize(), hybrid_forward runs "
            f"once, on Symbols. {advice}".strip()
        )

    return refuse


if TYPE_CHECKING:  # with the methods that `add_methods` adds
    from .._frontend.signatures import SymbolMethods as _Base
else:
    _Base = object


class Symbol(_Base):
    """One or more outputs of a graph. Make one with `sym.var` and operators.

    Its arithmetic does not broadcast (use `broadcast_add` and the like), and indexing chooses
    outputs. But in `hybrid_forward` it stands for an array, and both act as an array's do.
    """

    _follows_numpy = False
    __array_ufunc__ = None  # so that NumPy leaves mixed arithmetic to this class

    def __init__(self, outputs: Iterable[Value]) -> None:
        self._outputs = tuple(outputs)

    def _graph(self) -> Graph:
        return Graph(self._outputs)

    def _only_output(self) -> Value:
        if len(self._outputs) != 1:
            raise ArgumentError(
                f"{self!r} has {len(self._outputs)} outputs, and an input is one. "
                "Choose it, as in s[0]."
            )
        return self._outputs[0]

    def _only_node(self) -> Node | None:
        nodes = {value.node for value in self._outputs}
        return nodes.pop() if len(nodes) == 1 else None

    def __repr__(self) -> str:
        if self.name is not None:
            return f"<Symbol {self.name}>"
        return f"<Symbol group [{', '.join(value.node.name for value in self._outputs)}]>"

    # ---- Names and annotations

    @property
    def name(self) -> str | None:
        """The name of its node; None for a group of several."""
        node = self._only_node()
        return node.name if node else None

    def attr(self, key: str) -> str | None:
        """One attribute or annotation of its node."""
        return self.list_attr().get(key)

    def list_attr(self, recursive: bool = False) -> dict[str, str]:
        """The attributes and annotations of its node, as strings."""
        if recursive:
            raise ArgumentError("For the attributes of every node, use attr_dict().")
        node = self._only_node()
        return _strings_of(node) if node else {}

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """`list_attr` of every node that has any, by the node's name."""
        found = ((node.name, _strings_of(node)) for node in ancestors(self._outputs))
        return {name: strings for name, strings in found if strings}

    def _set_attr(self, **kwargs: str) -> None:
        for value in self._outputs:
            value.node.annotations = value.node.annotations | _nodes.annotations_of(kwargs)

    def list_arguments(self) -> list[str]:
        """The names of its variables, auxiliary states aside."""
        return [node.name for node in _inference.split_variables(self._graph())[0]]

    def list_auxiliary_states(self) -> list[str]:
        """The names of the variables that operators update, such as running means."""
        return [node.name for node in _inference.split_variables(self._graph())[1]]

    def list_inputs(self) -> list[str]:
        """The names of all its variables."""
        return [node.name for node in self._graph().inputs]

    def list_outputs(self) -> list[str]:
        """The names of its outputs, such as `fc1_output`."""
        return [_nodes.output_name(value) for value in self._outputs]

    # ---- Taking apart and putting together

    def _each_output(self) -> list["Symbol"]:
        return [Symbol([value]) for value in self._outputs]

    def _stands_for_array(self) -> bool:
        return len(self._outputs) == 1 and _tracing.current() is not None

    def _spec(self, what: str) -> Spec:
        """That of the array that it stands for in `hybrid_forward`."""
        tracing = _tracing.current()
        if tracing is None or len(self._outputs) != 1:
            raise AttributeError(
                f"A Symbol has no `{what}`, except inside hybrid_forward. See infer_shape."
            )
        if (spec := tracing.spec_of(self._outputs[0])) is None:
            raise AttributeError(
                f"The `{what}` of this value is not known while its graph is made: it depends on "
                "values, on what it meets later, or on a step of a loop. Use reshape's codes "
                "(0, -1), or operators such as zeros_like."
            )
        return spec

    def _has_rows(self) -> bool:
        return self._stands_for_array() and not _subscripts.is_only_part(self._outputs[0])

    def __len__(self) -> int:
        return int(self._spec("len").shape[0]) if self._has_rows() else len(self._outputs)

    def __iter__(self) -> Iterator["Symbol"]:
        if self._has_rows():
            return (self[row] for row in range(len(self)))
        return iter(self._each_output())

    def __getitem__(self, index: Any) -> "Symbol":
        """Some of its outputs, by position or by name. In `hybrid_forward`, part of the array."""
        if self._stands_for_array() and not isinstance(index, str):
            return self._view(_subscripts.part_of(self, index))
        return self._outputs_at(index)

    def _become(self, new: "Symbol") -> None:
        """What a change in place is for a Symbol."""
        if (tracing := _tracing.current()) is not None:
            tracing.note_overwritten(self._only_output())
        self._outputs = new._outputs

    def _view(self, view: "Symbol") -> "Symbol":
        """`view`, which as an array could share this one's memory."""
        if (tracing := _tracing.current()) is not None:
            tracing.note_view(view._only_output(), self._only_output())
        return view

    def _outputs_at(self, index: int | str | slice) -> "Symbol":
        count = len(self._outputs)
        if isinstance(index, slice):
            return Symbol(self._outputs[index])
        if isinstance(index, str):
            names = self.list_outputs()
            if names.count(index) != 1:
                hint = suggestion(index, names) if index not in names else ""
                raise ArgumentError(f"{names.count(index)} outputs are named `{index}`.{hint}")
            index = names.index(index)
        if not isinstance(index, numbers.Integral):
            raise ArgumentError(
                f"Indexing a Symbol chooses outputs, so {index!r} means nothing. "
                "To take part of an array, use slice, slice_axis or take."
            )
        if not -count <= index < count:
            raise IndexRangeError(
                f"{self!r} has {count} output(s), so no number {index}. "
                "To take rows of an array, use slice_axis or take."
            )
        return Symbol([self._outputs[index]])

    def get_internals(self) -> "Symbol":
        """A group of every variable and every operator's outputs."""
        return Symbol(
            value
            for node in ancestors(self._outputs)
            for value in node.outputs[: node.op.visible_outputs() if node.op else 1]
        )

    def get_children(self) -> "Symbol | None":
        """A group of the inputs of its nodes, or None for a variable."""
        nodes = dict.fromkeys(value.node for value in self._outputs)
        inputs = [value for node in nodes for value in node.inputs]
        return Symbol(inputs) if inputs else None

    def __call__(self, *args: "Symbol", name: str | None = None, **kwargs: "Symbol") -> "Symbol":
        """A copy with other symbols in place of its arguments, and renamed if `name` is given."""
        graph = self._graph()
        given = _inference.by_variable(graph, args, kwargs)
        if not all(isinstance(each, Symbol) for each in given.values()):
            raise ArgumentError("A Symbol is composed with Symbols; to run it, use eval or bind.")
        result = Symbol(graph.applied({node: each._only_output() for node, each in given.items()}))
        if name is not None and (node := result._only_node()) and not node.is_variable:
            node.name = name
        return result

    def __deepcopy__(self, memo: Any = None) -> "Symbol":
        graph = self._graph()
        return Symbol(graph.applied({node: Value(node.derive()) for node in graph.inputs}))

    __copy__ = __deepcopy__

    def debug_str(self) -> str:
        """A line for each node, with its inputs and attributes."""

        def line(node: Node) -> str:
            if node.is_variable:
                return f"Variable:{node.name}"
            settings = (f"{key}={text}" for key, text in _strings_of(node).items())
            arguments = ", ".join([*map(_nodes.output_name, node.inputs), *settings])
            return f"Op:{node.op_name}, Name={node.name}({arguments})"

        heading = f"Outputs: {', '.join(self.list_outputs())}"
        return "\n".join([heading, *map(line, ancestors(self._outputs))])

    def as_np_ndarray(self) -> Any:
        """The same outputs, as a Symbol that follows the rules of `np`."""
        return numpy_face.symbol(self._outputs)

    def as_nd_ndarray(self) -> "Symbol":
        """The same outputs, as a classic Symbol."""
        return Symbol(self._outputs)

    # ---- Saving

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph as JSON, which `sym.load_json` and MXNet read.

        `remove_amp_cast` leaves out the casts of mixed precision, `amp_cast` and `amp_multicast`.
        """
        outputs = _nodes.without_amp_casts(self._outputs) if remove_amp_cast else self._outputs
        return to_symbol_json(outputs, is_np_shape())

    def save(self, fname: Any, remove_amp_cast: bool = True) -> None:
        """Write `tojson()` to a file, which is replaced only once all of it is written."""
        text = self.tojson(remove_amp_cast)
        with replacing(fname) as file:
            file.write(text.encode())

    def __getstate__(self) -> dict[str, str]:
        return {"handle": self.tojson(remove_amp_cast=False)}  # as in MXNet's pickles

    def __setstate__(self, state: dict[str, str]) -> None:
        self._outputs = tuple(from_symbol_json(state["handle"], "a pickle"))

    # ---- Inference

    def infer_shape(self, /, *args: Any, **kwargs: Any) -> _inference.Triple:
        """The shapes of the arguments, outputs and auxiliary states, given some arguments' shapes.

        It warns and gives three Nones if too little is known. A conflict raises ShapeError.
        """
        graph = self._graph()
        return _inference.shapes(graph, _inference.by_variable(graph, args, kwargs), False)

    def infer_shape_partial(self, /, *args: Any, **kwargs: Any) -> _inference.Triple:
        """As `infer_shape`, with 0 for each unknown size and `()` for an unknown rank."""
        graph = self._graph()
        return _inference.shapes(graph, _inference.by_variable(graph, args, kwargs), True)

    def infer_type(self, /, *args: Any, **kwargs: Any) -> _inference.Triple:
        """As `infer_shape`, for types."""
        graph = self._graph()
        return _inference.types(graph, _inference.by_variable(graph, args, kwargs), False)

    def infer_type_partial(self, /, *args: Any, **kwargs: Any) -> _inference.Triple:
        """As `infer_type`, with None for each unknown type."""
        graph = self._graph()
        return _inference.types(graph, _inference.by_variable(graph, args, kwargs), True)

    # ---- Partitioning

    def get_backend_symbol(self, backend: str) -> "Symbol":
        """A copy in which each region of the operators that `backend` takes is one node."""
        return Symbol(partition(self._graph(), backend).outputs)

    def optimize_for(
        self,
        backend: str,
        args: Any = None,
        aux: Any = None,
        ctx: Context | None = None,
        shape_dict: Mapping[str, Any] | None = None,
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        skip_infer: bool = False,
    ) -> "Symbol":
        """As `get_backend_symbol`, after checking that any arrays, shapes and types given fit.

        The regions depend on neither those nor `ctx`, so the result works for all of them.
        """
        if not skip_infer:
            _binding.check_fits(
                self, args, aux, shape_dict or {}, type_dict or {}, stype_dict or {}
            )
        return self.get_backend_symbol(backend)

    # ---- Running

    def bind(
        self,
        ctx: Context,
        args: Any,
        args_grad: Any = None,
        grad_req: Any = "write",
        aux_states: Any = None,
        group2ctx: Any = None,
        shared_exec: Executor | None = None,
    ) -> Executor:
        """An Executor on the caller's arrays, each given as a list or by name.

        Only arguments with an array in `args_grad` get a gradient. `shared_exec` is never needed,
        as all executors take their working memory from one pool.
        """
        return _binding.bind(self, ctx, args, args_grad, grad_req, aux_states, group2ctx)

    def simple_bind(
        self,
        /,
        ctx: Context,
        grad_req: Any = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Any = None,
        shared_arg_names: Iterable[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> Executor:
        """An Executor on new arrays of zeros, given the shapes of enough arguments by name.

        The auxiliary states of `shared_exec` are used, and its arguments in `shared_arg_names`
        with their gradients. Other arrays come from `shared_buffer` if they fit, or are put in it.
        """
        shared = _binding.Shared(set(shared_arg_names or ()), shared_exec, shared_buffer)
        return _binding.simple_bind(
            self, ctx, grad_req, kwargs, type_dict or {}, stype_dict or {}, group2ctx, shared
        )

    def eval(self, /, ctx: Context | None = None, **kwargs: Any) -> list[Any]:
        """The outputs, given an array for every variable by name."""
        return self.bind(ctx or current_context(), kwargs, aux_states=kwargs).forward()

    # ---- Operators

    def astype(self, dtype: Any, **kwargs: Any) -> "Symbol":
        """Converted to another type."""
        op = make("Cast", dtype=dtype)
        return Symbol(_nodes.apply(op, [self._only_output()], "cast", **kwargs))

    def reshape(
        self, *sizes: Any, shape: Any = None, reverse: Any = None, **kwargs: Any
    ) -> "Symbol":
        """In another shape, which may use the codes of `sym.reshape`."""
        if shape is None:
            shape = sizes[0] if len(sizes) == 1 else sizes
        op = make("Reshape", shape=shape, reverse=reverse)
        return self._view(Symbol(_nodes.apply(op, [self._only_output()], "reshape", **kwargs)))

    __add__ = __radd__ = _arithmetic("elemwise_add", "plus")
    __sub__, __rsub__ = _arithmetic("elemwise_sub", "minus"), _arithmetic(None, "rminus")
    __mul__ = __rmul__ = _arithmetic("elemwise_mul", "mul")
    __truediv__, __rtruediv__ = _arithmetic("elemwise_div", "div"), _arithmetic(None, "rdiv")
    __mod__, __rmod__ = _arithmetic("_mod", "mod"), _arithmetic(None, "rmod")
    __pow__ = _arithmetic("_power", "power")
    __rpow__ = _arithmetic(None, "rpower", ("", "_rpower_scalar"))
    __eq__, __ne__ = _comparison("equal"), _comparison("not_equal")
    __gt__, __ge__ = _comparison("greater"), _comparison("greater_equal")
    __lt__, __le__ = _comparison("lesser"), _comparison("lesser_equal")
    __iadd__, __isub__, __imul__ = map(_in_place, ("__add__", "__sub__", "__mul__"))
    __itruediv__, __imod__ = map(_in_place, ("__truediv__", "__mod__"))
    __hash__ = object.__hash__

    def __neg__(self) -> "Symbol":
        return self * -1

    def __abs__(self) -> "Symbol":
        return self.abs()

    # ---- What only arrays can do

    __bool__ = _needs_values("`if x`", "Choose between values with F.where.")
    asnumpy, asscalar = _needs_values("asnumpy()"), _needs_values("asscalar()")
    wait_to_read, backward = _needs_values("wait_to_read()"), _needs_values("backward()")
    as_in_context = _needs_values("as_in_context()")
    copy = _needs_values("copy()", "Use F.identity.")
    detach = _needs_values("detach()", "Use F.stop_gradient.")

    def _from_spec(self, name: str) -> Any:
        if name in ("shape", "size", "ndim", "dtype"):
            shape, dtype = spec = self._spec(name)
            kind = dtype.dtype if self._follows_numpy else dtype.type
            return {"shape": shape, "size": spec.size, "ndim": len(shape), "dtype": kind}[name]
        advice = " Arrays that a block makes are on its inputs' device." * (
            name in ("context", "ctx")
        )
        raise AttributeError(f"A Symbol has no `{name}`.{advice}")

    if TYPE_CHECKING:
        shape: Shape
        size: int
        ndim: int
        dtype: Any
    else:
        __getattr__ = _from_spec


_function_of = functools.partial(_operators.build, Symbol)
add_methods(Symbol, _function_of)


def ungrouped(value: Any) -> Any:
    """A Symbol of several outputs as a list of Symbols. Anything else is left as it is."""
    is_group = isinstance(value, Symbol) and len(value._outputs) != 1
    return value._each_output() if is_group else value


def _strings_of(node: Node) -> dict[str, str]:
    notes = node.annotations
    bare = {key: notes[f"__{key}__"] for key in _nodes.ANNOTATION_KEYWORDS if f"__{key}__" in notes}
    settings = node.op.to_strings() if node.op else {}
    return {key: text for key, text in settings.items() if key != "_exact"} | notes | bare
