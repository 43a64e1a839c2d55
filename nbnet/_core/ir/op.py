"""The definition of an operator, and the registry of operators by name."""

import difflib
import functools
import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from .attributes import REQUIRED, Attribute, declare, to_text
from .errors import ArgumentError
from .promotion import Promotion, Types
from .scalars import Given, kind_of, value_of
from .size import Size
from .spec import Spec

if TYPE_CHECKING:
    from .equations import Equations, Operand

OPERATORS: dict[str, type["Op"]] = {}
# What registers the operators whose names start so. It is called when one of them is first needed.
DEFERRED: dict[str, Callable[[], None]] = {}


class Op:
    """An operator with its attributes filled in. Instances never change.

    A subclass annotates its attributes and writes some of these rules:

    - `infer(s, *inputs)` states shape equations and returns the output shape (a list of shapes
      for several outputs). Its parameters name the inputs; `*data` takes any number.
    - `infer_type(s, *inputs)` does the same for types. By default there is only one type, unless
      `promotion` is a rule that says what becomes of integers.
    - `define(F, *inputs)` gives the outputs in other operators, and after them the new value of
      each input that it mutates. All but the primitives have one.
    - `numpy(*inputs)` computes the outputs (a tuple for several), and writes into the inputs that
      it mutates. Beside `define` it is only a faster way.
    - `grad(F, g, *inputs)` returns a gradient or None for each input, written in operators.
      `g` is a list if there are several outputs. `grad = no_gradient` marks a flat function,
      and `grad = underived` refuses. Without it, or if it returns NotImplemented, the gradient is
      that of the definition.

    The results of `define` and `numpy` are cast, and reshaped or broadcast, to the inferred specs.
    """

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    attributes: ClassVar[dict[str, Attribute]] = {}

    states: ClassVar[tuple[str, ...]] = ()  # inputs that are auxiliary states
    any_type: ClassVar[tuple[str, ...]] = ()  # inputs whose type is free, such as indices
    hints: ClassVar[tuple[str, ...]] = ()  # MXNet's tuning knobs: kept in JSON, of no effect
    saved_as: ClassVar[str | None] = None  # MXNet's operator that stands for it in a saved graph
    # Numbers that are passed at each run. Only whether each is an int or a float affects the plan.
    scalar_names: ClassVar[tuple[str, ...]] = ()
    has_kernel: ClassVar[bool] = False  # graphs keep it whole, for a backend's own kernel
    has_weight: ClassVar[bool] = False  # it is a product with its second input, as a layer is
    only_moves: ClassVar[bool] = False  # `numpy` takes half types as they are, and not as float32
    draws: ClassVar[bool] = False  # its definition draws a seed, so it always runs unfolded
    mode_dependent: ClassVar[bool] = False  # the rules read `self.training`
    dynamic_shape: ClassVar[bool] = False  # the output shape depends on values
    runs_python: ClassVar[bool] = False  # user code: `call` replaces `numpy`
    only_pushes: ClassVar[bool] = False  # that `call` reads no values, and so waits for none

    infer: Callable[..., Any]
    define: Callable[..., Any] | None = None
    numpy: Any = None
    call: Callable[..., None]
    grad: Callable[..., Any] | None = None
    promotion: Callable[[Types], Promotion] | None = None
    # For mirroring an operator with side effects: `(F, other_outputs, *inputs)` gives the first
    # output again, without them.
    recompute: Callable[..., Any] | None = None

    training = False
    is_pinned = False  # `training` holds whatever the mode of the call
    key: object  # equal for operators that differ only in their scalars' values
    scalars: tuple[Any, ...]
    has_sizes: bool  # some attribute is symbolic
    _given: tuple[str, ...]
    _hints: dict[str, str]

    def __init_subclass__(cls) -> None:
        if "exact_numpy" not in vars(next(k for k in cls.__mro__ if k is Op or "numpy" in vars(k))):
            cls.exact_numpy = Op.exact_numpy  # type: ignore[method-assign]  # of another `numpy`
        bases = [base for base in cls.__bases__ if issubclass(base, Op)]
        inherited = {k: v for base in bases for k, v in base.attributes.items()}
        cls.attributes = inherited | vars(cls).get("attributes", {})
        for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
            if ClassVar not in (annotation, typing.get_origin(annotation)):
                if hasattr(Op, name) or name in Op.__annotations__:
                    raise TypeError(f"{cls.__name__}.{name} would hide Op.{name}")
                cls.attributes[name] = declare(annotation, getattr(cls, name, REQUIRED))

    # ---- Making one

    def __init__(self, **given: Any) -> None:
        self._hints = {name: to_text(given.pop(name)) for name in self.hints if name in given}
        for name, value in given.items():
            setattr(self, name, self._parse(name, value))
        for name, attribute in self.attributes.items():
            if attribute.default is REQUIRED and name not in given:
                raise ArgumentError(f"{self.name} needs `{name}`, {attribute.expects}.")
        self._given = tuple(given)
        self.scalars = tuple(getattr(self, name) for name in self.scalar_names)
        self.key = object()
        self.has_sizes = holds_size([getattr(self, name) for name in given])
        self.check()

    @classmethod
    def create(cls, given: Mapping[str, Any]) -> Self:
        """The operator with these attributes. Equal requests share a key, and so their plans."""
        shared, scalars = {}, {}
        for name, value in given.items():
            if value is None:
                continue
            if name in cls.scalar_names:
                scalars[name] = cls._parse(name, value)
                value = kind_of(scalars[name])(1)
            shared[name] = tuple(value) if type(value) is list else value
        try:
            op = _interned(cls, tuple(shared.items()), tuple(map(type, shared.values())))
        except TypeError as error:
            if isinstance(error, ArgumentError):
                raise
            return cls(**shared | scalars)  # unhashable attributes
        if scalars:
            op = op.with_scalars(list(map(scalars.get, cls.scalar_names, op.scalars)))
            if Given not in map(type, op.scalars):
                op.check()
        return op

    @classmethod
    def _parse(cls, name: str, value: Any) -> Any:
        attribute = cls.attributes.get(name)
        if attribute is None:
            known = ", ".join(cls.attributes) or "none"
            raise ArgumentError(
                f"{cls.name} has no attribute `{name}`.{suggestion(name, cls.attributes)} "
                f"It takes: {known}."
            )
        try:
            return attribute.parse(value)
        except (ValueError, TypeError, OverflowError):
            message = f"{cls.name}: `{name}` must be {attribute.expects}, not {value!r}."
            raise ArgumentError(message) from None

    def check(self) -> None:
        """Reject attribute values that no input could make valid, using `require`."""

    def require(self, condition: bool, message: str) -> None:
        if not condition:
            raise ArgumentError(f"{self.name}: {message}.")

    def with_scalars(self, values: Sequence[Any]) -> Self:
        op = object.__new__(type(self))
        op.__dict__ = fields = self.__dict__.copy()
        fields.update(zip(self.scalar_names, values))  # noqa: B905
        op.scalars = tuple(values)
        return op

    def given_scalars(self, given: Sequence[Any]) -> Self:
        """For an operator inside a definition: with the scalars of one call of that."""
        return (
            self.with_scalars([value_of(x, given) for x in self.scalars]) if self.scalars else self
        )

    def in_mode(self, training: bool) -> Self:
        """This operator as it behaves in training or in prediction."""
        if not self.mode_dependent or training == self.training or self.is_pinned:
            return self
        op = self.with_scalars(self.scalars)
        op.training, op.key = training, (self.key, training)
        return op

    def pinned(self, training: bool) -> Self:
        """This operator as it behaves in one mode, whichever mode it is called in."""
        op = self.in_mode(training).with_scalars(self.scalars)
        op.is_pinned = True
        return op

    def replace(self, **changes: Any) -> Self:
        """This operator with some attributes changed."""
        given = {name: "None" if value is None else value for name, value in self.given().items()}
        return self.create({**self._hints, **given, **changes}).in_mode(self.training)

    def with_sizes(self, bound: Callable[[Any], Any]) -> Self:
        """This operator with `bound(value)` for each value that holds a symbolic size."""
        op = self
        if self.has_sizes:
            op = self.replace(**{k: bound(v) for k, v in self.given().items() if holds_size(v)})
            op = op.pinned(self.training) if self.is_pinned else op
        if op is self and Size not in map(type, self.scalars):
            return op
        return op.with_scalars(bound(self.scalars))

    def given(self) -> dict[str, Any]:
        """The attributes that were set explicitly."""
        return {name: getattr(self, name) for name in self._given}

    def to_strings(self) -> dict[str, str]:
        """The attributes as JSON holds them."""
        return {name: to_text(value) for name, value in self.given().items()} | self._hints

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v}' for k, v in self.to_strings().items())})"

    # ---- Inputs and outputs

    @classmethod
    def input_parameters(cls) -> list[inspect.Parameter]:
        """The parameters of the rule that names the inputs."""
        return list(inspect.signature(cls.infer).parameters.values())[2:]

    @classmethod
    @functools.cache
    def declared_inputs(cls) -> tuple[str, ...]:
        """The name of every input that it can take."""
        return tuple(parameter.name for parameter in cls.input_parameters())

    @classmethod
    def is_variadic(cls) -> bool:
        return _takes_any_number(cls)

    def input_names(self) -> tuple[str, ...]:
        """The inputs that these attributes call for. A variadic operator has `num_args`."""
        if self.is_variadic():
            return tuple(f"arg{i}" for i in range(getattr(self, "num_args")))  # noqa: B009
        return self.declared_inputs()

    def output_names(self) -> tuple[str, ...]:
        """Every output, the hidden ones (kept for the gradient) last."""
        return ("output",)

    def visible_outputs(self) -> int:
        return len(self.output_names())

    def typed_inputs(self) -> list[int]:
        """The inputs whose type is not free."""
        return [i for i, name in enumerate(self.input_names()) if name not in self.any_type]

    def state_inputs(self) -> tuple[int, ...]:
        if not self.states:
            return ()
        return tuple([i for i, name in enumerate(self.input_names()) if name in self.states])

    def mutated_inputs(self) -> tuple[int, ...]:
        return self.state_inputs()

    # ---- Defaults for the rules, and facts for the planner

    def infer_type(self, s: "Equations", *inputs: "Operand") -> None:
        typed = [inputs[index] for index in self.typed_inputs()]
        if self.promotion is None:
            s.same_type(*typed, *s.outs)
        else:
            s.promote(typed, self.promotion)

    def gives_mask(self, masks: Sequence[bool]) -> bool:
        """Whether its 0s and 1s stand for false and true, if those of the marked inputs do."""
        return self.is_view() and masks[0]

    def explain_missing(self, names: Sequence[str]) -> str:
        """More to tell a user who gave no array, or no shape, for these inputs."""
        return ""

    def settled(self, inputs: Sequence[Any]) -> "Op":
        """The operator to run on these arrays, for user code that has to run to know its shapes."""
        return self

    def for_dense(self) -> "Op":
        """The operator to run on dense arrays, if this one asks for a sparse result or gradient."""
        return self

    def exact_numpy(self, inputs: Sequence[Spec], output: Spec) -> Callable[..., Any] | None:
        """For tiny arrays: `numpy` as `f(inputs, scalars)`, with no decision left to make.

        It must give a new C-contiguous array of exactly this spec, since nothing checks it.
        """
        return None

    def is_whole(self) -> bool:
        """Whether graphs keep it, rather than put its definition in its place."""
        if self.define is None or self.has_kernel or self.mutated_inputs():
            return True
        return self.numpy is not None or self.grad is not None

    def has_own_rules(self) -> bool:
        """Whether `infer` says more than what the definition gives."""
        return True

    def is_seeded(self) -> bool:
        """Whether `numpy` takes a keyword `seed`, drawn afresh for each call."""
        return False

    def is_view(self) -> bool:
        """Whether the one output holds the bytes of the first input, unchanged."""
        return False

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        """A rough cost, where 1 is one element of an elementwise operator."""
        return max((spec.size for spec in (*inputs, *outputs)), default=0)


