"""The first values of parameters, as `nbnet.init`."""

import json
import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from . import ndarray as nd
from . import registry
from ._core import ArgumentError, ShapeError
from ._frontend.fused_layout import FusedLayout
from .ndarray import NDArray


class InitDesc(str):
    """A parameter's name, with the annotations of its variable in `attrs`."""

    attrs: Mapping[str, Any]
    global_init: "Initializer | None"

    def __new__(
        cls, name: str, attrs: Mapping[str, Any] | None = None, global_init: Any = None
    ) -> Self:
        desc = super().__new__(cls, name)
        desc.attrs, desc.global_init = attrs or {}, global_init
        return desc


# The method that fills an array, by the end of its name.
_BY_SUFFIX = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    "min": "_init_zero",
    "max": "_init_one",
    "moving_mean": "_init_zero",
    "moving_var": "_init_one",
    "moving_inv_var": "_init_zero",
    "moving_avg": "_init_zero",
}
_ROLES = ("bias", "gamma", "beta")  # for which a subclass may have a rule of its own
LAYER_DEFAULTS = ("zeros", "ones")


class Initializer:
    """Fills arrays. A subclass writes `_init_weight(name, array)`.

    It may also write `_init_bias`, `_init_gamma` and `_init_beta`, which beat a layer's default of
    zeros or ones. Its keyword arguments, passed on to this constructor, are what `dumps` stores.
    """

    # Defaults, since subclasses often leave this constructor out.
    _kwargs: Mapping[str, Any] = {}
    _verbose = False
    _is_layer_default = False
    _print_func: Callable[[NDArray], str] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill `arr` with the variable's own initializer if it has one, or else by its name.

        A name ending in `weight` gets this initializer's values, `bias` or `beta` zeros, and
        `gamma` ones.
        """
        if not isinstance(desc, str):
            raise ArgumentError(f"An initializer needs a name first, not {type(desc).__name__}.")
        if isinstance(desc, InitDesc) and desc.global_init is None:
            desc.global_init = self
        own = getattr(desc, "attrs", {}).get("__init__")
        if own and not (_gives_way(own) and self._own_rule(desc)):
            create(own)._fill(desc, arr)
        elif type(desc) is str and desc.startswith(("upsampling", "stn_loc")):
            self._init_resampling(desc, arr)
        else:
            fitting = (method for end, method in _BY_SUFFIX.items() if desc.endswith(end))
            getattr(self, next(fitting, "_init_default"))(desc, arr)
        if self._verbose:
            summary = (self._print_func or _root_mean_square)(arr)
            logging.info("Initialized %s with %s: %s", desc, own or self, summary)

    def _own_rule(self, name: str) -> Callable[[str, NDArray], None] | None:
        for method in (f"_init_{role}" for role in _ROLES if name.endswith(role)):
            if getattr(type(self), method) is not getattr(Initializer, method):
                return getattr(self, method)
        return None

    def _fill(self, name: str, arr: NDArray) -> None:
        """For an array that it was chosen for, whatever the name ends with."""
        (self._own_rule(name) or self._init_weight)(name, arr)

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], str] | None = None
    ) -> Self:
        """Log each array that is filled, as `print_func` describes it."""
        self._verbose, self._print_func = verbose, print_func
        return self

    def dumps(self) -> str:
        """JSON from which `create` makes an equal initializer."""
        self._kwargs = json.loads(json.dumps(self._kwargs, default=_plain))  # arrays become lists
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def __eq__(self, other: object) -> bool:
        """Whether the two are of one class, and have the same arguments."""
        return self is other or (
            isinstance(other, Initializer)
            and (type(self), self._kwargs.keys()) == (type(other), other._kwargs.keys())
            and all(np.array_equal(value, other._kwargs[k]) for k, value in self._kwargs.items())
        )

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._kwargs.items())
        return f"{type(self).__name__}({arguments})"

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _init_weight(name, array).")

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[:] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[:] = 1

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def _init_bilinear(self, name: str, arr: NDArray) -> None:
        Bilinear()._init_weight(name, arr)

    def _init_resampling(self, name: str, arr: NDArray) -> None:
        """Old scripts, which pass plain names, count on these layers starting as identities."""
        if name.startswith("upsampling"):
            self._init_bilinear(name, arr)
        else:
            arr[:] = np.eye(2, 3).ravel() if name.endswith("bias") and arr.shape == (6,) else 0

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise ArgumentError(
            f"An initializer cannot tell from the name `{name}` what to fill it with. End the name "
            "with weight, bias, gamma or beta, or give the variable its own: var(name, init=...)."
        )


def _gives_way(own: Any) -> bool:
    """Whether a variable's own initializer is none, or just the default of its layer."""
    if isinstance(own, str):
        return own in LAYER_DEFAULTS
    return own is None or own._is_layer_default


