"""HybridBlock: a block that runs either call by call or as one planned graph."""

import functools
import numbers
import os
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ... import ndarray as nd
from ... import symbol as sym
from ..._core import ArgumentError, Device, MXNetError, Spec, acting, changed, invoke, thread
from ..._core.formats import together
from ..._core.graphs import selector_of
from ...context import Context
from ...ndarray import NDArray
from ...ndarray._watch import Watch
from ...symbol import Symbol
from ...util import np_array
from ..parameter import DeferredInitializationError, Parameter, ParameterDict
from ..parameter._shapes import _with_gaps
from ._block import Block
from ._fixed_sizes import trace_to_store
from ._graphs import Compiled, Graphs
from ._nesting import Layout, as_format, fixed_values, flatten, rebuild
from ._numpy_mode import as_classic, as_numpy, change_of_rules, check_numpy_arguments, is_classic
from ._trace import Trace


def _specs_of(arrays: Sequence[NDArray]) -> list[Spec]:
    return [Spec(*each._array.spec) for each in arrays]


def _watch_for(hook: Callable[..., Any], inputs_too: bool) -> Watch:
    def report(name: str, node: Any, array: NDArray) -> None:
        if name.startswith(f"{node.name}_"):  # and not again under its variable's name
            hook(name, node.op_name, array)

    return Watch(report, inputs_too)


