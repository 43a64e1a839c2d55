"""`Custom`: the operator that runs a CustomOp, and the one that runs its backward."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from .._core import BYTE, Array, MXNetError, Spec, UserCodeError
from .._core.operators import Builder, Equations, Op, Operand, Term, Undecided, register, to_text
from .._frontend.user_code import call_user
from ..context import Context
from ..ndarray import NDArray
from ..ndarray.ndarray import _array_type
from ..util import is_np_shape, np_shape
from ._checked import CheckedProp
from ._interface import CustomOp


@register("Custom")
class Custom(Op):
    """The Python operator that was registered as `op_type`. Other keywords go to its constructor.

    Its inputs are the operator's arguments, followed by its auxiliary states.
    """

    op_type: str
    runs_python = mode_dependent = True

    def __init__(self, /, **given: Any) -> None:
        self.keywords = {name: to_text(value) for name, value in given.items() if name != "op_type"}
        super().__init__(**{name: value for name, value in given.items() if name == "op_type"})
        self.prop = CheckedProp(self.op_type, self.keywords)
        self._answers: dict[tuple, list[Any]] = {}
        self._idle: dict[tuple, list[CustomOp]] = {}

    @classmethod
    def create(cls, given: Mapping[str, Any]) -> Self:
        return cls(**given)  # never shared, since a user's objects may have state

    def __copy__(self) -> Self:
        """The same operator for another executor, which gets CustomOp objects of its own."""
        op = self.with_scalars(())
        op._idle = {}
        return op

    def given(self) -> dict[str, Any]:
        return {"op_type": self.op_type, **self.keywords}

    def input_names(self) -> tuple[str, ...]:
        return self.prop.arguments + self.prop.states

    def state_inputs(self) -> tuple[int, ...]:
        return tuple(range(len(self.prop.arguments), len(self.input_names())))

    def output_names(self) -> tuple[str, ...]:
        return (*self.prop.outputs, "instance")  # hidden: takes the CustomOp to its backward

    def visible_outputs(self) -> int:
        return len(self.prop.outputs)

    def explain_missing(self, names: Sequence[str]) -> str:
        inputs = self.input_names()
        return (
            f" {self.prop.who} has {len(inputs)} inputs ({', '.join(inputs)}), and nothing is "
            f"known of {len(names)} ({', '.join(names)}).{self.prop.keyword_advice(names)}"
        )

    def infer(self, s: Equations, *inputs: Operand) -> None:
        s.match(s.outs[-1], 1)
        arguments = inputs[: len(self.prop.arguments)]
        shapes = [[size or 0 for size in x.unknowns.spec().shape or ()] for x in arguments]
        known = [x.unknowns.spec().shape_known for x in arguments]
        # The user is told of what is unknown as 0 and [], so those are real only if nothing is.
        is_empty_or_0d = any(not shape or 0 in shape for shape in shapes)
        with np_shape(all(known) and (is_empty_or_0d or is_np_shape())):
            found = self._ask("infer_shape", shapes, arguments, known, self.prop.shapes)
        for operand, shape in zip((*inputs, *s.outs), found, strict=False):
            if shape is not None:
                s.match(operand, *shape)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.outs[-1], BYTE)
        arguments = inputs[: len(self.prop.arguments)]
        types = [None if x.unknowns.dtype is None else x.dtype.type for x in arguments]
        known = [dtype is not None for dtype in types]
        found = self._ask("infer_type", types, arguments, known, self.prop.types)
        for operand, dtype in zip((*inputs, *s.outs), found, strict=False):
            if dtype is not None:
                s.set_type(operand, dtype)

    def _ask(
        self,
        method: str,
        question: list,
        arguments: Sequence[Operand],
        known: list[bool],
        read: Any,
    ) -> list[Any]:
        """The user's answer, asked for once. An early question may fail and be asked again."""
        if arguments and not any(question) and not any(known):
            raise Undecided
        key = (method, str(question), is_np_shape())
        if key not in self._answers:
            try:
                answer = self.prop.call(method, question)
            except UserCodeError:
                pending = [x for x, done in zip(arguments, known, strict=True) if not done]
                if any(x is arguments[0] or not x.value.node.is_variable for x in pending):
                    raise Undecided from None
                raise
            self._answers[key] = read(answer)
        return self._answers[key]

    def call(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        count = len(self.prop.arguments)
        lease = outputs[-1].storage.attachment = self._lease(inputs[:count], outputs[0])
        in_data, aux, out_data = _wrap(inputs[:count]), _wrap(inputs[count:]), _zeroed(outputs[:-1])
        arguments = (self.training, ["write"] * len(out_data), in_data, out_data, aux)
        _run(self.prop.who, lease.instance, "forward", arguments, out_data=out_data, aux=aux)

    def _lease(self, arguments: Sequence[Array], output: Array) -> "_Lease":
        device, specs = output.storage.device, [array.spec for array in arguments]
        idle = self._idle.setdefault((device, *specs), [])
        if idle:
            return _Lease(idle.pop(), idle)
        shapes, types = [list(shape) for shape, _ in specs], [dtype.type for _, dtype in specs]
        instance = self.prop.call("create_operator", Context(*device), shapes, types)
        if not hasattr(instance, "forward") or isinstance(instance, type):
            raise UserCodeError(
                f"{self.prop.who} must give a CustomOp from create_operator, not {instance!r}."
            )
        return _Lease(instance, idle)

    def grad(self, F: Builder, g: Any, *inputs: Term) -> list[Term]:
        count, heads = len(self.prop.arguments), g if isinstance(g, list) else [g]
        _, reads_inputs, reads_outputs = self.prop.dependencies()
        forward = [*inputs[:count], *F.outputs[:-1]]
        kept = [*reads_inputs, *reads_outputs]
        op = CustomBackward(
            self.prop, [term.spec for term in forward], kept, list(F.wanted)[:count]
        )
        saved = [term for term, keep in zip(forward, kept, strict=True) if keep]
        return F.apply(op, F.outputs[-1], *heads, *saved, *inputs[count:])


class _Lease:
    """A CustomOp in use by one call. It is free again once that call's backward cannot come."""

    def __init__(self, instance: CustomOp, idle: list[CustomOp]) -> None:
        self.instance, self._idle = instance, idle

    def __del__(self) -> None:
        self._idle.append(self.instance)


class CustomBackward(Op):
    """Takes the instance, the head gradients, the kept inputs and outputs, and the states."""

    name = "_custom_backward"
    runs_python = True

    def __init__(
        self, prop: CheckedProp, specs: list[Spec], kept: list[bool], wanted: list[bool]
    ) -> None:
        super().__init__()
        self.prop, self.specs, self.kept, self.wanted = prop, specs, kept, wanted

    def input_names(self) -> tuple[str, ...]:
        prop = self.prop
        saved = (
            n for n, keep in zip(prop.arguments + prop.outputs, self.kept, strict=True) if keep
        )
        return ("instance", *(f"{name}_grad" for name in prop.outputs), *saved, *prop.states)

    def output_names(self) -> tuple[str, ...]:
        return self.prop.arguments

    def infer(self, s: Equations, *inputs: Operand) -> list[tuple[int, ...]]:
        return [spec.shape for spec in self.specs[: len(s.outs)]]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for out, spec in zip(s.outs, self.specs, strict=False):
            s.set_type(out, spec.dtype)

    def call(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        rest = iter(_wrap(inputs[1:]))
        out_grad = [next(rest).copy() for _ in self.prop.outputs]  # other steps may share them
        forward = [
            next(rest) if keep else _NotKept.like(spec, outputs[0])
            for spec, keep in zip(self.specs, self.kept, strict=True)
        ]
        in_grad, aux = _zeroed(outputs), list(rest)
        req = ["write" if wanted else "null" for wanted in self.wanted]
        arguments = (req, out_grad, forward[: len(in_grad)], forward[len(in_grad) :], in_grad, aux)
        instance = inputs[0].storage.attachment.instance
        _run(self.prop.who, instance, "backward", arguments, in_grad=in_grad, aux=aux)


class _NotKept(NDArray):
    """Stands for an array that `declare_backward_dependency` left out. It has no values."""

    __slots__ = ("_facts",)
    _facts: tuple[Spec, Context]

    @classmethod
    def like(cls, spec: Spec, neighbour: Array) -> Self:
        array = object.__new__(cls)
        array._facts, array._link = (spec, Context(*neighbour.storage.device)), None
        return array

    shape = property(lambda self: self._facts[0].shape)
    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: self._facts[0].size)
    dtype = property(lambda self: self._facts[0].dtype.type)
    context = ctx = property(lambda self: self._facts[1])

    @property
    def _array(self) -> Array:  # type: ignore[override]
        raise MXNetError("This array was not kept, as declare_backward_dependency leaves it out.")


def _wrap(arrays: Sequence[Array]) -> list[Any]:
    return [_array_type()._wrap(array) for array in arrays]


def _zeroed(arrays: Sequence[Array]) -> list[Any]:
    wrapped = _wrap(arrays)
    for array in wrapped:
        array[...] = 0
    return wrapped


def _run(who: str, instance: CustomOp, method: str, arguments: tuple, **filled: list[Any]) -> None:
    before = {name: list(arrays) for name, arrays in filled.items()}
    call_user(who, method, lambda: getattr(instance, method)(*arguments))
    for name, arrays in filled.items():
        if len(arrays) != len(before[name]):
            raise UserCodeError(f"{who} changed the length of {name} in {method}. Fill its items.")
        for index, (old, new) in enumerate(zip(before[name], arrays, strict=True)):
            if new is old:
                continue
            if getattr(new, "shape", None) != old.shape:
                found = getattr(new, "shape", type(new).__name__)
                raise UserCodeError(
                    f"{who} set {name}[{index}] to {found} in {method}, where an array of shape "
                    f"{old.shape} belongs."
                )
            old[...] = new
