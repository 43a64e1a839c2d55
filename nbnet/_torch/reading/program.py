"""An ExportedProgram as a Listing."""

import inspect
import operator
import re
from dataclasses import replace
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node

from ..._core import Source, UnsupportedError
from .._listing import Listing, Ref, Step, mapped, needed_for
from .._patterns import tidied
from ..rules import RULES
from .outline import as_numpy, numpy_type
from .sizes import SYMBOLIC, Formulas
from .watcher import is_models

_HINTS = (
    "layout",
    "device",
    "pin_memory",
    "memory_format",
    "non_blocking",
    "generator",
    "implicit",
)
_VIEWS = ("view", "_unsafe_view", "reshape")
_JOINS = ("cat", "stack")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_MASK_POSITIONS = {"where": 0, "masked_fill": 1}
_BATCH_NORM = "_native_batch_norm_legit_functional"


def rule_name(target: Any) -> str | None:
    """The key in RULES of the function that takes this operator's arguments."""
    if not isinstance(target, torch._ops.OpOverload):
        function = f"python.{getattr(target, '__name__', '')}"
        return function if function in RULES else None
    schema = target._schema
    if target.namespace != "aten" or schema.is_mutable:
        return None
    short = schema.name.partition("::")[2]
    name = next((x for x in (f"{short}.{schema.overload_name}", short) if x in RULES), None)
    args, keywords = arguments_of(target, [None] * len(schema.arguments), {})
    try:
        return name if name and inspect.signature(RULES[name]).bind(*args, **keywords) else None
    except TypeError:
        return None