class HybridBlock(Block):
    """A Block that can be turned into a graph. A subclass writes `hybrid_forward(self, F, x)`.

    `F` is `nd` and `x` an NDArray, until `hybridize()`. Then the method runs once, with `sym` and
    Symbols, and calls run the graph that it built. Its own parameters arrive as keyword arguments.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._backends: list[str] = []
        self._mirror: bool | None = None
        self._compiled: Compiled | None = None  # what the last call ran
        self._last_call: tuple[Layout, list[Spec]] = ([], [])
        self._graphs: Graphs | None = None
        self._op_hook: tuple[Callable[..., Any], bool] | None = None
        self._first_call = threading.RLock()  # threads may make it together

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_compiled": None, "_graphs": None, "_first_call": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _graphs=None, _first_call=threading.RLock())

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if isinstance(value, Parameter):
            self._clear_cached_op()

    def register_child(self, block: Block, name: str | None = None) -> None:
        if isinstance(block, Block) and not isinstance(block, HybridBlock):
            raise ArgumentError(
                f"{type(self).__name__} is a HybridBlock, so its children must be too, and "
                f"{type(block).__name__} is not. Use HybridSequential in place of Sequential, or "
                "make the parent a plain Block."
            )
        super().register_child(block, name)
        self._clear_cached_op()

    def cast(self, dtype: Any) -> None:
        self._clear_cached_op()
        super().cast(dtype)

    def hybridize(
        self,
        active: bool = True,
        backend: str | None = None,
        clear: bool = True,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        *,
        mirror: bool | None = None,
    ) -> None:
        """Run as a graph from the next call on, or call by call again if `active` is false.

        The graph serves every input shape, and the code may read `x.shape` and take integers. It
        is made again when an attribute, a child or a global that the code names has changed, and
        for each mode if the code asks for the mode.

        Args:
            backend: partition the graph for this subgraph backend (see `nbnet.subgraph`).
            clear: False keeps the partitioning of earlier calls, and adds to it.
            mirror: drop activations and compute them again in backward, to save memory. By
                default `MXNET_BACKWARD_DO_MIRROR` decides.

        What the other arguments ask for in MXNet is always in force: memory is planned,
        children are inlined, and operators are pushed in bulk.
        """
        if backend is not None:
            selector_of(backend)
        self._active, self._mirror = bool(active), mirror
        self._backends = [*(() if clear else self._backends), *([backend] if backend else ())]
        self._clear_cached_op()
        super().hybridize(active)

    def optimize_for(
        self, x: Any, *args: Any, backend: str | None = None, clear: bool = False, **options: Any
    ) -> None:
        """Hybridize for `backend`, and make the graph now, so that `export` can follow.

        The inputs give only shapes and types; nothing is computed. `options` go to `hybridize`.
        """
        self.hybridize(True, backend=backend, clear=clear, **options)
        leaves: list[Any] = []
        layout = flatten((x, *args), leaves)
        device = self._first_array(leaves)._array.storage.device
        self._prepare(self._compile(layout, _specs_of(leaves)).trace.parameters, (x, *args), device)

    def register_op_hook(self, callback: Any, monitor_all: bool = False) -> None:
        self._op_hook = None if callback is None else (callback, monitor_all)
        super().register_op_hook(callback, monitor_all)

    def _clear_cached_op(self) -> None:
        self._compiled = self._graphs = None

    # ---- Calling

    if TYPE_CHECKING:
        hybrid_forward: Callable[..., Any]
    else:

        def hybrid_forward(self, F, x, *args, **kwargs):
            """Compute the result with the operators of `F`, which is `nd` or `sym`."""
            raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward.")

    def forward(self, x: Any, *args: Any) -> Any:
        """Run `hybrid_forward`, or the graph made from it."""
        is_plain = isinstance(x, NDArray) or (type(x) is Symbol and not args)
        first = x if is_plain else self._first_array((x, *args))
        scopes = thread.scopes
        if scopes.np_array or scopes.np_suspended:
            if not scopes.np_suspended:
                check_numpy_arguments(self._title, (x, *args))
            if call := change_of_rules(self):
                return call(functools.partial(HybridBlock.forward, self), (x, *args))
        elif first._follows_numpy and (self._active or is_classic(self)):
            with np_array():
                return HybridBlock.forward(self, x, *args)
        if isinstance(first, Symbol):
            return self._forward_symbols(x, *args)
        device = first._array.storage.device
        if self._active and not (scopes.patches and self._hides(scopes.patches)):
            return self._forward_graph((x, *args), device)
        params = {}
        for name, each in self._reg_params.items():
            if (array := each._arrays.get(device)) is None:
                arrays = self._prepare(list(self._reg_params.values()), (x, *args), device)
                params = dict(zip(self._reg_params, arrays, strict=True))
                break
            params[name] = array
        if scopes.np_suspended:
            params = {name: as_classic(each) for name, each in params.items()}
        if device == scopes.devices[-1]:
            return self.hybrid_forward(nd, x, *args, **params)
        with Context(*device):  # so that the arrays that it makes are beside its input
            return self.hybrid_forward(nd, x, *args, **params)

    def _hides(self, patches: Sequence[Any]) -> bool:
        return any(patch.is_inside(self) for patch in patches)

    def _first_array(self, args: Sequence[Any]) -> Any:
        leaves: list[Any] = []
        flatten(args, leaves)
        if not leaves:
            advice = " Convert it with nd.array." * hasattr(args[0], "__len__")
            found = f"{type(args[0]).__module__}.{type(args[0]).__name__}".removeprefix("builtins.")
            raise ArgumentError(f"{self._title} needs an NDArray or a Symbol, not {found}.{advice}")
        if len({isinstance(leaf, Symbol) for leaf in leaves}) > 1:
            raise ArgumentError(f"{self._title} was given both NDArrays and Symbols.")
        return leaves[0]

    def _forward_symbols(self, *args: Any) -> Any:
        params = {name: each.var() for name, each in self._reg_params.items()}
        scopes = thread.scopes
        if scopes.np_array or scopes.np_suspended:
            if call := change_of_rules(self):
                return call(self._forward_symbols, args)
            convert = as_numpy if scopes.np_array else as_classic
            args, params = convert(args), {name: convert(each) for name, each in params.items()}
        with self.name_scope():
            return self.hybrid_forward(sym, *args, **params)

    def _forward_graph(self, args: Sequence[Any], device: Device) -> Any:
        leaves: list[Any] = []
        layout = flatten(args, leaves)
        for each in leaves:
            if not isinstance(each, NDArray):
                raise ArgumentError(f"{self._title} was given both NDArrays and Symbols.")
        compiled = self._compiled
        if compiled is None or not compiled.trace.serves(layout):
            compiled = self._compile(layout, _specs_of(leaves))
        trace, function = compiled
        inputs = [leaves[index] for index in trace.used]
        try:
            ready = [each._arrays[device] for each in trace.parameters]
        except KeyError:
            ready = []
        is_ready = len(ready) == len(trace.parameters)
        inputs += ready if is_ready else self._prepare(trace.parameters, args, device)
        if patches := [x for x in thread.scopes.patches if x.target is self and x.node]:
            outputs = patches[0].run_graph(function.written(), inputs, device)
        elif self._op_hook is not None and acting(self) is self:
            watch = _watch_for(*self._op_hook)
            outputs = watch.forward(function.binding.graph(trace.graph), inputs, device)
        else:
            outputs = list(invoke(function, inputs, NDArray, None, device))
        if thread.scopes.np_array:
            outputs = as_numpy(outputs)
        return rebuild(trace.output_layout, iter(outputs))

    # ---- The first call

    def _input_names(self, count: int) -> list[str]:
        return ["data"] if count == 1 else [f"data{index}" for index in range(count)]

    def _compile(self, layout: Layout, specs: list[Spec]) -> Compiled:
        for value in fixed_values(layout):
            if not isinstance(value, numbers.Real | str | None):
                raise ArgumentError(
                    f"{self._title} is hybridized, so it takes only arrays, numbers, strings, None "
                    f"and lists of them, not {type(value).__name__}. Make it an attribute."
                )
        with self._first_call:
            own = acting(self)
            graphs = own._graphs = own._graphs or Graphs(self._backends, self._mirror)
            compiled = own._compiled = graphs.find(self, layout, specs)
            own._last_call = layout, specs
        return compiled

    def _prepare(
        self, parameters: Sequence[Parameter], args: Sequence[Any], device: Device
    ) -> list[NDArray]:
        """The arrays of `parameters`, after initialising those that were waiting for `args`."""
        with self._first_call:
            for each in map(acting, parameters):
                if not each._arrays and not each._deferred_init:
                    raise each._no_values()
            if not all(each._shape_known for each in parameters):
                self.infer_shape(*args)
            for each in parameters:
                if not each._shape_known:
                    raise DeferredInitializationError(
                        f"The shape of `{each.name}`, {_with_gaps(each.shape)}, "
                        f"does not follow from the inputs of {self._title}. Give the layer its "
                        "input size (in_units or in_channels), or the parameter its whole shape."
                    )
            for each in parameters:
                each._finish_deferred_init()
        return [each._on(device) for each in parameters]

    def _trace_for(self, args: Sequence[Any]) -> tuple[Trace, list[NDArray]]:
        leaves: list[Any] = []
        layout = flatten(args, leaves)
        if (
            self._active
            and not (trace := self._compile(layout, _specs_of(leaves)).trace).reads_sizes
        ):
            return trace, leaves
        return Trace(self, layout, _specs_of(leaves)), leaves

    def infer_shape(self, *args: Any) -> None:
        """Complete the shapes of the parameters from example inputs.

        A subclass may write its own, which sets `shape` on each of its parameters.
        """
        trace, arrays = self._trace_for(args)
        for parameter, spec in trace.infer(arrays).items():
            if spec.shape is not None:
                parameter._learn_shape(spec.shape, "the first call")

    def infer_type(self, *args: Any) -> None:
        """Cast the parameters to the types that go with these example inputs."""
        trace, arrays = self._trace_for(args)
        for parameter, spec in trace.infer(arrays, typed=False).items():
            if spec.dtype is not None:
                parameter.cast(spec.dtype.type)

    # ---- Files

    def export(self, path: Any, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[str, str]:
        """Save the graph as `path-symbol.json` and its values as `path-0000.params`.

        `SymbolBlock.imports` and Module load these without the Python class. The inputs are named
        `data`, or `data0`, `data1` and so on. Returns the two file names.
        """
        trace = self._traced("export")
        states = {node.name for node in trace.graph.states()}
        arrays = {
            f"{'aux' if each.name in states else 'arg'}:{each.name}": each._reduce()
            for each in trace.parameters
        }
        stem = os.fspath(path)
        names = f"{stem}-symbol.json", f"{stem}-{epoch:04d}.params"
        symbol = functools.reduce(Symbol.get_backend_symbol, self._backends, trace.symbol)
        with together():
            symbol.save(names[0], remove_amp_cast=remove_amp_cast)
            nd.save(names[1], arrays)
        return names

    def _traced(self, purpose: str) -> Trace:
        if self._compiled is None:
            raise MXNetError(
                f"{purpose} needs the graph: call hybridize(), and then run the block on a batch."
            )
        with changed(training=False, recording=False):  # a saved model is for prediction
            trace = self._compile(*self._last_call).trace
            return trace_to_store(self, *self._last_call) if trace.reads_sizes else trace

    @property
    def _in_format(self) -> Any:
        """How the graph's arguments are nested, which its exported files do not tell."""
        return self._compiled and as_format(self._compiled.trace.layout)

    @property
    def _out_format(self) -> Any:
        return self._compiled and as_format(self._compiled.trace.output_layout)

    @property
    def _cached_graph(self) -> tuple[Any, ...]:
        """The input variables and the output Symbol, or nothing before the first call."""
        trace = self._compiled and self._traced("A checkpoint")
        return (trace.variables, trace.symbol) if trace else ()
