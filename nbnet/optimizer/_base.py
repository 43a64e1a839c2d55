"""Optimizer: the settings and bookkeeping that every update rule shares."""

import contextlib
import functools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from .. import ndarray as nd
from .. import registry
from .._core import ArgumentError, MXNetError, invoke, make, thread
from .._core.operators import Op
from ..ndarray import NDArray
from . import _rates
from ._together import Call, invoke_together

_Update = TypeVar("_Update", bound=Callable[..., None])


class ScheduledRateError(MXNetError, UserWarning):
    """The learning rate was set by hand, although a scheduler decides it."""


class Optimizer:
    """A subclass writes `update`, and `create_state` if it remembers something for each weight.

    `update` should call `_update_count(index)`, and then use `_get_lr(index)` and `_get_wd(index)`.

    Args:
        rescale_grad: a factor on every gradient. Without one it is 1, and a Module averages.
        param_idx2name: the name of each index. Given these, `wd` applies only to names that end
            in `_weight` or `_gamma`.
        wd: weight decay, the coefficient of an L2 penalty.
        clip_gradient: the bound on each element of a rescaled gradient, if it is positive.
        learning_rate: 0.01 unless the subclass says otherwise. With a scheduler, give either this
            or its `base_lr`.
        lr_scheduler: a function from the number of updates to the rate.
        sym: a Symbol whose variables' `lr_mult` and `wd_mult` are to apply.
        begin_num_update: the number of updates made before this optimizer.
        multi_precision: update a float32 copy of each half-type weight, so that small steps count.
            Without one, states and arithmetic are still float32, but each step is rounded.
        param_dict: the Parameter of each index, for its `lr_mult` and `wd_mult`.
    """

    opt_registry: ClassVar[dict[str, type]]
    aggregate_num = 0  # `update` is never given several weights at once
    _decaying: ClassVar[tuple[str, ...]] = ("_weight", "_gamma")
    _deferred: list[Call] | None = None
    _is_scale_given = False
    _usual_rate: ClassVar[float] = 0.01
    _trainee: "Trainee | None" = None  # the model that `_PROGRESS` is about now
    _PROGRESS: ClassVar[tuple[str, ...]] = (
        *("num_update", "_updates_before", "_index_update_count", "_all_index_update_counts"),
        *("param_dict", "idx2name"),
    )

    def __init__(
        self,
        rescale_grad: float | None = None,
        param_idx2name: Mapping[int, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = True,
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
        self.lr: Any = self._usual_rate if learning_rate is None else learning_rate
        if lr_scheduler is not None:
            # A subclass may pass its default on, as if it had been given.
            is_given = learning_rate != _rates.default_of(self, "learning_rate")
            given = learning_rate if is_given else None
            lr_scheduler = _rates.starting_at(lr_scheduler, given, self.lr)
            self.lr = getattr(lr_scheduler, "base_lr", self.lr)
        self.lr_scheduler = lr_scheduler
        self.rescale_grad = 1.0 if rescale_grad is None else rescale_grad
        self._is_scale_given = rescale_grad not in (None, _rates.default_of(self, "rescale_grad"))
        self.wd, self.clip_gradient = wd, clip_gradient
        self.multi_precision = multi_precision
        self.begin_num_update = begin_num_update
        self._start_counting()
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
        return {**vars(self), "param_dict": {}, "_trainee": None}  # a copy leaves the model behind

    @contextlib.contextmanager
    def _scaled_by(self, factor: float) -> Iterator[None]:
        """For one model's step, since another may have another batch size."""
        own = self.rescale_grad
        try:
            self.rescale_grad = own * factor
            yield
        finally:
            self.rescale_grad = own

    # ---- What a subclass writes

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What is remembered for one weight: None, an array or a tuple of them."""
        return None

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Change `weight` and `state` in place."""
        raise NotImplementedError(f"{type(self).__name__} must define update.")

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """The state, paired with a float32 copy of the weight if one is to be kept."""
        if not (self.multi_precision and is_half(weight)):
            return self.create_state(index, weight)
        master = weight.astype(np.float32)
        return self._paired(master, self.create_state(index, master))

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, by way of the float32 copy if there is one. Each argument may be a list."""
        if isinstance(index, list | tuple):
            for each in zip(index, weight, grad, state, strict=True):
                self.update_multi_precision(*each)
        elif self.multi_precision and is_half(weight):
            master, inner = self._paired(*state)
            _catch_up(master, weight)
            with self._launching_at_once():
                self.update(index, master, grad.astype(np.float32), inner)
            master.copyto(weight)
        else:
            self.update(index, weight, grad, state)

    @staticmethod
    def _paired(master: Any, state: Any) -> tuple[Any, Any]:
        """The order of the two in saved files, which is its own inverse."""
        return master, state

    # ---- Rates

    @property
    def learning_rate(self) -> float:
        """The current rate, before any parameter's own multiplier."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        if self.lr_scheduler is not None:
            raise ScheduledRateError("The rate cannot be set, because lr_scheduler decides it.")
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Set factors on the rate, by index or name. They replace those of an earlier call.

        They multiply a Gluon parameter's own `lr_mult`.
        """
        self.lr_mult = {**self._annotated("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Set factors on the weight decay, as `set_lr_mult` does on the rate."""
        exempt = {n: 0.0 for n in self.idx2name.values() if not n.endswith(self._decaying)}
        self.wd_mult = {**exempt, **self._annotated("__wd_mult__"), **args_wd_mult}

    def _annotated(self, key: str) -> dict[str, float]:
        attributes, names = self.sym_info or ({}, [])
        return {n: float(attributes[n][key]) for n in names if key in attributes.get(n, ())}

    def _annotate_from(self, sym: Any) -> None:
        """Take the factors of a graph's variables, where none has been set."""
        self.sym_info = (sym.attr_dict(), sym.list_arguments())
        self.lr_mult = {**self._annotated("__lr_mult__"), **self.lr_mult}
        self.wd_mult = {**self._annotated("__wd_mult__"), **self.wd_mult}

    def _get_lr(self, index: Any) -> float:
        own = self.param_dict[index].lr_mult if index in self.param_dict else 1.0
        return self.learning_rate * own * self._factor(self.lr_mult, index)

    def _get_wd(self, index: Any) -> float:
        own = self.param_dict[index].wd_mult if index in self.param_dict else 1.0
        return self.wd * own * self._factor(self.wd_mult, index)

    def _factor(self, factors: Mapping[Any, float], index: Any) -> float:
        return factors.get(index, factors.get(self._name_of(index), 1.0)) if factors else 1.0

    def _name_of(self, index: Any) -> str:
        if index in self.idx2name:
            return self.idx2name[index]
        return getattr(self.param_dict.get(index), "name", str(index))

    def _get_lrs(self, indices: Iterable[Any]) -> list[float]:
        return [self._get_lr(index) for index in indices]

    def _get_wds(self, indices: Iterable[Any]) -> list[float]:
        return [self._get_wd(index) for index in indices]

    # ---- Counting

    def _start_counting(self) -> None:
        self.num_update = self.begin_num_update
        self._updates_before = 0  # by earlier Trainers of the model, which the schedule counts too
        self._index_update_count: dict[Any, int] = {}
        self._all_index_update_counts = {0: self._index_update_count}

    def _attend_to(self, trainee: "Trainee") -> None:
        """From now on, count for this model. What was counted for another is put aside."""
        if self._trainee is trainee:
            return
        fields = vars(self)
        if self._trainee is not None:
            self._trainee.progress = {k: fields[k] for k in self._PROGRESS if k in fields}
            if trainee.progress is None:
                self._start_counting()
        fields.update(trainee.progress or {}, _trainee=trainee)
        trainee.progress = None

    def _update_count(self, index: Any) -> None:
        """Count an update of one weight, or of each in a list. `num_update` is the highest."""
        scopes, counts = thread.scopes, self._index_update_count
        if scopes.journal is not None and scopes.phase != "update":  # called with no Updater
            scopes.journal.updating(self, None, None)
        for each in index if isinstance(index, list | tuple) else (index,):
            count = counts[each] = counts.get(each, self.begin_num_update) + 1
            if count + self._updates_before > self.num_update:
                self.num_update = count + self._updates_before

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
        if not (is_plain and hasattr(self.update, "only_launches")):
            yield
            return
        calls = self._deferred = []
        try:
            yield
        finally:
            del self._deferred
            invoke_together(calls)

    @contextlib.contextmanager
    def _launching_at_once(self) -> Iterator[None]:
        """Inside, updates do not wait, since their results are about to be read."""
        waiting = vars(self).pop("_deferred", None)
        try:
            yield
        finally:
            if waiting is not None:
                self._deferred = waiting

    def _rescaled(self, grad: NDArray, decay: Any = None) -> NDArray:
        """The gradient, rescaled, with `decay` added, and then clipped."""
        grad = grad * self.rescale_grad
        grad = grad if decay is None else grad + decay
        bound = self.clip_gradient
        return grad if bound is None or bound <= 0 else nd.clip(grad, -bound, bound)


class Trainee:
    """One of the models that an optimizer serves, each of which has its own counts."""

    progress: dict[str, Any] | None = None  # held here while the optimizer attends to another


def is_half(weight: NDArray) -> bool:
    return weight._array.spec.dtype.is_half


def _catch_up(master: NDArray, weight: NDArray) -> None:
    """Give the float32 copy what has been written to the weight since the last update."""
    kept, now = (x if x.stype == "default" else x.tostype("default") for x in (master, weight))
    nd.where(kept.astype(weight.dtype) == now, kept, now.astype(np.float32)).copyto(master)


def _rule(update: _Update) -> _Update:
    """A built-in `update`, which works in float32 where the weight is of a half type."""

    @functools.wraps(update)
    def widened(self: Optimizer, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        if not is_half(weight):
            return update(self, index, weight, grad, state)
        wide = weight.astype(np.float32)
        with self._launching_at_once():
            update(self, index, wide, grad.astype(np.float32), state)
        wide.copyto(weight)
        return None

    return widened  # type: ignore[return-value]


def _only_launches(update: _Update) -> _Update:
    """A `_rule` that touches its arrays through one `_launch`, and in no other way."""
    update.only_launches = True  # type: ignore[attr-defined]
    return _rule(update)


def state_type(weight: NDArray) -> Any:
    """The squares of ordinary gradients are zero in float16, so no state is of that type."""
    return np.float32 if is_half(weight) else weight.dtype


def zeros_like(weight: NDArray, count: int, lazy: bool = False) -> tuple[NDArray, ...]:
    """States for `weight`. Those of a `lazy` rule are stored as it is, and others densely."""
    dtype, stype = state_type(weight), weight.stype if lazy else "default"
    return tuple(nd.zeros(weight.shape, weight.context, dtype, stype) for _ in range(count))


def lazy_and_not(name: str) -> dict[bool, Op]:
    """An update operator, by whether it passes over the rows that a sparse gradient lacks."""
    return {lazy: make(name, lr=0, lazy_update=lazy) for lazy in (False, True)}


Optimizer.opt_registry = registry._classes(Optimizer)
_register = registry.get_register_func(Optimizer, "optimizer")
_create = registry.get_create_func(Optimizer, "optimizer")
register, create = Optimizer.register, Optimizer.create_optimizer
