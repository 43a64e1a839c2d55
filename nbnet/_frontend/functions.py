"""The functions and methods that `nd` and `sym` generate from the operator definitions."""

import functools
import inspect
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._core import ArgumentError, suggestion
from .._core.operators import OPERATORS, REQUIRED, Op, is_registered

Function = Callable[..., Any]
Build = Callable[[str, type[Op]], Function]  # of a function's name and its operator

# The operators that are also methods of NDArray and Symbol.
METHODS = """
    abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort
    broadcast_axes broadcast_like broadcast_to cbrt ceil clip cos cosh degrees depth_to_space diag
    exp expand_dims expm1 fix flatten flip floor log log10 log1p log2 log_softmax max mean min
    nanprod nansum norm one_hot ones_like pad pick prod radians rcbrt reciprocal relu repeat
    reshape reshape_like rint round rsqrt shape_array sigmoid sign sin sinh size_array slice
    slice_axis slice_like softmax softmin sort space_to_depth split sqrt square squeeze
    sum swapaxes take tan tanh tile topk transpose trunc zeros_like
""".split()  # noqa: SIM905


def split_arguments(
    kind: type[Op], args: Sequence[Any], kwargs: dict[str, Any], array_type: type
) -> tuple[list[Any], dict[str, Any]]:
    """A call's inputs by position and by name. What is left in `kwargs` are the attributes."""
    is_variadic, declared = kind.is_variadic(), kind.declared_inputs()
    slots = len(args) if is_variadic else len(declared)
    positional = list(args[:slots])
    if len(args) > slots:
        names = [name for name in kind.attributes if name[0] != "_"]
        if len(args) - slots > len(names):
            most = slots + len(names)
            raise ArgumentError(f"{kind.name} takes at most {most} arguments, but got {len(args)}.")
        for name, value in zip(names, args[slots:], strict=False):
            if name in kwargs:
                raise ArgumentError(f"{kind.name} got `{name}` both by position and by name.")
            kwargs[name] = value
    named = {}
    for name, value in list(kwargs.items()):
        if isinstance(value, array_type) and name not in kind.attributes:
            named[name] = kwargs.pop(name)
        elif name in declared and value is not None:
            raise _not_an_input(kind, f"`{name}`", value, array_type)
    # None among the arrays of `concat` or `add_n` is a mistake, which would change the result.
    is_counted = "num_args" in kind.attributes
    for position, value in enumerate(positional):
        if not isinstance(value, array_type) and (value is not None or is_counted):
            raise _not_an_input(kind, f"argument {position + 1}", value, array_type)
    if is_variadic:
        positional = [value for value in positional if value is not None]
        if is_counted and kwargs.get("num_args") is None:
            kwargs["num_args"] = len(positional) + len(named)
    return positional, named


def _not_an_input(kind: type[Op], which: str, value: Any, array_type: type) -> ArgumentError:
    advice = {
        "list": " Spread a list with *.",
        "ndarray": " Convert it with nd.array.",
        "NDArray": " A hybridized block cannot use an NDArray: pass it in, or make it a Constant.",
        "Symbol": " Inside hybrid_forward, call operators on F rather than on nd.",
    }
    found = type(value).__name__
    return ArgumentError(
        f"{kind.name} needs {which} to be of type {array_type.__name__}, "
        f"not {found}.{advice.get(found, '')}"
    )


def arrange_inputs(op: Op, positional: Sequence[Any], named: dict[str, Any]) -> list[Any]:
    """One entry for each input that `op` takes, None where it was not given."""
    names, declared = op.input_names(), op.declared_inputs()
    if not named and len(positional) == len(names) and names == declared:
        return list(positional)
    # Inputs that these attributes do not call for keep their positions if they are passed as None.
    with_gaps = any(value is None for value in positional) and set(names) <= set(declared)
    order = declared if with_gaps else names
    given = {n: value for n, value in zip(order, positional, strict=False) if value is not None}
    surplus = sum(value is not None for value in positional[len(order) :])
    for name, value in named.items():
        if name in given:
            raise ArgumentError(f"{op.name} got `{name}` both by position and by name.")
        given[name] = value
    if surplus or not set(given) <= set(names):
        extra = ", ".join(f"`{name}`" for name in given if name not in names) or f"{surplus} more"
        takes = ", ".join(names) or "no inputs"
        raise ArgumentError(f"{op!r} takes {takes}, but was also given {extra}.")
    return [given.get(name) for name in names]