def arguments_of(target: Any, args: Any, keywords: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """All of them, with their defaults, but for those that say where a tensor is kept."""
    if not isinstance(target, torch._ops.OpOverload):
        return tuple(args), dict(keywords)
    positional, named = [], {}
    for at, each in enumerate(target._schema.arguments):
        value = args[at] if at < len(args) else keywords.get(each.name, each.default_value)
        if not each.kwarg_only:
            positional.append(value)
        elif each.name not in _HINTS:
            named[each.name] = value
    return tuple(positional), named


def translate(program: Any, module: Any, output_form: Any, own_gradients: Any) -> Listing:
    nodes = {node.name: node for node in program.graph.nodes}
    signature = program.graph_signature
    given = [nodes[x.arg.name] for x in signature.input_specs if x.kind == InputKind.USER_INPUT]
    translator = _Translator(Formulas([each.meta["val"] for each in given]), module)
    parameters = {}
    for spec in signature.input_specs:
        if spec.kind in (InputKind.PARAMETER, InputKind.BUFFER):
            parameters[Ref(spec.arg.name)] = spec.target.removeprefix("module.")
        elif spec.kind == InputKind.CONSTANT_TENSOR:
            translator.add_constant(nodes[spec.arg.name], program.constants[spec.target])
    for node in nodes.values():
        if node.op == "call_function":
            translator.add(node)
    outputs, new_states = [], {}
    for spec in signature.output_specs:
        if spec.kind == OutputKind.USER_OUTPUT:
            outputs.append(Ref(spec.arg.name))
        elif spec.kind in (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION):
            path = spec.target.removeprefix("module.")
            state = next(ref for ref, each in parameters.items() if each == path)
            if not _is_moved_by_batch_norm(nodes[spec.arg.name]):
                new_states[state] = Ref(spec.arg.name)
    inputs, conditions = [Ref(x.name) for x in given], translator.formulas.conditions()
    conditions += translator.assertions
    steps = translator.steps
    listing = Listing(inputs, parameters, steps, outputs, new_states, output_form, conditions)
    stand_ins = [translator.step(x, "input", ()) for x in nodes.values() if x.op == "placeholder"]
    listing = tidied(listing, {each.result: each for each in stand_ins})
    _refuse_unknown(needed_for(listing.results, listing.steps), module)
    listing.follows_values = any(
        None in (step.shape or ()) or step.operator == "_local_scalar_dense"
        for step in listing.steps
    )
    listing.own_gradients = own_gradients
    return listing


def _is_moved_by_batch_norm(node: Any) -> bool:
    return node.target is operator.getitem and _moves_states(node.args[0])


def _moves_states(node: Any) -> bool:
    """Whether it can be nbnet's BatchNorm, which changes buffers of a full type in place."""
    if rule_name(node.target) != _BATCH_NORM:
        return False
    while (mean := node.args[3]).target is operator.getitem:  # the layer was called before
        if rule_name((node := mean.args[0]).target) != _BATCH_NORM:
            return False
    return mean.op == "placeholder" and mean.meta["val"].dtype.itemsize >= 4


def _is_packed(node: Any) -> bool:
    return node.meta["val"].is_contiguous() and node.meta["val"].storage_offset() == 0


def _refuse_unknown(steps: list[Step], module: Any) -> None:
    places: dict[str, dict[str, None]] = {}
    for step in steps:
        if step.operator not in RULES:
            path = step.calls[-1][1] if step.calls else ""
            kind = type(module.get_submodule(path)).__name__
            line = f", {step.source}" if step.source else ""
            places.setdefault(step.operator, {})[f"{path or 'the module'} ({kind}{line})"] = None
    if places:
        rows = [f"  {name}  in {_some(list(found))}" for name, found in places.items()]
        title = f"from_torch has no translation for these operators of {type(module).__name__}:"
        raise UnsupportedError("\n".join([title, *rows]))


def _some(places: list[str]) -> str:
    return ", ".join(places[:3]) + f" and {len(places) - 3} more" * (len(places) > 3)


class _Translator:
    def __init__(self, formulas: Formulas, module: Any) -> None:
        self.formulas, self.steps, self.assertions = formulas, list[Step](), list[Any]()
        self._paths = {path for path, _ in module.named_modules(remove_duplicate=False) if path}

    def add_constant(self, node: Node, tensor: torch.Tensor) -> None:
        if isinstance(tensor, torch.nn.Parameter) or tensor.requires_grad:
            raise UnsupportedError(
                "The module uses a trainable tensor that is not among its parameters, as in a "
                "plain list of layers or a closure. Register it, as with nn.ModuleList."
            )
        self.steps.append(self.step(node, "constant", (as_numpy(tensor).copy(),)))

    def add(self, node: Node) -> None:
        value = node.meta.get("val")
        if isinstance(value, SYMBOLIC) and not self.formulas.follows_values(value):
            return  # those that read it get its Formula
        if node.target is torch.ops.aten._assert_scalar.default:
            if not isinstance(condition := self._argument(node.args[0]), Ref):
                self.assertions.append(condition)
            return
        name = rule_name(node.target)
        args, keywords = arguments_of(node.target, node.args, node.kwargs)
        if name == _BATCH_NORM and _moves_states(node):
            name = "batch_norm_in_place"
        is_untaken = name == "as_strided" and not _is_packed(args[0])
        if name is None or is_untaken or not self._has_our_types(value):
            reads = tuple(Ref(each.name) for each in node.all_input_nodes)
            title = str(node.target) + " of this type or layout" * (name is not None)
            self.steps.append(self.step(node, title, reads))
            return
        if name in _JOINS or torch.Tag.pointwise in getattr(node.target, "tags", ()):
            args = self._promoted(node, name, args)
        step = self.step(node, name, mapped(self._argument, args))
        step = replace(step, keywords={k: mapped(self._argument, v) for k, v in keywords.items()})
        self.steps.append(self._general_view(step, args[0]) if name in _VIEWS else step)

    def step(self, node: Node, name: str, args: tuple[Any, ...]) -> Step:
        step = Step(Ref(node.name), name, args, {}, self._calls(node), _source(node))
        if isinstance(value := node.meta.get("val"), torch.Tensor) and self._has_our_types(value):
            return replace(step, dtype=numpy_type(value.dtype), shape=self._shape(value))
        return step

    def _has_our_types(self, value: Any) -> bool:
        try:
            return not isinstance(value, torch.Tensor) or numpy_type(value.dtype) is not None
        except UnsupportedError:
            return False

    def _shape(self, tensor: torch.Tensor) -> tuple[Any, ...]:
        return tuple(map(self.formulas.of, tensor.shape))

    def _argument(self, item: Any) -> Any:
        if isinstance(item, Node):
            value = item.meta.get("val")
            is_number = isinstance(value, (*SYMBOLIC, int, float))
            known = self.formulas.of(value) if is_number else None
            return Ref(item.name) if known is None else known
        return numpy_type(item) if isinstance(item, torch.dtype) else item

    def _promoted(self, node: Node, name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Operands in the type that PyTorch computes in, which nbnet's own table might not give."""
        if not isinstance(result := node.meta["val"], torch.Tensor):
            return args
        dtype = result.dtype
        if name in _COMPARISONS:
            dtype = torch.result_type(*(_example(each) for each in args))
        elif dtype == torch.bool and name not in _JOINS:
            return args

        def cast(item: Any) -> Any:
            value = item.meta.get("val") if isinstance(item, Node) else None
            if not isinstance(value, torch.Tensor) or value.dtype == dtype:
                return item
            step = self.step(node, "_to_copy", (Ref(item.name),))
            ref = Ref(f"{node.name}:{item.name}")
            self.steps.append(
                replace(step, result=ref, dtype=numpy_type(dtype), shape=self._shape(value))
            )
            return ref

        mask = _MASK_POSITIONS.get(name)
        return tuple(each if at == mask else mapped(cast, each) for at, each in enumerate(args))

    def _general_view(self, step: Step, source: Node) -> Step:
        """With codes in place of free sizes where that is possible, for saved graphs to keep."""
        before = dict(enumerate(self._shape(source.meta["val"])))
        shape = step.shape or ()
        codes = [
            size if isinstance(size, int) else "same" if size == before.get(axis) else -1
            for axis, size in enumerate(shape)
        ]
        if None in shape or 0 in shape or codes.count(-1) > 1:
            return replace(step, operator="view")
        return replace(step, operator="view", args=(step.args[0], tuple(codes)))

    def _calls(self, node: Node) -> tuple[tuple[str, str], ...]:
        stack = node.meta.get("nn_module_stack", {})
        calls = (
            (key, path.removeprefix("module."))
            for key, (path, _) in stack.items()
            if path != "module"
        )
        return tuple(call for call in calls if call[1] in self._paths)


def _example(item: Any) -> Any:
    """What has the same say in type promotion."""
    value = item.meta["val"] if isinstance(item, Node) else item
    if isinstance(value, torch.Tensor):
        return torch.empty((1,) * min(value.ndim, 1), dtype=value.dtype)
    return value.node.pytype(1) if isinstance(value, SYMBOLIC) else value


def _source(node: Node) -> Source | None:
    places = re.findall(r'File "(.+)", line (\d+)', node.meta.get("stack_trace") or "")
    return next((Source(file, int(line)) for file, line in places[::-1] if is_models(file)), None)
