"""Optimizer: the settings and bookkeeping that every update rule shares."""

import contextlib
import inspect
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from .. import ndarray as nd
from .. import registry
from .._core.ir.errors import ArgumentError, MXNetError
from .._core.ir.op import Op, make
from .._core.runtime.invoke import invoke
from .._core.runtime.together import Call, invoke_together
from .._warnings import warn
from ..lr_scheduler import LRScheduler, _Annealing
from ..ndarray import NDArray

_USUAL_RATE = 0.01  # of schedulers too
_Update = TypeVar("_Update", bound=Callable[..., None])


class ScheduledRateError(MXNetError, UserWarning):
    """The learning rate was set by hand, although a scheduler decides it."""


class Optimizer:
    """A subclass writes `update`, and `create_state` if it remembers something for each weight.

    `update` should call `_update_count(index)`, and then use `_get_lr(index)` and `_get_wd(index)`.

    Args:
        rescale_grad: a factor on every gradient, usually 1 / batch size.
        param_idx2name: the name of each index. Given these, `wd` applies only to names that end
            in `_weight` or `_gamma`.
        wd: weight decay, the coefficient of an L2 penalty.
        clip_gradient: the bound on each element of a rescaled gradient.
        learning_rate: 0.01 unless the subclass says otherwise. It replaces a scheduler's `base_lr`.
        lr_scheduler: a function from the number of updates to the rate.
        sym: a Symbol whose variables' `lr_mult` and `wd_mult` are to apply.
        begin_num_update: the number of updates made before this optimizer.
        multi_precision: update a float32 copy of each float16 weight, so that small steps count.
        param_dict: the Parameter of each index, for its `lr_mult` and `wd_mult`.
    """

    opt_registry: ClassVar[dict[str, type]]
    aggregate_num = 0  # `update` is never given several weights at once
    _decaying: ClassVar[tuple[str, ...]] = ("_weight", "_gamma")
    _deferred: list[Call] | None = None

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[int, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[int, Any] | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            advice = {"lr": "learning_rate", "weight_decay": "wd"}.get(name := next(iter(unknown)))
            raise ArgumentError(
                f"{type(self).__name__} has no setting `{name}`."
                + (f" Did you mean `{advice}`?" if advice else "")
            )
        if learning_rate is not None and not isinstance(learning_rate, numbers.Real):
            raise ArgumentError(f"learning_rate must be a number, not {learning_rate!r:.40}.")
        if lr_scheduler is not None and not callable(lr_scheduler):
            raise ArgumentError(
                f"lr_scheduler must be a scheduler or a function, not {lr_scheduler!r:.40}."
            )
        if lr_scheduler is not None and learning_rate is not None:
            self._impose_rate(learning_rate, lr_scheduler)
        is_unset = learning_rate is None and lr_scheduler is None
        self.lr: Any = _USUAL_RATE if is_unset else learning_rate
        self.lr_scheduler = lr_scheduler
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.multi_precision = multi_precision
        self.begin_num_update = self.num_update = begin_num_update
        self._index_update_count: dict[Any, int] = {}
        self._all_index_update_counts = {0: self._index_update_count}
        self.idx2name = dict(param_idx2name or {})
        self.param_dict = param_dict or {}
        self.sym_info = () if sym is None else (sym.attr_dict(), sym.list_arguments())
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: type) -> type:
        """A class decorator that lets `create` and Trainer find an optimizer by name."""
        return _register(klass)

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> "Optimizer":
        """The registered optimizer of this name, such as `'sgd'`, made with `kwargs`."""
        return _create(name, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "param_dict": {}}  # a copy must not drag the model along

    # ---- What a subclass writes

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What is remembered for one weight: None, an array or a tuple of them."""
        return None

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Change `weight` and `state` in place."""
        raise NotImplementedError(f"{type(self).__name__} must define update.")

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """The state, paired with a float32 copy of the weight if one is to be kept."""
        if not (self.multi_precision and weight.dtype is np.float16):
            return self.create_state(index, weight)
        master = weight.astype(np.float32)
        return self._paired(master, self.create_state(index, master))

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, by way of the float32 copy if there is one. Each argument may be a list."""
        if isinstance(index, list | tuple):
            for each in zip(index, weight, grad, state, strict=True):
                self.update_multi_precision(*each)
        elif self.multi_precision and weight.dtype is np.float16:
            master, inner = self._paired(*state)
            self.update(index, master, grad.astype(np.float32), inner)
            master.copyto(weight)
        else:
            self.update(index, weight, grad, state)

    @staticmethod
    def _paired(master: Any, state: Any) -> tuple[Any, Any]:
        """The order of the two in saved files, which is its own inverse."""
        return master, state

    # ---- Rates

    def _impose_rate(self, rate: float, scheduler: Any) -> None:
        """Make `rate` the scheduler's `base_lr`, and warn if one that was chosen goes unused."""
        if isinstance(scheduler, LRScheduler) and hasattr(scheduler, "warmup_final_lr"):
            # A rate that equals its default is taken to have been left out.
            usual = inspect.signature(type(self)).parameters.get("learning_rate")
            is_ours_chosen = usual is None or usual.default != rate
            theirs, name = scheduler.warmup_final_lr, type(scheduler).__name__
            if theirs != rate and isinstance(scheduler, _Annealing):
                if is_ours_chosen:
                    warn(
                        f"learning_rate={rate:g} has no effect: {name} starts from its own "
                        f"base_lr={theirs:g}. Give it base_lr={rate:g}."
                    )
            elif theirs not in (rate, _USUAL_RATE) and not is_ours_chosen:
                warn(
                    f"{type(self).__name__}'s default learning_rate={rate:g} replaces {name}'s "
                    f"base_lr={theirs:g}. To keep that, pass learning_rate={theirs:g}."
                )
        with contextlib.suppress(AttributeError):  # a bound method takes no attributes
            scheduler.base_lr = rate

    @property
    def learning_rate(self) -> float:
        """The current rate, before any parameter's own multiplier."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        if self.lr_scheduler is not None:
            raise ScheduledRateError("The rate cannot be set, because lr_scheduler decides it.")
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Set factors on the rate, by index or name. They replace those of an earlier call."""
        self.lr_mult = {**self._annotated("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Set factors on the weight decay, as `set_lr_mult` does on the rate."""
        exempt = {n: 0.0 for n in self.idx2name.values() if not n.endswith(self._decaying)}
        self.wd_mult = {**exempt, **self._annotated("__wd_mult__"), **args_wd_mult}

    def _annotated(self, key: str) -> dict[str, float]:
        attributes, names = self.sym_info or ({}, [])
        return {n: float(attributes[n][key]) for n in names if key in attributes.get(n, ())}

    def _get_lr(self, index: Any) -> float:
        if index in self.param_dict:
            return self.learning_rate * self.param_dict[index].lr_mult
        return self.learning_rate * self._factor(self.lr_mult, index)

    def _get_wd(self, index: Any) -> float:
        if index in self.param_dict:
            return self.wd * self.param_dict[index].wd_mult
        return self.wd * self._factor(self.wd_mult, index)

    def _factor(self, factors: Mapping[Any, float], index: Any) -> float:
        return factors.get(index, factors.get(self.idx2name.get(index), 1.0))

    def _get_lrs(self, indices: Iterable[Any]) -> list[float]:
        return [self._get_lr(index) for index in indices]

    def _get_wds(self, indices: Iterable[Any]) -> list[float]:
        return [self._get_wd(index) for index in indices]

    # ---- Counting

    def _update_count(self, index: Any) -> None:
        """Count an update of one weight, or of each in a list. `num_update` is the highest."""
        counts = self._index_update_count
        for each in index if isinstance(index, list | tuple) else (index,):
            count = counts[each] = counts.get(each, self.begin_num_update) + 1
            if count > self.num_update:
                self.num_update = count

    def _set_current_context(self, device_id: int) -> None:
        """Each copy of the model counts its updates by itself."""
        self._index_update_count = self._all_index_update_counts.setdefault(device_id, {})

    # ---- For the built-in rules

    def _begin(self, index: Any) -> tuple[float, float, int]:
        """Count an update, and return its rate, its weight decay and its number."""
        self._update_count(index)
        return self._get_lr(index), self._get_wd(index), self._index_update_count[index]

    def _launch(
        self, op: Op, before: Sequence[float], arrays: Sequence[Any], *after: float
    ) -> None:
        """Run an update operator in place. Its scalars are `before`, two of ours, and `after`."""
        scalars = (*before, self.rescale_grad, self.clip_gradient or -1.0, *after)
        op = op.with_scalars(list(map(float, scalars)))
        if self._deferred is None:
            invoke(op, arrays, NDArray, arrays[:1])
        else:
            self._deferred.append((op, arrays))

    @contextlib.contextmanager
    def _launching_together(self, allowed: bool = True) -> Iterator[None]:
        """Inside, updates wait, if nothing could tell, to be launched as one at the end."""
        is_plain = allowed and type(self).update_multi_precision is Optimizer.update_multi_precision
        if self.multi_precision or not (is_plain and hasattr(self.update, "only_launches")):
            yield
            return
        calls = self._deferred = []
        try:
            yield
        finally:
            del self._deferred
            invoke_together(calls)

    def _rescaled(self, grad: NDArray, decay: Any = None) -> NDArray:
        """The gradient, rescaled, with `decay` added, and then clipped."""
        grad = grad * self.rescale_grad
        grad = grad if decay is None else grad + decay
        bound = self.clip_gradient
        return grad if bound is None or bound < 0 else nd.clip(grad, -bound, bound)


def _only_launches(update: _Update) -> _Update:
    """Marks an `update` that touches its arrays through one `_launch`, and in no other way."""
    update.only_launches = True  # type: ignore[attr-defined]
    return update


def zeros_like(weight: NDArray, count: int, lazy: bool = False) -> tuple[NDArray, ...]:
    """States for `weight`. Those of a `lazy` rule are stored as it is, and others densely."""
    stype = weight.stype if lazy else "default"
    return tuple(nd.zeros(weight.shape, weight.context, weight.dtype, stype) for _ in range(count))


def lazy_and_not(name: str) -> dict[bool, Op]:
    """An update operator, by whether it passes over the rows that a sparse gradient lacks."""
    return {lazy: make(name, lr=0, lazy_update=lazy) for lazy in (False, True)}


Optimizer.opt_registry = registry._classes(Optimizer)
_register = registry.get_register_func(Optimizer, "optimizer")
_create = registry.get_create_func(Optimizer, "optimizer")
register, create = Optimizer.register, Optimizer.create_optimizer


def __getattr__(name: str) -> Any:
    """MXNet defines every optimizer in this module, and some programs import them from it."""
    if name[0] == "_" or name not in vars(package := sys.modules[__package__]):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(package, name)