def _plain(value: Any) -> Any:
    if isinstance(value, NDArray | np.ndarray | np.generic):
        return np.asarray(value).tolist()
    raise ArgumentError(f"An initializer's argument of type {type(value).__name__} has no JSON.")


def _root_mean_square(arr: NDArray) -> str:
    return f"root mean square {np.sqrt(np.mean(np.square(arr.asnumpy(), dtype=float))):.4g}"


def _one_of(argument: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise ArgumentError(f"{argument} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def _uniform(arr: NDArray, bound: float) -> None:
    arr[:] = nd.random.uniform(-bound, bound, arr.shape, _drawn_as(arr), arr.context)


def _normal(arr: NDArray, sigma: float) -> None:
    arr[:] = nd.random.normal(0, sigma, arr.shape, _drawn_as(arr), arr.context)


def _drawn_as(arr: NDArray) -> str:
    return "float64" if arr.dtype == np.float64 else "float32"


register = registry.get_register_func(Initializer, "initializer")
alias = registry.get_alias_func(Initializer, "initializer")
create = registry.get_create_func(Initializer, "initializer")


@register
@alias("zeros")
class Zero(Initializer):
    """All zeros."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_zero


@register
@alias("ones")
class One(Initializer):
    """All ones."""

    def __init__(self) -> None:
        super().__init__()

    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    """`value`: a number, or an array that broadcasts to the parameter."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: str, arr: NDArray) -> None:
        is_list = isinstance(self.value, list | tuple)  # as after `dumps`
        arr[:] = np.array(self.value, arr.dtype) if is_list else self.value


@register
class Uniform(Initializer):
    """Uniform between `-scale` and `scale`. This is the default initializer."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _uniform(arr, self.scale)


@register
class Normal(Initializer):
    """Normal, with mean 0 and standard deviation `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        _normal(arr, self.sigma)


@register
class Xavier(Initializer):
    """Random values of scale `sqrt(magnitude / fan)`, which keeps signals the same size.

    `factor_type` chooses the fan: the inputs of a unit (`'in'`), its outputs (`'out'`) or their
    mean (`'avg'`). The scale is the bound if `rnd_type` is `'uniform'`, and the standard deviation
    if it is `'gaussian'`.
    """

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type = _one_of("rnd_type", rnd_type, "uniform", "gaussian")
        self.factor_type = _one_of("factor_type", factor_type, "avg", "in", "out")
        self.magnitude = float(magnitude)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise ShapeError(
                f"{type(self).__name__} needs two or more axes, but `{name}` has shape "
                f"{arr.shape}. Give that parameter an initializer of its own, such as init='zeros'."
            )
        outputs, inputs, *window = arr.shape
        units = {"in": inputs, "out": outputs, "avg": (inputs + outputs) / 2}[self.factor_type]
        draw = _uniform if self.rnd_type == "uniform" else _normal
        draw(arr, math.sqrt(self.magnitude / (units * math.prod(window))))


@register
class MSRAPrelu(Xavier):
    """He initialisation, for rectifiers whose negative side has gradient `slope`."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope * slope))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Orthogonal(Initializer):
    """`scale` times a random matrix whose rows, or else whose columns, are orthonormal."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale = scale
        self.rand_type = _one_of("rand_type", rand_type, "uniform", "normal")

    def _init_weight(self, name: str, arr: NDArray) -> None:
        noise = nd.empty((len(arr), arr.size // len(arr)), dtype="float64")
        (_uniform if self.rand_type == "uniform" else _normal)(noise, 1)
        left, _, right = np.linalg.svd(noise.asnumpy(), full_matrices=False)
        arr[:] = self.scale * (left @ right).reshape(arr.shape)


@register
class Bilinear(Initializer):
    """The kernel with which a transposed convolution interpolates linearly."""

    def __init__(self) -> None:
        super().__init__()

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim != 4:
            raise ShapeError(f"Bilinear needs four axes, but `{name}` has shape {arr.shape}.")
        arr[:] = np.outer(*map(_tent, arr.shape[2:]))


def _tent(size: int) -> np.ndarray:
    factor = math.ceil(size / 2)
    return 1 - abs(np.arange(size) - factor + (1 + factor % 2) / 2) / factor


@register
class LSTMBias(Initializer):
    """Zeros, but `forget_bias` for the second of an LSTM's four gates."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: str, arr: NDArray) -> None:
        gate = len(arr) // 4
        arr[:] = 0
        arr[gate : 2 * gate] = self.forget_bias


@register
class FusedRNN(Initializer):
    """Fills the one vector of an RNN operator, as if each gate's weights were arrays of their own.

    They get `init`, or else the model's initializer. An LSTM's forget gates get `forget_bias`.
    """

    def __init__(
        self,
        init: Any,
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        self._init, self._forget_bias = init and create(init), forget_bias
        self._layout = FusedLayout(mode, num_hidden, num_layers, 1 + bool(bidirectional))
        sizes = {"num_hidden": num_hidden, "num_layers": num_layers, "mode": mode}
        options = {"bidirectional": bidirectional, "forget_bias": forget_bias}
        super().__init__(init=init and self._init.dumps(), **sizes, **options)

    def _init_weight(self, name: str, arr: NDArray) -> None:
        init = self._init or getattr(name, "global_init", None) or Uniform()
        for piece, values in self._layout.pieces(arr).items():
            if piece.endswith("_f_bias"):
                values[:] = self._forget_bias
            else:
                init(InitDesc(piece, global_init=init), values)


class Mixed:
    """Uses the initializer of the first regular expression that matches the start of a name.

    One that spells out the name's last word, as `'.*bias'` does, beats a layer's default of zeros
    or ones. One such as `'.*'` or `'dense0_'` does not.
    """

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Any]) -> None:
        if len(patterns) != len(initializers):
            raise ArgumentError("Mixed needs one initializer for each pattern.")
        made = [create(each) if isinstance(each, str) else each for each in initializers]
        self.map = list(zip(map(re.compile, patterns), made, strict=True))

    def __call__(self, name: str, arr: NDArray) -> None:
        pattern, chosen = next((rule for rule in self.map if rule[0].match(name)), (None, None))
        if pattern is None or chosen is None:
            raise ArgumentError(f"No pattern matches `{name}`. End the patterns with '.*'.")
        attrs, (stem, joint, _) = getattr(name, "attrs", {}), name.rpartition("_")
        is_named = not pattern.match(f"{stem}{joint}other")
        if is_named and _gives_way(attrs.get("__init__")):
            own = chosen if isinstance(chosen, Initializer) else None
            name = InitDesc(name, {**attrs, "__init__": own})
        chosen(name, arr)


def _without_role(name: str) -> str:
    """A saved name, less the `arg:` or `aux:` that checkpoints put before it."""
    return re.sub("^(arg|aux):", "", name)


class Load:
    """Takes values by name from a dict or a `.params` file, and the rest from `default_init`."""

    def __init__(self, param: Any, default_init: Any = None, verbose: bool = False) -> None:
        arrays = nd.load(param) if isinstance(param, str | os.PathLike) else param
        if not isinstance(arrays, Mapping):
            raise ArgumentError("Load needs arrays with names.")
        self.param = {_without_role(name): each for name, each in arrays.items()}
        self.default_init, self.verbose = default_init, verbose

    def __call__(self, name: str, arr: NDArray) -> None:
        if name in self.param:
            if self.param[name].shape != arr.shape:
                found = self.param[name].shape
                raise ShapeError(f"`{name}` has shape {arr.shape}, but its saved value {found}.")
            arr[:] = self.param[name]
        elif self.default_init is None:
            raise ArgumentError(f"There is no saved value for `{name}`, and no default_init.")
        else:
            self.default_init(name, arr)
        if self.verbose:
            logging.info("%s %s", "Loaded" if name in self.param else "Initialized", name)
