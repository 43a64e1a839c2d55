"""BaseRNNCell: a step of a recurrence on Symbols, and the variables that all its steps share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import ndarray as nd
from .. import symbol as sym
from .._core import ArgumentError, MXNetError
from ..gluon.rnn._recurrence import as_steps, in_form, time_axis
from ..ndarray import NDArray
from ..symbol import Symbol

Arrays = Mapping[str, NDArray]
StateInfo = list[dict[str, Any]]
Unrolled = tuple[Any, list[Any]]


class RNNParams:
    """Variables by name. Cells that are given the same one share their weights."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, Symbol] = {}

    def get(self, name: str, **kwargs: Any) -> Symbol:
        """The variable `prefix + name`, made with `kwargs` if it is new."""
        if (name := self._prefix + name) not in self._params:
            self._params[name] = sym.var(name, **kwargs)
        return self._params[name]


class BaseRNNCell:
    """`output, states = cell(inputs, states)` adds one step to a graph, and `unroll` many.

    A subclass writes `__call__` and `state_info`, and takes its variables from `params`.
    """

    _gate_names: Any = ()
    _num_hidden: int

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix, self._params = prefix, params or RNNParams(prefix)
        self._modified = False
        self.reset()

    def reset(self) -> None:
        """Get ready for another graph. `unroll` does this itself."""
        self._init_counter = self._counter = -1

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> Unrolled:
        raise NotImplementedError(f"{type(self).__name__} cannot take single steps. Use unroll.")

    @property
    def params(self) -> RNNParams:
        return self._params

    @property
    def state_info(self) -> StateInfo:
        """The `shape`, with 0 for the batch size, and the `__layout__` of each state."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info.")

    @property
    def state_shape(self) -> list[Any]:
        return [info["shape"] for info in self.state_info]

    def begin_state(self, func: Callable[..., Symbol] | None = None, **kwargs: Any) -> list[Symbol]:
        """The states before the first step: zeros, or with `func=sym.var` inputs of the graph."""
        self._check_free()
        states = []
        for info in self.state_info:
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append((func or sym.zeros)(name=name, **{**kwargs, **(info or {})}))
        return states

    def _check_free(self) -> None:
        if self._modified:
            raise MXNetError("This cell is inside a modifier. Use that in its place.")

    def _by_gate(self) -> dict[str, list[str]]:
        """The names that each array is cut into."""
        return {
            f"{start}_{kind}": [f"{start}{gate}_{kind}" for gate in self._gate_names]
            for start in (f"{self._prefix}{role}" for role in ("i2h", "h2h") if self._gate_names)
            for kind in ("weight", "bias")
        }

    def unpack_weights(self, args: Arrays) -> dict[str, NDArray]:
        """`args` with an array for each gate, a form that fused and unfused cells share."""
        found = dict(args)
        for whole, parts in self._by_gate().items():
            array, size = taken(found, whole), self._num_hidden
            found |= {name: array[i * size : (i + 1) * size].copy() for i, name in enumerate(parts)}
        return found

    def pack_weights(self, args: Arrays) -> dict[str, NDArray]:
        """The reverse of `unpack_weights`."""
        found = dict(args)
        for whole, parts in self._by_gate().items():
            found[whole] = nd.concat(*(taken(found, name) for name in parts), dim=0)
        return found

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Unrolled:
        """The outputs of `length` steps, and the last states.

        `inputs` is one Symbol whose axes are as in `layout`, or a list with one for each step. The
        outputs are one Symbol if `merge_outputs`, a list if that is false, and either if None.
        """
        self.reset()
        states = self.begin_state() if begin_state is None else list(begin_state)
        outputs, states = self._unrolled(length, inputs, states, layout)
        return in_form(outputs, merge_outputs, length, time_axis(layout)), states

    def _unrolled(self, length: int, inputs: Any, states: list[Any], layout: str) -> Unrolled:
        outputs = []
        for step in as_steps(inputs, length, time_axis(layout)):
            output, states = self(step, states)
            outputs.append(output)
        return outputs, states


def taken(arrays: dict[str, NDArray], name: str) -> NDArray:
    if name not in arrays:
        raise ArgumentError(f"The cell's array `{name}` is not among those given.")
    return arrays.pop(name)
