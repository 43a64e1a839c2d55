"""Type stubs for the modules whose functions are made at run time.

Each operator's signature is written once, in `_frontend/signatures.pyi`, for any class of array.
The stubs of `nd`, `sym` and `npx` bind that class, and give the operators their names.
"""

import ast
import inspect
import re
import textwrap
import types
import typing
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy

import nbnet
from nbnet import nd, np, npx, sym
from nbnet._core.formats import ANNOTATION_KEYWORDS
from nbnet._core.library.defined import Defined, operator
from nbnet._core.operators import OPERATORS, REQUIRED, Op
from nbnet._frontend.functions import METHODS
from nbnet._frontend.numpy_face import numpy_face

ROOT = Path(nbnet.__file__).parents[1]
SPACES = ("op", "contrib", "image", "linalg", "random", "sparse")
OPTIONS = ("out", "ctx", "name", "attr", *ANNOTATION_KEYWORDS)
ARRAY_OF = {nd: "NDArray", sym: "Symbol", np: "Any", npx: "Any"}  # np serves both kinds
HOMES = {
    "Any": "typing",
    "Callable": "collections.abc",
    "Context": "nbnet.context",
    "Generic": "typing",
    "Handle": "nbnet._core",
    "Literal": "typing",
    "NDArray": "nbnet.ndarray.ndarray",
    "Operators": "nbnet._frontend.signatures",
    "Self": "typing",
    "Sequence": "collections.abc",
    "Symbol": "nbnet.symbol.symbol",
    "TypeVar": "typing",
    "TypedDict": "typing",
    "Unpack": "typing",
}


def files() -> dict[str, str]:
    """The text of each stub, by its path."""
    modules = {each: each for each in ARRAY_OF} | {npx.image: npx, np.linalg: np}
    modules |= {getattr(top, space): top for top in (nd, sym) for space in SPACES}
    members = {module: public_members(module) for module in modules}
    stubs = {
        Path(inspect.getfile(module)).relative_to(ROOT).as_posix() + "i": module_stub(
            module, ARRAY_OF[top], members
        )
        for module, top in modules.items()
    }
    kinds = {operator_of(each) for found in members.values() for each in found.values()}
    return stubs | {"nbnet/_frontend/signatures.pyi": signatures(kinds - {None})}


def public_members(module: types.ModuleType) -> dict[str, Any]:
    names = [name for name in dir(module) if name[0] != "_" or name in ("_internal", "_Symbol")]
    found = {name: getattr(module, name) for name in names}
    return found | numpy_face.modules if module in (nd, sym) else found


def operator_of(member: Any) -> Any:
    return vars(member).get("_operator") if inspect.isfunction(member) else None


def with_imports(doc: str | None, lines: list[str]) -> str:
    body = ast.parse("\n".join(lines))
    used = {node.id for node in ast.walk(body) if isinstance(node, ast.Name)}
    had = {node.asname for node in ast.walk(body) if isinstance(node, ast.alias)}
    needed = defaultdict(list)
    for name in sorted(used & HOMES.keys() - had):
        needed[HOMES[name]].append(name)
    imports = [f"from {home} import {', '.join(names)}" for home, names in sorted(needed.items())]
    head = ["# Written by python -m tools.write_interface", docstring(doc, "")]
    return "\n".join([*head, *imports, *lines, ""])


def docstring(text: str | None, indent: str) -> str:
    text = (text or "").strip().replace("\\", "\\\\").replace('"""', "'''")
    return textwrap.indent(f'"""{text}{" " * text.endswith(chr(34))}"""', indent)


# ---- Modules


def module_stub(module: types.ModuleType, array: str, members: dict[Any, dict[str, Any]]) -> str:
    own, imports, rest = dict(members[module]), defaultdict(list), []
    lines = []
    plain = members[(nd if array == "NDArray" else sym).op]
    if array != "Any" and not module.__name__.endswith(".op") and plain.keys() <= own.keys():
        same = [name for name in plain if operator_of(own[name]) is operator_of(plain[name])]
        if len(same) == len(plain):
            lines.append("from .op import *")
            own = {name: member for name, member in own.items() if name not in plain}
    exported: dict[int, str] = {}
    for name, member in sorted(own.items(), key=lambda item: item[0] != name_of(item[1])):
        if kind := operator_of(member):
            rest.append(f"{name} = _op.{kind.name}")
        elif callable(member) and id(member) in exported:
            rest.append(f"{name} = {exported[id(member)]}")
        elif home := home_of(member, module):
            original = name_of(member)
            imports[home].append(f"{original} as {original}" if name == original else original)
            rest += [f"{name} = {original}"] * (name != original)
        elif inspect.isroutine(member):
            doc = docstring(inspect.getdoc(member), " " * 4)
            rest.append(f"def {name}{signature_of(member)}:\n{doc}")
        else:
            rest.append(f"{name}: {'float' if isinstance(member, float) else 'Any'}")
        exported.setdefault(id(member), name)
    for home, names in sorted(imports.items()):
        names = [name for name in dict.fromkeys(names) if f"{name} as {name}" not in names]
        lines.append(f"from {home} import {', '.join(names)}")
    if any(map(operator_of, own.values())):
        lines.append(f"_op: Operators[{array}]")
    return with_imports(module.__doc__, lines + rest)


