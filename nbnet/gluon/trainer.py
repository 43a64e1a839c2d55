"""Trainer: applies an optimizer to the parameters of a model."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import kvstore as stores
from .. import ndarray as nd
from .. import optimizer as optimizers
from .._core import ArgumentError, MXNetError, UnsupportedError, changed, thread
from .._core.formats import path_of, reading, replacing
from .._core.graphs import next_serial
from ..kvstore._local import sum_across
from ..ndarray import NDArray
from ..optimizer import _saved
from ._ranks import Ranks
from .parameter import Parameter, ParameterDict
from .parameter._errors import ParameterMismatchError
from .parameter._parameter import living

__all__ = ["Trainer"]


class StaleGradientError(MXNetError, UserWarning):
    """A step was asked for, but backward has not given a parameter a gradient since the last."""


class Trainer:
    """Updates `params` from the gradients that `backward` left.

    Args:
        params: usually `net.collect_params()`; or a list or dict of Parameters.
        optimizer: an Optimizer, or the name of one, which is then made with `optimizer_params`.
        kvstore: what sums the gradients of several contexts: `'local'`, `'device'` or a KVStore.
            `'dist_sync'` sums over the ranks of an MPI job too. With None, each trains by itself.
        update_on_kvstore: if False, `step` leaves that sum in every context's gradient. Otherwise
            it leaves the gradients as they are.
    """

    def __init__(
        self,
        params: Any,
        optimizer: Any,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Any = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if compression_params:
            raise UnsupportedError("Gradient compression is not supported.")
        self._params, self._order = _indexed(params)
        if not isinstance(optimizer, optimizers.Optimizer):
            optimizer = optimizers.create(optimizer, **(optimizer_params or {}))
        elif optimizer_params:
            raise ArgumentError("optimizer_params go with an optimizer's name, not with an object.")
        self._scale = 1.0  # a factor on every gradient, which libraries set
        self._amp_loss_scaler: Any = None
        self._updaters = [optimizers.get_updater(optimizer)]  # one for each context
        self._take_over(optimizer)
        self._kvstore = stores.create(kvstore) if isinstance(kvstore, str) else kvstore
        self._update_on_kvstore = update_on_kvstore
        self._stored: dict[int, Any] = {}  # the shape and type of each key in the store
        self._serial = next_serial()
        self._ranks: Ranks | None = None
        if getattr(self._kvstore, "_courier", None):
            self._ranks = Ranks(self._kvstore, [self._params[index] for index in self._order])

    def _take_over(self, optimizer: optimizers.Optimizer) -> None:
        """Count from the start, except that the schedule of a model that it has trained goes on."""
        is_same_model = not set(optimizer.param_dict.values()).isdisjoint(self._params)
        goes_on, reached = is_same_model and optimizer._trainee is not None, optimizer.num_update
        self._optimizer.param_dict = dict(enumerate(self._params))
        if goes_on:
            optimizer.num_update = reached
            optimizer._updates_before = reached - optimizer.begin_num_update

    @property
    def _optimizer(self) -> optimizers.Optimizer:
        return self._updaters[0]._attending()

    @_optimizer.setter
    def _optimizer(self, optimizer: optimizers.Optimizer) -> None:
        for updater in self._updaters:
            updater.optimizer = optimizer

    @property
    def optimizer(self) -> optimizers.Optimizer:
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        self._optimizer.set_learning_rate(lr)

    # ---- Stepping

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Update every parameter, from its gradient divided by `batch_size`.

        Pass 1 if the loss is a mean already. It is an error if a parameter has had no gradient
        since the last step, unless `ignore_stale_grad` is set: then that parameter is skipped.
        """
        self._step(batch_size, ignore_stale_grad, combine=self._kvstore is not None)

    def allreduce_grads(self) -> None:
        """Replace each context's gradients with their sum, to change them before `update`."""
        self._check_separable("allreduce_grads")
        with changed(phase="update", recording=False):
            if self._ranks is not None:
                for parameter, total in self._ranks.sums(some_may_be_stale=True).items():
                    _spread(total, parameter._copies(), in_place=True)
                return
            for index, parameter in enumerate(self._params):
                if parameter.grad_req != "null" and self._kvstore is not None:
                    self._summed(index, list(parameter._arrays.values()), in_place=True)

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for after `allreduce_grads`."""
        self._check_separable("update")
        self._step(batch_size, ignore_stale_grad, combine=False)

    def _check_separable(self, method: str) -> None:
        if self._update_on_kvstore:
            raise ParameterMismatchError(
                f"{method} needs a Trainer made with update_on_kvstore=False."
            )

    def _step(self, batch_size: float, ignore_stale_grad: bool, combine: bool) -> None:
        if not batch_size > 0:
            raise ArgumentError(f"batch_size must be positive, not {batch_size}.")
        work = self._due(ignore_stale_grad)
        optimizer, scale = self._optimizer, self._scale / float(batch_size)
        if (scaler := self._amp_loss_scaler) is not None:
            scale, scaler.in_gradients = scale / scaler.in_gradients, 1.0
            if not scaler.accepts(self._gradients()):
                for weight in (weight for _, weights in work for weight in weights):
                    weight._fresh_grad = False
                if (journal := thread.scopes.journal) is not None:  # it still ends an iteration
                    for updater in self._updaters:
                        journal.updating(optimizer, updater, None)
                return
        with optimizer._scaled_by(scale):
            self._update_all(optimizer, work, ignore_stale_grad, combine)

    def _gradients(self) -> list[NDArray]:
        """Those that are new."""
        weights = (weight for each in self._params for weight in each._arrays.values())
        return [weight.grad for weight in weights if weight._fresh_grad]

    def _update_all(
        self,
        optimizer: optimizers.Optimizer,
        work: Sequence[tuple[int, list[Any]]],
        ignore_stale_grad: bool,
        combine: bool,
    ) -> None:
        is_local = self._is_local
        with changed(phase="update", recording=False), optimizer._launching_together(is_local):
            if combine and self._ranks is not None:
                self._update_from(self._ranks.sums(ignore_stale_grad))
                return
            for index, weights in work:
                if len(weights) == 1 and is_local:
                    leaf = weights[0]._link
                    self._updaters[0](index, leaf.grad, weights[0])
                    leaf.fresh = False
                elif combine:
                    in_place = self._update_on_kvstore is False
                    self._update_copies(index, weights, self._summed(index, weights, in_place))
                else:
                    self._update_copies(index, weights, [weight.grad for weight in weights])

    def _update_from(self, totals: Mapping[Parameter, NDArray]) -> None:
        indices = {parameter: index for index, parameter in enumerate(self._params)}
        for parameter, total in totals.items():
            weights = parameter._copies()
            gradients = _spread(total, weights, in_place=self._update_on_kvstore is False)
            self._update_copies(indices[parameter], weights, gradients)

    @property
    def _is_local(self) -> bool:
        return self._kvstore is None or type(self._kvstore) is stores.KVStore

    def _due(self, ignore_stale_grad: bool) -> list[tuple[int, list[Any]]]:
        """The copies of each parameter that has a new gradient. It fails before any update."""
        work, stale = [], []
        for index, parameter in enumerate(self._params):
            if parameter._grad_req != "null":
                weights = list(parameter._arrays.values())
                fresh = [weight._fresh_grad for weight in weights]
                if True in fresh:
                    work.append((index, weights))
                if not weights and not parameter._deferred_init:
                    raise parameter._no_values()
                if not weights or False in fresh:
                    stale.append(parameter)
        if stale and not ignore_stale_grad:
            raise StaleGradientError(self._explain(stale, any_fresh=bool(work)))
        return work

    def _update_copies(
        self, index: int, weights: Sequence[NDArray], gradients: Sequence[NDArray]
    ) -> None:
        while len(self._updaters) < len(weights):
            self._updaters.append(self._updaters[0]._for_copy(len(self._updaters)))
        for updater, weight, gradient in zip(self._updaters, weights, gradients, strict=False):
            if weight._fresh_grad:
                updater(index, gradient, weight)
            weight._fresh_grad = False

    def _summed(self, index: int, weights: Sequence[NDArray], in_place: bool) -> list[NDArray]:
        """On each context, the sum of the gradients that are new."""
        gradients = [weight.grad for weight in weights]
        shares = [weight.grad for weight in weights if weight._fresh_grad]
        if not weights or (len(weights) == 1 and self._is_local):
            return gradients
        if not in_place:
            gradients = [nd.empty(x.shape, x.context, x.dtype, x.stype) for x in gradients]
        if self._is_local:
            total = sum_across(shares or [weight.grad for weight in weights])
            for gradient in gradients:
                total.copyto(gradient)
        else:
            if self._stored.get(index) != weights[0]._array.spec:
                self._stored[index] = weights[0]._array.spec
                self._kvstore.broadcast(index, weights[0], list(weights))
            self._kvstore.pushpull(index, shares or gradients, out=gradients)
        for weight in weights if shares else ():
            weight._fresh_grad = True  # each context now has a share of the new gradient
        return gradients

    def _explain(self, stale: Sequence[Parameter], any_fresh: bool) -> str:
        first = stale[0]
        which = _describe(first) + (f" and {len(stale) - 1} more" if len(stale) > 1 else "")
        unused = [array.context for array in first._arrays.values() if not array._fresh_grad]
        if 0 < len(unused) < len(first._arrays):
            return (
                f"{which} got no gradient on {unused[0]}: no part of the batch went through that "
                "context. Pass ignore_stale_grad=True to step with the others' gradients."
            )
        if any_fresh:
            return (
                f"{which} got no gradient, although other parameters did: the loss does not depend "
                "on that layer. Use it in forward, freeze it with grad_req = 'null', or pass "
                "ignore_stale_grad=True to skip it."
            )
        newer = [each for each in living if each._serial > self._serial and _has_gradient(each)]
        if newer:
            other = min(newer, key=lambda each: each._serial)
            return (
                f"This Trainer is left from an earlier model. It holds {_describe(first)}, but "
                f"backward gave gradients to {_describe(other)}. Make a new Trainer from the new "
                "model's collect_params()."
            )
        return (
            "There are no new gradients to step with. Compute the loss inside autograd.record(), "
            "and call loss.backward() before each step."
        )

    # ---- Files

    def save_states(self, fname: Any) -> None:
        """Save the optimizer: its states (such as momenta), counts, settings and schedule."""
        self._save_states(fname, None)

    def _save_states(self, fname: Any, position: dict[str, Any] | None) -> None:
        saved = self._updaters[0]._snapshot(True)._replace(order=self._order, position=position)
        content = _saved.dumps(_saved.with_factors_by_index(saved, [p.name for p in self._params]))
        with replacing(fname) as file:
            file.write(content)

    def load_states(self, fname: Any) -> None:
        """Go on from where `save_states`, here or in MXNet, left off."""
        self._restore(self._read_states(fname))

    def _read_states(self, fname: Any) -> _saved.Saved:
        with reading(fname) as file:
            saved = _saved.loads(file.read(), path_of(fname))
        if saved.order is not None and len(saved.order) == len(self._order):
            # A model that is made again has other numbers in its names, which may sort otherwise.
            saved = _saved.rekeyed(saved, dict(zip(saved.order, self._order, strict=True)))
        shapes = {index: (each.name, each.shape) for index, each in enumerate(self._params)}
        _saved.check_fit(saved, shapes, path_of(fname))
        return saved

    def _restore(self, saved: _saved.Saved) -> None:
        self._updaters[0]._restore(saved)
        del self._updaters[1:]  # they take their states from the first
        self._optimizer.param_dict = dict(enumerate(self._params))


def _indexed(params: Any) -> tuple[list[Parameter], list[int]]:
    """The parameters by index, which in a dict goes by name; and the indices in the order given."""
    named = isinstance(params, ParameterDict | Mapping)
    given = list(params.values()) if named else params
    if not isinstance(given, list | tuple) or not all(isinstance(p, Parameter) for p in given):
        raise ArgumentError(
            "A Trainer needs parameters, as in Trainer(net.collect_params(), 'sgd'), "
            f"not {params!r:.60}."
        )
    ordered = dict.fromkeys((params[name] for name in sorted(params)) if named else given)
    indices = {parameter: index for index, parameter in enumerate(ordered)}
    return list(ordered), [indices[parameter] for parameter in dict.fromkeys(given)]


def _spread(total: NDArray, weights: Sequence[NDArray], in_place: bool) -> list[NDArray]:
    """`total` as the new gradient of each of a parameter's copies."""
    for weight in weights:
        weight._fresh_grad = True
    return [total.copyto(x.grad) if in_place else total.as_in_context(x.context) for x in weights]


def _has_gradient(parameter: Parameter) -> bool:
    return any(array._fresh_grad for array in parameter._arrays.values())


def _describe(parameter: Parameter) -> str:
    return f"`{parameter.name}`" + (f" (made at {parameter._source})" if parameter._source else "")
