"""Block: a function with parameters, which finds its children among its attributes."""

import json
import os
import re
import textwrap
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ... import ndarray as nd
from ..._core import ArgumentError, FormatError, MXNetError, Scope, Source, thread, user_source
from ..._core.formats import reading, replacing, together
from ...initializer import _without_role
from ...ndarray import NDArray
from ..parameter import Constant, Parameter, ParameterDict
from ..parameter._loading import as_saved, load_into, read_named
from ..parameter._parameter import Contexts
from ..utils import HookHandle
from ._arguments import by_position
from ._listed import BOOKKEEPING, leads_to, listed_in
from ._naming import NameScope, new_scope, title_of
from ._nesting import flatten
from ._summary import summarize

_SCOPES_KEPT = 64

# `latest` is another object after each change to any block's attributes.
assignments = SimpleNamespace(latest=object())


def _replaces(result: Any) -> bool:
    """Whether a hook gave arrays, and not just what a call such as `file.write` returned."""
    if isinstance(result, np.ndarray):
        raise ArgumentError("A hook returned a NumPy array. Return an NDArray, or else None.")
    leaves: list[Any] = []
    flatten(list(result.values()) if isinstance(result, dict) else result, leaves)
    return bool(leaves)


class Block:
    """A layer or a model. A subclass makes its layers in `__init__` and writes `forward`.

    Blocks and Parameters that are assigned to its attributes become part of it, and so do those in
    lists and dicts among its attributes.

    Args:
        prefix: the start of its parameters' names. By default it is numbered, as `dense0_`.
        params: another block's parameters, which it then shares instead of making its own.
    """

    _title: str
    _source: Source | None

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        block = super().__new__(cls)
        vars(block).update(_title=title_of(cls, args, kwargs), _source=user_source())
        return block

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        if prefix is not None and not isinstance(prefix, str):
            raise ArgumentError(
                f"The first argument of {type(self).__name__} is its prefix, a string, not "
                f"{type(prefix).__name__}. Layers go into a Sequential with add()."
            )
        if params is not None and not isinstance(params, ParameterDict):
            raise ArgumentError("params must be a ParameterDict, such as other.collect_params().")
        self._scope = new_scope(prefix, params, self._alias())
        self._prefix, self._params = self._scope.prefix, self._scope.params
        self._name = self._prefix.removesuffix("_")
        self._children: dict[str, Block] = {}
        self._reg_params: dict[str, Parameter] = {}
        self._forward_pre_hooks: dict[Any, Callable[..., Any]] = {}
        self._forward_hooks: dict[Any, Callable[..., Any]] = {}
        self._call_scopes: dict[Scope | None, Scope] = {}  # by the scope of the caller

    def _alias(self) -> str:
        """What its automatic name starts with."""
        return type(self).__name__.lower()

    @property
    def prefix(self) -> str:
        return self._prefix

    @property
    def name(self) -> str:
        """`prefix` without the final underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """Its own parameters, without its children's. Make new ones with `params.get`."""
        return self._params

    def name_scope(self) -> NameScope:
        """Blocks made inside `with block.name_scope():` have names that start with its prefix."""
        return self._scope

    def __repr__(self) -> str:
        rows = "".join(f"({key}): {child!r}\n" for key, child in self._children.items())
        return f"{type(self).__name__}(\n{textwrap.indent(rows, '  ')})" if rows else self._title

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_call_scopes": {}}

    # ---- Calling

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """`forward`, with the hooks around it. They see all its arguments by position."""
        scopes = thread.scopes
        if kwargs:
            args = by_position(self, args, kwargs)
        caller = scopes.block
        try:
            scopes.block = self._call_scopes.get(caller) or self._scope_below(caller)
            if self._forward_pre_hooks:
                for hook in list(self._forward_pre_hooks.values()):
                    if _replaces(new := hook(self, args)):
                        args = new if isinstance(new, tuple) else (new,)
            result = self.forward(*args)
            if scopes.patches:
                for patch in scopes.patches:
                    result = patch.after(self, result)
            if self._forward_hooks:
                for hook in list(self._forward_hooks.values()):
                    if _replaces(new := hook(self, args, result)):
                        result = new
            return result
        finally:
            scopes.block = caller

    if TYPE_CHECKING:
        forward: Callable[..., Any]
    else:

        def forward(self, *args):
            """Compute the result from arrays. Call the block itself, rather than this."""
            raise NotImplementedError(f"{type(self).__name__} must define forward(self, x).")

    def _scope_below(self, caller: Scope | None) -> Scope:
        """Its place under `caller`, by way of any containers that are indexed and not called."""
        parent = caller.owner() if caller else None
        route = parent._route_to(self) if parent is not None else None
        if route is not None and parent is not None:
            scope = caller
            for key, block in route:
                scope = block._call_scopes.get(scope) or block._new_scope(key, scope)
            assert scope is not None
            return scope
        strays = listed_in(parent, Block) if parent is not None else ()
        key = next((key for key, block in strays if block is self), None)
        return self._new_scope(key or self._name or type(self).__name__, caller)

    def _new_scope(self, key: str, parent: Scope | None) -> Scope:
        if len(self._call_scopes) >= _SCOPES_KEPT:
            self._call_scopes.clear()
        kind, owner = type(self).__name__, weakref.ref(self)
        scope = Scope(key, kind, self._title, self._source, parent, owner)
        return self._call_scopes.setdefault(parent, scope)

    def _route_to(self, target: "Block") -> "list[tuple[str, Block]] | None":
        """The shortest chain of children that ends in `target`."""
        routes: deque[list[tuple[str, Block]]] = deque([each] for each in self._children.items())
        while routes:
            route = routes.popleft()
            if route[-1][1] is target:
                return route
            routes.extend([*route, step] for step in route[-1][1]._children.items())
        return None

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs)` before each `forward`, until the handle is detached.

        If it returns an array, or a tuple with arrays, those take the place of the inputs.
        """
        return HookHandle().attach(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """Call `hook(block, inputs, output)` after each `forward`, until the handle is detached.

        Arrays that it returns take the place of the output. Inside a hybridized parent, `forward`
        runs only once, on Symbols.
        """
        return HookHandle().attach(self._forward_hooks, hook)

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Call `callback(name, operator, array)` with each operator's results, where hybridized.

        With `monitor_all` it gets their inputs too. Operators then run one by one, until
        `callback` is set to None.
        """
        for child in self._parts_below():
            child.register_op_hook(callback, monitor_all)

    # ---- Children

    def __setattr__(self, name: str, value: Any) -> None:
        members = vars(self)
        if isinstance(value, Block | Parameter) and "_children" not in members:
            raise MXNetError(
                f"{type(self).__name__} must call super().__init__() before it sets `{name}`."
            )
        old = members.get(name)
        for kind in (Block, Parameter):
            if isinstance(old, kind) and not isinstance(value, kind):
                raise ArgumentError(
                    f"`{name}` is a {kind.__name__}, and cannot become {type(value).__name__}."
                    + (f" To change its values, use {name}.set_data." if kind is Parameter else "")
                )
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            self._reg_params[name] = value
        object.__setattr__(self, name, value)
        if name not in BOOKKEEPING:
            assignments.latest = object()

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        assignments.latest = object()
        self._children.pop(name, None)
        if (parameter := self._reg_params.pop(name, None)) not in self._reg_params.values():
            self._params._params.pop(getattr(parameter, "name", ""), None)

    def register_child(self, block: "Block", name: str | None = None) -> None:
        """Make `block` part of this one, under `name` or the next number."""
        if not isinstance(block, Block):
            what = (
                f"the class; write {block.__name__}()" if isinstance(block, type) else repr(block)
            )
            raise ArgumentError(f"A child must be a Block, not {what:.80}.")
        if block is self or block._route_to(self):
            raise ArgumentError(f"{block._title} cannot be a child of a block that it contains.")
        self._children[str(len(self._children)) if name is None else name] = block

    def _tree(self, path: str = "") -> "list[tuple[str, Block]]":
        found = [(path, self)]
        for key, child in self._children.items():
            found += child._tree(f"{path}{key}.")
        return found

    def _listed(self) -> "list[tuple[str, Block]]":
        """The blocks below it that only a plain list holds, unless they lead back to its owner."""
        found, pending = [], self._tree()
        known = {block for _, block in pending}
        for path, owner in pending:
            for key, block in listed_in(owner, Block):
                if block not in known and not leads_to(block, owner, Block):
                    found.append((path + key, block))
                    pending += (below := block._tree(f"{path}{key}."))
                    known.update(each for _, each in below)
        return found

    def _parts_below(self) -> "list[Block]":
        listed = (block for _, block in listed_in(self, Block) if not leads_to(block, self, Block))
        return list(dict.fromkeys([*self._children.values(), *listed]))

    def _walk(self) -> "Iterator[tuple[str, Block]]":
        """This block and those below it, parents first, each with a path such as `body.0.`."""
        yield from self._tree()
        for path, block in self._listed():
            yield from block._tree(f"{path}.")

    def apply(self, fn: "Callable[[Block], Any]") -> Self:
        """Call `fn` on every block below this one, children first, and then on this one."""
        for _, block in self._listed():
            block._apply_to_tree(fn)
        self._apply_to_tree(fn)
        return self

    def _apply_to_tree(self, fn: "Callable[[Block], Any]") -> None:
        for child in self._children.values():
            child._apply_to_tree(fn)
        fn(self)

    # ---- Parameters

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters of this block and all below it.

        `select` is a regular expression that must match from the start of a name: `'.*weight'`.
        """
        return self._all_params(select)

    def _all_params(self, select: str | None = None) -> ParameterDict:
        return parameters_in([block for _, block in self._walk()], select)

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """Parameters by the attributes that lead to them, such as `body.0.weight`."""
        start = f"{prefix}." if prefix else ""
        found = {start + name: parameter for name, parameter in self._reg_params.items()}
        for key, child in self._children.items():
            found.update(child._collect_params_with_prefix(start + key))
        return found

    def _own_params(self) -> list[Parameter]:
        listed = [each for _, each in listed_in(self, Parameter)]
        return [*self.params.values(), *self._reg_params.values(), *listed]

    def _params_by_key(self) -> dict[str, Parameter]:
        """What files hold: also what no chain of attributes leads to, except for constants."""
        found = self._collect_params_with_prefix()
        for path, block in self._listed():
            found |= block._collect_params_with_prefix(path)
        known = set(found.values())
        for path, block in self._walk():
            by_name = ((k.removeprefix(block.params.prefix), v) for k, v in block.params.items())
            for key, each in (*listed_in(block, Parameter), *by_name):
                if each not in known and not isinstance(each, Constant):
                    known.add(found.setdefault(path + key, each))
        return found

    def _paths(self) -> dict[Parameter, list[str]]:
        """The attributes that lead to each parameter. Files may know it by another key."""
        found: dict[Parameter, list[str]] = {}
        for path, block in self._walk():
            for name, parameter in block._reg_params.items():
                found.setdefault(parameter, []).append(path + name)
        return found

    def _require_values(self, parameters: Iterable[Parameter]) -> None:
        for parameter in parameters:
            if not parameter._arrays:
                raise parameter._no_values(*self._paths().get(parameter, [])[:1])

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Give every parameter values on `ctx`, from its own initializer or else from `init`.

        The default is `init.Uniform()`. A parameter whose shape depends on the input gets its
        values at the first call. One that has values keeps them, unless `force_reinit` is set.
        So a repeated call is harmless, and one after adding layers fills only those. An `init`
        that would then go unused is an error.
        """
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def cast(self, dtype: Any) -> None:
        """Convert every parameter to another type."""
        for child in self._parts_below():
            child.cast(dtype)
        for parameter in self._own_params():
            parameter.cast(dtype)

    def hybridize(self, active: bool = True, *args: Any, **kwargs: Any) -> None:
        """Hybridize the HybridBlocks below this one."""
        for child in self._parts_below():
            child.hybridize(active, *args, **kwargs)

    def summary(self, *inputs: Any) -> None:
        """Run it on `inputs`, and print each layer's output shape and number of parameters."""
        print(summarize(self, inputs))

    # ---- Files

    def save_parameters(self, filename: Any, deduplicate: bool = False) -> None:
        """Save the values by attribute path, so that any model built alike can load them.

        With `deduplicate`, a parameter that is shared is saved under only one of its paths.
        """
        parameters = self._params_by_key()
        self._require_values(parameters.values())
        if deduplicate:
            paths = {parameter: path for path, parameter in parameters.items()}
            parameters = {path: parameter for parameter, path in paths.items()}
        nd.save(filename, {path: each._reduce() for path, each in parameters.items()})

    def load_parameters(
        self,
        filename: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Load a file of `save_parameters`, `save_params` or `export`. No `initialize` is needed.

        If the file does not fit, nothing is changed.

        Args:
            allow_missing: leave the parameters that the file lacks as they are.
            ignore_extra: skip the saved arrays that the model has no place for.
            cast_dtype: where types differ, convert the saved values to the `'current'` type, or
                the parameter to the `'saved'` one, as `dtype_source` says.
        """
        options = (allow_missing, ignore_extra, cast_dtype, dtype_source)
        self._load(read_named(filename), filename, ctx, *options)

    def _load(
        self,
        saved: dict[str, NDArray],
        filename: Any,
        ctx: Contexts,
        allow_missing: bool,
        *options: Any,
    ) -> None:
        parameters = self._params_by_key()
        if not any("." in name for name in saved):  # it may have been saved by name
            full = self.collect_params()._params
            named = {_without_role(name): array for name, array in saved.items()}
            prefixed = {self.prefix + name: array for name, array in named.items()}
            readings = [(saved, parameters), (named, full), (prefixed, full)]
            saved, parameters = max(readings, key=lambda pair: len(pair[0].keys() & pair[1]))
        load_into(parameters, saved, filename, ctx, allow_missing, *options, self._paths())  # type: ignore[call-arg]

    def load_dict(
        self,
        param_dict: Mapping[str, Any],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """As `load_parameters`, from nbnet, NumPy or PyTorch arrays by path, as `0.weight`."""
        saved = {name: as_saved(name, values) for name, values in param_dict.items()}
        self._load(saved, None, ctx, allow_missing, ignore_extra, cast_dtype, dtype_source)

    def save(self, prefix: Any) -> None:
        """Write `prefix-model.params`, and `prefix-model.json` to say what is hybridized."""
        active = [path for path, block in self._walk() if getattr(block, "_active", False)]
        with together(), replacing(f"{os.fspath(prefix)}-model.json") as file:
            file.write(json.dumps({"version": 1, "hybridized": active}).encode())
            self.save_parameters(f"{os.fspath(prefix)}-model.params")

    def load(self, prefix: Any, allow_missing: bool = False) -> None:
        """Take over what `save` wrote from a model that was built alike.

        With `allow_missing`, the parameters that the files lack are left as they are.
        """
        name = f"{os.fspath(prefix)}-model.json"
        with reading(name) as file:
            try:
                saved = {"version": 1, "hybridized": [], **json.load(file)}  # MXNet's has neither
                active = set(saved["hybridized"])
            except (ValueError, TypeError, RecursionError) as error:
                raise FormatError(f"{name} is not what Block.save writes: {error}") from None
        if saved["version"] != 1:
            raise FormatError(f"{name} has format version {saved['version']}; this nbnet reads 1.")
        self.load_parameters(f"{os.fspath(prefix)}-model.params", allow_missing=allow_missing)
        for path, block in self._walk():
            if path in active:
                block.hybridize()

    def save_params(self, filename: Any) -> None:
        """Save by name, less this block's prefix. `save_parameters` does not depend on names."""
        parameters = self.collect_params()
        self._require_values(parameters.values())
        parameters.save(filename, strip_prefix=self.prefix)

    def load_params(
        self,
        filename: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """The older name of `load_parameters`."""
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)


def parameters_in(blocks: Sequence[Block], select: str | None = None) -> ParameterDict:
    """The parameters that are these blocks' own, with the prefix of the first."""
    found = ParameterDict(blocks[0]._params.prefix)
    for block in blocks:
        own = block.params._params | {each.name: each for each in block._own_params()}
        found.update({k: v for k, v in own.items() if re.match(select, k)} if select else own)
    return found