def name_of(member: Any) -> str:
    return getattr(member, "__name__", "").rpartition(".")[2]


def home_of(member: Any, module: types.ModuleType) -> str | None:
    """Another module in whose source an editor finds `member`, if there is one."""
    if inspect.ismodule(member):
        return member.__name__.rpartition(".")[0] or None
    if callable(member) and getattr(numpy, name_of(member), None) is member:
        return "numpy"
    if inspect.isfunction(member):
        is_written_out = member.__code__.co_qualname == member.__name__
        home = member.__globals__["__name__"]
        return home if is_written_out and home != module.__name__ else None
    if not inspect.isclass(member):
        return None
    if member.__module__ != module.__name__:
        return member.__module__
    methods = filter(inspect.isfunction, vars(member).values())  # it only claims to be from here
    return next(methods).__globals__["__name__"]


def signature_of(function: Any) -> str:
    """With its types under their short names, and its defaults as literals."""

    def written(parameter: inspect.Parameter) -> inspect.Parameter:
        if parameter.default is parameter.empty:
            return parameter
        return parameter.replace(default=Text(literal(parameter.default)))

    signature = inspect.signature(function)
    text = str(signature.replace(parameters=list(map(written, signature.parameters.values()))))
    return re.sub(r"\b(typing|collections\.abc|nbnet[\w.]*)\.", "", text)


class Text(str):
    __repr__ = str.__str__


def literal(value: Any) -> str:
    try:
        ast.literal_eval(text := repr(value))
    except (ValueError, SyntaxError):
        return repr(value.name) if hasattr(value, "itemsize") and hasattr(value, "name") else "..."
    return text


# ---- Operators


def signatures(kinds: set[type[Op]]) -> str:
    lines = ['A = TypeVar("A")', "class Options(TypedDict, total=False):"]
    lines += [f"    {name}: Any" for name in OPTIONS]
    lines.append("class Operators(Generic[A]):")
    lines += [method(kind.name, kind, "A") for kind in sorted(kinds, key=lambda kind: kind.name)]
    added = {cls: set(filter(is_added_to(cls), METHODS)) for cls in (nd.NDArray, sym.Symbol)}
    shared = set.intersection(*added.values())
    for head, names in {
        "Methods": shared,
        "NDArrayMethods(Methods, Handle)": added[nd.NDArray] - shared,
        "SymbolMethods(Methods)": added[sym.Symbol] - shared,
    }.items():
        body = [method(name, OPERATORS[name], "Self") for name in sorted(names)]
        if head == "Methods":
            signature = signature_of(nd.split_v2).replace("ary: Any", "self")
            body.append(f"    def split_v2{signature}: ...")
        lines += [f"class {head}:", *(body or ["    ..."])]
    return with_imports("The signature of each operator, as a function and as a method.", lines)


def is_added_to(cls: type) -> Any:
    return lambda name: getattr(vars(cls)[name], "__module__", "").endswith("_frontend.functions")


def method(name: str, kind: type[Op], array: str) -> str:
    declared = kind.declared_inputs()
    if kind.is_variadic():
        inputs = [f"*{declared[-1]}: {array} | None"]
    else:
        inputs = [f"{each}: {array} | None = None" for each in declared[array == "Self" :]]
    hints = [f"{each}: Any = ..." for each in kind.hints if each not in OPTIONS]
    hints = ["*", *hints] if hints and not kind.is_variadic() else hints
    is_open = kind.is_variadic() or kind.runs_python or set(OPTIONS) & {*kind.attributes, *declared}
    options = "**options: " + ("Any" if is_open else "Unpack[Options]")
    parameters = ", ".join(["self", *inputs, *attributes(kind), *hints, options])
    doc = inspect.getdoc(kind) or ""
    doc = doc.partition("\n\n")[0] if array == "Self" else doc
    result = array if has_one_output(kind) else "Any"
    return f"    def {name}({parameters}) -> {result}:\n{docstring(doc, ' ' * 8)}"


def attributes(kind: type[Op]) -> Iterator[str]:
    for name, each in kind.attributes.items():
        if name != "num_args" and name[0] != "_":
            default = "..." if each.default is REQUIRED else literal(each.default)
            yield f"{name.rstrip('_')}: {type_of(each.annotation)} = {default}"


def type_of(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if origin in (types.UnionType, typing.Union):
        options = dict.fromkeys(map(type_of, arguments))
        return "Any" if "Any" in options else " | ".join(options).replace("int | float", "float")
    if origin is tuple and arguments[1:] == (...,):
        item = type_of(arguments[0])
        return f"{item.removesuffix(' | None')} | Sequence[{item}]"
    plain = {int: "int", float: "float", bool: "bool", str: "str", type(None): "None"}
    return plain.get(annotation, "Any")


def has_one_output(kind: type[Op]) -> bool:
    """Whatever its attributes are. Otherwise `nd` may give a list."""
    if issubclass(kind, Defined):
        return kind.count is inspect.signature(operator).parameters["outputs"].default
    if kind.visible_outputs is Op.visible_outputs:
        return kind.output_names is Op.output_names
    try:
        return kind.visible_outputs(None) == 1  # type: ignore[arg-type]
    except AttributeError:  # it reads an attribute
        return False
