"""SymbolBlock: a block made of a graph that exists already."""

from collections.abc import Sequence
from typing import Any, Self

from ... import symbol as sym
from ..._core import FLOAT32, ArgumentError, PartialSpec, Site, as_dtype, suggestion, thread
from ..._core.graphs import Graph, Node, Value, infer
from ...symbol import Symbol
from ..parameter import Parameter, ParameterDict
from ..parameter._declaration import node_of
from ..parameter._parameter import Contexts
from ._hybrid import HybridBlock
from ._nesting import ARRAY, as_format, describe, flatten, from_format, rebuild
from ._trace import Trace


class SymbolBlock(HybridBlock):
    """Computes the Symbol `outputs` from the variables `inputs`. Either may be a list.

    Every other variable becomes a parameter of the same name, or is taken from `params`.
    It always runs as a graph.
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__(prefix="")
        self._params = ParameterDict("", params)
        self._active = True
        variables: list[Any] = []
        results: list[Any] = []
        self._input_layout = flatten(inputs, variables)
        if self._input_layout == ARRAY:
            self._input_layout = [ARRAY]
        only_one = isinstance(outputs, list | tuple) and len(outputs) == 1
        self._output_layout = flatten(outputs[0] if only_one else outputs, results)
        if not all(isinstance(each, Symbol) and node_of(each).is_variable for each in variables):
            raise ArgumentError("The inputs of a SymbolBlock must be variables, as sym.var makes.")
        self._inputs: list[str] = [each.name for each in variables]
        self._outputs = sym.Group(results)
        graph = self._outputs._graph()
        self._check_inputs(graph)
        self._make_parameters(graph, [node_of(each).declared.dtype for each in variables])

    def _check_inputs(self, graph: Graph) -> None:
        names = [node.name for node in graph.inputs]
        if names and not set(names) & set(self._inputs):
            raise ArgumentError(
                f"The graph has no input named {' or '.join(f'`{n}`' for n in self._inputs)}."
                f"{suggestion(self._inputs[0], names) if self._inputs else ''} "
                f"Its first variables are {', '.join(names[:4])}."
            )

    def _make_parameters(self, graph: Graph, input_types: Sequence[Any]) -> None:
        types = dict(zip(self._inputs, input_types, strict=True))
        given = {n: PartialSpec(None, types[n.name]) for n in graph.inputs if n.name in types}
        specs, states = infer(graph, given, FLOAT32), graph.states()
        for node in graph.inputs:
            if node.name not in types and self.params._existing(node.name) is None:
                self.params.get(
                    node.name,
                    shape=node.declared.shape,
                    dtype=(specs[Value(node)].dtype or FLOAT32).type,
                    init=_own_initializer(node, node in states),
                    allow_deferred_init=True,
                    differentiable=node not in states,
                )
        # `save_parameters` files know them by what is left of their names after the shared start.
        start = len(_common_start(list(self.params)))
        self._reg_params = {name[start:]: each for name, each in self.params.items()}

    @classmethod
    def imports(
        cls,
        symbol_file: Any,
        input_names: str | Sequence[str],
        param_file: Any = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> Self:
        """The model that `export` or a Module checkpoint saved, given the names of its inputs."""
        names = [input_names] if isinstance(input_names, str) else input_names
        block = cls(sym.load(symbol_file), [sym.var(name) for name in names])
        if param_file is not None:
            block.params.load(
                param_file, ctx, allow_missing, ignore_extra, cast_dtype=True, dtype_source="saved"
            )
        return block

    def __repr__(self) -> str:
        outputs = ", ".join(self._outputs.list_outputs())
        return f"{type(self).__name__}({', '.join(self._inputs)} -> {outputs})"

    def hybridize(self, active: bool = True, *args: Any, **kwargs: Any) -> None:
        super().hybridize(True, *args, **kwargs)

    def cast(self, dtype: Any) -> None:
        """Convert the parameters. Under a half type, those of BatchNorm stay float32."""
        self._clear_cached_op()
        nodes = [n for n in self._outputs._graph().nodes if "BatchNorm" in n.op_name]
        statistics = {value.node.name for node in nodes for value in node.inputs[1:]}
        for name, parameter in self.params.items():
            stays = name in statistics and as_dtype(dtype).is_half
            parameter.cast("float32" if stays else dtype)

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move the parameters to other contexts."""
        self.params.reset_ctx(ctx)

    @property
    def _in_format(self) -> Any:
        return as_format(self._input_layout)

    @_in_format.setter
    def _in_format(self, form: Any) -> None:
        self._input_layout = from_format(form)
        self._clear_cached_op()

    @property
    def _out_format(self) -> Any:
        return as_format(self._output_layout)

    @_out_format.setter
    def _out_format(self, form: Any) -> None:
        self._output_layout = from_format(form)
        self._clear_cached_op()

    def _paths(self) -> dict[Parameter, list[str]]:
        return {each: [name] for name, each in self.params.items()}  # they are not attributes

    def _input_names(self, count: int) -> list[str]:
        return self._inputs if count == len(self._inputs) else super()._input_names(count)

    def _traced(self, purpose: str) -> Any:
        if self._compiled is not None:
            return self._compiled.trace
        return Trace(self, self._input_layout, [PartialSpec()] * len(self._inputs))

    def hybrid_forward(self, F: Any, *args: Any, **params: Any) -> Any:
        # Reached only while `summary` has every block run call by call.
        first: list[Any] = []
        flatten(args, first)
        return self._forward_graph(args, first[0]._device)

    def _forward_symbols(self, *args: Any) -> Any:
        given: list[Symbol] = []
        layout = flatten(args, given)
        if len(given) != len(self._inputs):
            raise ArgumentError(
                f"This SymbolBlock takes ({', '.join(self._inputs)}), but got {describe(layout)}."
            )
        symbols = {name: each.var() for name, each in self.params.items()}
        symbols.update(zip(self._inputs, given, strict=True))
        graph, scope = self._outputs._graph(), thread.scopes.block

        def in_this_block(node: Node, inputs: tuple[Value, ...]) -> list[Value]:
            site = node.site if node.site.scope else Site(node.site.source, scope)
            return node.derive(inputs=inputs, site=site, replaces=()).outputs

        arguments = {node: symbols[node.name]._only_output() for node in graph.inputs}
        outputs = Symbol(graph.applied(arguments, in_this_block))
        return rebuild(self._output_layout, iter(outputs._each_output()))


def _common_start(names: Sequence[str]) -> str:
    start = names[0] if names else ""
    while not all(name.startswith(start) for name in names):
        start = start[:-1]
    return start


def _own_initializer(node: Node, is_state: bool) -> str | None:
    """What the graph says to fill a variable with, if anything."""
    recorded = node.annotations.get("__init__", "")
    # Others describe an object of the process that made the graph: `Constant_3f2a`, or a repr.
    is_name = recorded.isidentifier() and not recorded.startswith("Constant_")
    if is_name or recorded.startswith(("[", "{")):
        return recorded
    return ("ones" if node.name.endswith("_var") else "zeros") if is_state else None
