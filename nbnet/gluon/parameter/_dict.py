"""ParameterDict: parameters by name."""

import copy
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from ... import initializer
from ... import ndarray as nd
from ..._core import ArgumentError, suggestion
from ...context import Context
from ...initializer import _without_role
from ...ndarray import NDArray
from ._constant import Constant
from ._errors import ParameterMismatchError
from ._loading import load_into, read_named
from ._parameter import Contexts, Parameter, _as_callable, keep_values, request_of


class ParameterDict:
    """Parameters by full name, in the order in which they were added.

    `get` puts `prefix` before a name, and takes the parameter from `shared` if it is there.
    """

    def __init__(self, prefix: str = "", shared: "ParameterDict | None" = None) -> None:
        self._prefix, self._shared = prefix, shared
        self._params: dict[str, Parameter] = {}

    @property
    def prefix(self) -> str:
        return self._prefix

    def __repr__(self) -> str:
        rows = "".join(f"  {parameter}\n" for parameter in self.values())
        return f"{self._prefix}{' ' * bool(self._prefix)}(\n{rows})"

    def __getitem__(self, name: str) -> Parameter:
        if name not in self._params:
            raise KeyError(f"There is no parameter `{name}`.{suggestion(str(name), self._params)}")
        return self._params[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __contains__(self, name: object) -> bool:
        return name in self._params

    def __len__(self) -> int:
        return len(self._params)

    def __bool__(self) -> bool:
        return True  # `if params:` asks whether one was given

    def items(self) -> ItemsView[str, Parameter]:
        return self._params.items()

    def keys(self) -> KeysView[str]:
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        return self._params.values()

    # ---- Adding

    def _existing(self, name: str) -> Parameter | None:
        if name not in self._params and self._shared is not None and name in self._shared:
            self._params[name] = self._shared[name]
        return self._params.get(name)

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The parameter `prefix + name`, made with `kwargs` if it is new.

        One that exists must agree with `kwargs`, which may fill in what it leaves open.
        """
        name = self._prefix + name
        parameter = self._existing(name)
        if parameter is None:
            parameter = self._params[name] = Parameter(name, **kwargs)
            return parameter
        for key, wanted in kwargs.items():
            found = getattr(parameter, key, None)
            if wanted is None or not hasattr(parameter, key):
                continue
            if key == "shape" or found is None:
                setattr(parameter, key, wanted)
            elif not _agree(key, found, wanted) and (
                key != "grad_req" or parameter._differentiable
            ):
                raise ParameterMismatchError(
                    f"`{name}` exists with {key}={found!r}, so it cannot have {key}={wanted!r}."
                )
        return parameter

    def get_constant(self, name: str, value: Any = None) -> Constant:
        """The Constant `prefix + name`, made from `value` if it is new."""
        name = self._prefix + name
        constant = self._existing(name)
        if constant is None and value is None:
            raise KeyError(f"There is no constant `{name}`. Give a value to make one.")
        if constant is None:
            constant = self._params[name] = Constant(name, value)
        elif not isinstance(constant, Constant):
            raise ParameterMismatchError(f"`{name}` exists, and is not a constant.")
        elif value is not None:
            held = constant.value.asnumpy()
            if not np.array_equal(held, np.asarray(value, held.dtype), equal_nan=True):
                raise ParameterMismatchError(f"The constant `{name}` exists with another value.")
        return constant

    def update(self, other: "ParameterDict | Mapping[str, Parameter]") -> None:
        """Add the parameters of `other`."""
        for name, parameter in other.items():
            if (mine := self._params.get(name, parameter)) is not parameter:
                raise ParameterMismatchError(
                    f"Two parameters are named `{name}`, one from {mine._source} and one from "
                    f"{parameter._source}. Give their blocks different prefixes."
                )
        self._params.update(other.items())

    # ---- The same for every parameter

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initialise each parameter, with `init` (`Uniform()`) unless it has its own initializer.

        See `Block.initialize` for a second call.
        """
        is_chosen, init = init is not None, _as_callable(init) or initializer.Uniform()
        request, parameters = request_of(init), list(self.values())
        kept = [each for each in parameters if each._arrays and not force_reinit]
        if kept and all(each._arrays or each._deferred_init for each in parameters):
            has_rules = not isinstance(init, initializer.Initializer)
            affected = [each for each in kept if is_chosen and (has_rules or each.init is None)]
            keep_values(parameters, affected, request, ctx)
        if verbose and isinstance(init, initializer.Initializer):
            init = copy.copy(init).set_verbosity(True, init._print_func)
        for each in parameters:
            is_settled = each._arrays or (each._deferred_init and not is_chosen)
            if force_reinit or not is_settled:
                each._start(None, ctx, init, request)
            elif each._deferred_init and ctx is not None:
                each.reset_ctx(ctx)

    def zero_grad(self) -> None:
        """Set every gradient to zero."""
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move every parameter to other contexts."""
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """Every context that some parameter is on."""
        return list(dict.fromkeys(ctx for each in self.values() for ctx in each.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Set an attribute of every parameter: `setattr('grad_req', 'null')` freezes them all."""
        if not any(hasattr(each, name) for each in self.values()) and (
            hint := suggestion(name, ("grad_req", "lr_mult", "wd_mult", "dtype"))
        ):
            raise ArgumentError(f"Parameters have no `{name}`.{hint}")
        for parameter in self.values():
            setattr(parameter, name, value)

    # ---- Files

    def save(self, filename: Any, strip_prefix: str = "") -> None:
        """Save the values under their full names, less `strip_prefix`."""
        self._check_prefix(strip_prefix)
        arrays = {name.removeprefix(strip_prefix): each._reduce() for name, each in self.items()}
        nd.save(filename, arrays)

    def load(
        self,
        filename: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Load values by full name, with `restore_prefix` before each saved name.

        See `Block.load_parameters` for the other arguments.
        """
        options = (restore_prefix, filename, cast_dtype, dtype_source)
        self.load_dict(read_named(filename), ctx, allow_missing, ignore_extra, *options)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: Any = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """As `load`, from arrays by name. Messages say that they came from `filename`."""
        self._check_prefix(restore_prefix)
        saved = {restore_prefix + _without_role(name): each for name, each in param_dict.items()}
        options = (allow_missing, ignore_extra, cast_dtype, dtype_source)
        load_into(self._params, saved, filename, ctx, *options)

    def _check_prefix(self, prefix: str) -> None:
        for name in self:
            if not name.startswith(prefix):
                raise ArgumentError(f"The name `{name}` does not start with `{prefix}`.")


def _agree(key: str, found: Any, wanted: Any) -> bool:
    if key == "dtype":
        return np.dtype(found) == np.dtype(wanted)
    if key == "init":
        return _as_callable(found) == _as_callable(wanted)
    return found == wanted