def split_v2_of(build: Build) -> Function:
    """`split_v2`, which takes NumPy's arguments, on the operator that `build` makes."""
    split = build("_split_v2", OPERATORS["_split_v2"])

    def split_v2(
        ary: Any, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False
    ) -> Any:
        """Parts along `axis`: a number of equal ones, or those between a tuple of places to cut."""
        return split(ary, axis=axis, squeeze_axis=squeeze_axis, **_cuts(indices_or_sections))

    return split_v2


def _cuts(indices_or_sections: Any) -> dict[str, Any]:
    if isinstance(indices_or_sections, numbers.Integral):
        return {"indices": (), "sections": indices_or_sections}
    if isinstance(indices_or_sections, list | tuple):
        return {"indices": (0, *indices_or_sections), "sections": 0}
    found = f"{indices_or_sections!r:.60}"
    raise ArgumentError(f"split_v2 needs a number of parts or a tuple of indices, not {found}.")


def documented(function: Function, name: str, kind: type[Op], extras: Iterable[str]) -> Function:
    """`function` with the name, signature and docstring of an operator."""
    new = inspect.Parameter
    variadic = kind.is_variadic()
    how = new.KEYWORD_ONLY if variadic else new.POSITIONAL_OR_KEYWORD
    if variadic:
        parameters = [new(kind.declared_inputs()[-1], new.VAR_POSITIONAL)]
    else:
        parameters = [new(each, how, default=None) for each in kind.declared_inputs()]
    lines = []
    for attribute, (_, expects, default, _) in kind.attributes.items():
        if attribute != "num_args" and attribute[0] != "_":
            required = default is REQUIRED
            parameters.append(new(attribute, how, default=None if required else default))
            lines.append(f"    {attribute}: {expects}{'; required' if required else ''}.")
    parameters += [new(each, new.KEYWORD_ONLY, default=None) for each in extras]
    function.__name__ = function.__qualname__ = name
    function.__doc__ = (inspect.getdoc(kind) or "") + "\n\nAttributes:\n" * bool(lines)
    function.__doc__ += "\n".join(lines)
    vars(function).update(__signature__=inspect.Signature(parameters), _operator=kind)
    return function


def namespace(
    members: dict[str, Any], build: Build, prefix: str = ""
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a module that has each operator named `prefix + name`.

    Functions join `members`, its globals, on first use, which keeps `import nbnet` quick.
    """
    module = members["__name__"]

    def names() -> list[str]:
        found = (name.removeprefix(prefix) for name in OPERATORS if name.startswith(prefix))
        internal = module.endswith("._internal")
        return sorted({*members, *(name for name in found if internal or name[0] != "_")})

    def find(name: str) -> Any:
        if name == "__all__":
            return [each for each in names() if each[0] != "_"]
        if not is_registered(prefix + name):
            hint = suggestion(name, names()) if name[:1] != "_" else ""
            raise AttributeError(f"module '{module}' has no attribute '{name}'.{hint}")
        function = build(name, OPERATORS[prefix + name])
        function.__module__ = module
        return members.setdefault(name, function)

    return find, names


def sparse_namespace(
    members: dict[str, Any], build: Build
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """As `namespace`, for a `sparse` module: the operators `_sparse_*`, and all the public ones."""
    own, own_names = namespace(members, build, "_sparse_")
    shared, shared_names = namespace(members, build)
    return (
        lambda name: own(name) if f"_sparse_{name}" in OPERATORS else shared(name),
        lambda: sorted({*own_names(), *shared_names()}),
    )


def add_methods(cls: type, build: Build) -> None:
    """Give `cls` a method for each of the usual operators that it does not define itself."""

    def method(name: str) -> Any:
        @functools.cache
        def function() -> Function:
            return build(name, OPERATORS[name])

        def call(self: Any, *args: Any, **kwargs: Any) -> Any:
            return function()(self, *args, **kwargs)

        call.__name__ = name
        call.__doc__ = inspect.getdoc(OPERATORS[name])
        return call

    for name in METHODS:
        if name not in vars(cls):
            setattr(cls, name, method(name))
    cls.split_v2 = split_v2_of(build)  # type: ignore[attr-defined]