def holds_size(value: Any) -> bool:
    if isinstance(value, Op):
        return value.has_sizes or Size in map(type, value.scalars)
    if isinstance(value, tuple | list):
        return any(map(holds_size, value))
    return type(value) is Size


def no_gradient(self: Op, F: Any, g: Any, *inputs: Any) -> list[None]:
    """The `grad` of an operator whose outputs are flat in all of its inputs."""
    return [None] * len(inputs)


def underived(self: Op, F: Any, g: Any, *inputs: Any) -> Any:
    """The `grad` of an operator that has a definition, but through which none may be asked for."""
    raise NotImplementedError(self.name)


_cached: Callable[[Callable], Callable] = functools.lru_cache(maxsize=4096)


@_cached
def _takes_any_number(cls: type[Op]) -> bool:
    return any(p.kind is p.VAR_POSITIONAL for p in cls.input_parameters())


@_cached
def _interned(cls: type[Op], items: tuple[tuple[str, Any], ...], kinds: tuple[type, ...]) -> Any:
    """`kinds` keep 1 and 1.0 apart."""
    return cls(**dict(items))


OpClass = TypeVar("OpClass", bound=type[Op])


def register(name: str, *aliases: str) -> Callable[[OpClass], OpClass]:
    """Register an operator under the name that JSON uses, and any other names."""

    def add(cls: OpClass) -> OpClass:
        cls.name, cls.aliases = name, aliases
        for each in (name, *aliases):
            if OPERATORS.setdefault(each, cls) is not cls:
                raise TypeError(f"two operators are named {each}")
        return cls

    return add


def is_registered(name: str) -> bool:
    for start, load in DEFERRED.items():
        if name not in OPERATORS and name.startswith(start):
            load()
    return name in OPERATORS


def lookup(name: str) -> type[Op]:
    if name not in OPERATORS and not is_registered(name):
        raise ArgumentError(f"There is no operator `{name}`.{suggestion(name, OPERATORS)}")
    return OPERATORS[name]


def make(name: str, /, **attributes: Any) -> Op:
    """The operator of this name with these attributes."""
    return lookup(name).create(attributes)


def suggestion(name: str, known: typing.Iterable[str]) -> str:
    """A sentence offering the closest known name, or nothing."""
    close = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""
