"""Parameter: an array and its gradient on each context."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import initializer
from ... import ndarray as nd
from ..._core import (
    CPU,
    CSR,
    DENSE,
    ArgumentError,
    Array,
    Device,
    Label,
    Leaf,
    MXNetError,
    Req,
    ShapeError,
    Spec,
    UnsupportedError,
    acting,
    as_dtype,
    as_grad_req,
    as_storage_type,
    aside,
    blank_storage,
    changed,
    user_source,
    wrapped,
)
from ..._core.graphs import next_serial
from ..._frontend.fingerprint import fingerprint
from ..._frontend.warnings import warn
from ...context import Context, _device_of, current_context
from ...kvstore._local import mean_across, retained
from ...ndarray import NDArray
from ...ndarray.ndarray import _array_type
from ...symbol import Symbol
from ._declaration import Declaration
from ._errors import DeferredInitializationError, UninitializedError
from ._loading import check_fit
from ._shapes import _with_gaps

Contexts = Context | Sequence[Context] | None

tensor_types = (Symbol, NDArray)
_INITIALIZERS = (initializer.Initializer, initializer.Mixed, initializer.Load)

# Lets a Trainer that got no gradients find out which parameters got them instead.
living: "weakref.WeakSet[Parameter]" = weakref.WeakSet()


class _Pending(NamedTuple):
    """An `initialize` that is waiting for the shape."""

    init: Any
    contexts: list[Context]
    default_init: Any


def as_contexts(ctx: Contexts) -> list[Context]:
    contexts = list(ctx) if isinstance(ctx, Sequence) else [ctx or current_context()]
    if not contexts:
        raise ArgumentError("The list of contexts is empty.")
    for each in contexts:
        _device_of(each)  # refuses what is not a usable context
    return list(dict.fromkeys(contexts))


class Parameter(Declaration):
    """An array that a block owns, with its gradient. There is one copy for each context.

    Args:
        grad_req: `'write'` replaces the gradient in each backward, `'add'` adds to it, and
            `'null'` freezes the parameter.
        shape: with `allow_deferred_init`, a size of 0 is found at the first call.
        lr_mult, wd_mult: factors on the optimizer's learning rate and weight decay.
        init: its own initializer, which beats the one that is given for the whole model.
        differentiable: False for a state, such as a running mean, which never has a gradient.
        stype, grad_stype: `'row_sparse'` stores only some rows of it, or of its gradient.
    """

    _initialized_by: str | None = None  # the fingerprint of what `initialize` was given

    def __init__(
        self,
        name: str,
        grad_req: str = "write",
        shape: Any = None,
        dtype: Any = np.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        if CSR in (as_storage_type(stype), as_storage_type(grad_stype)):
            raise UnsupportedError("A parameter and its gradient are 'default' or 'row_sparse'.")
        as_dtype(dtype or np.float32)
        self.name, self.lr_mult, self.wd_mult, self.init = name, lr_mult, wd_mult, init
        self._dtype, self._stype, self._grad_stype = dtype, stype, grad_stype
        self._allow_deferred_init, self._differentiable = allow_deferred_init, differentiable
        self._label = Label(name, "parameter" if differentiable else "state")
        self._source, self._serial = user_source(), next_serial()
        self._deferred_init: _Pending | None = None
        self._arrays: dict[Device, NDArray] = {}  # empty until it is initialised
        self._array_type = _array_type()
        self._on_first_values: Callable[[], None] | None = None
        self._grad_req = "null"
        self.grad_req = grad_req
        if shape is not None:
            self.shape = shape
        living.add(self)

    def __repr__(self) -> str:
        dtype = np.dtype(self._dtype or np.float32)
        return f"{type(self).__name__} {self.name} (shape={self.shape}, dtype={dtype})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_var": None, "_on_first_values": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._adopt(list(self._arrays.values()))  # a copied array has no label and no gradient
        living.add(self)

    @property
    def dtype(self) -> Any:
        """The type of its elements. Setting it is `cast`."""
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def grad_req(self) -> str:
        """`'write'`, `'add'` or `'null'`. Changing it starts the gradient afresh, at zero."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, grad_req: str) -> None:
        req = as_grad_req(grad_req).value
        if self._differentiable and req != self._grad_req:
            self._grad_req = req
            self._adopt(list(self._arrays.values()))

    # ---- Giving it values

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        default_init: Any = None,
        force_reinit: bool = False,
    ) -> None:
        """Give it values on each of `ctx`, now if its shape is known and otherwise once it is.

        They come from `init`, or else its own initializer, or else `default_init` (`Uniform()`).
        See `Block.initialize` for a second call.
        """
        init, default_init = _as_callable(init), _as_callable(default_init)
        request = request_of(init or default_init)
        if self._arrays and not force_reinit:
            is_chosen = init is not None or (default_init is not None and self.init is None)
            keep_values([self], [self] * is_chosen, request, ctx)
        else:
            self._start(init, ctx, default_init, request)

    def _start(self, init: Any, ctx: Contexts, default_init: Any, request: str) -> None:
        if init is None and isinstance(self.init, str):
            init = initializer.create(self.init)
            init._is_layer_default = self.init in initializer.LAYER_DEFAULTS
        pending = _Pending(init or _as_callable(self.init), as_contexts(ctx), default_init)
        if self._shape_known:
            self._fill(pending)
        elif self._allow_deferred_init:
            self._deferred_init = pending
        else:
            raise ShapeError(
                f"`{self.name}` cannot be initialised with shape {_with_gaps(self._shape)}. Give "
                "every size, or pass allow_deferred_init=True to leave them to the first call."
            )
        self._initialized_by = request

    def _finish_deferred_init(self) -> None:
        if self._deferred_init and self._shape_known:
            acting(self)._fill(self._deferred_init)

    def _fill(self, pending: _Pending) -> None:
        init, contexts, default = pending
        default = default or initializer.Uniform()
        if init is not None and not isinstance(init, initializer.Initializer):
            init, default = None, init
        elif init is not None and not isinstance(default, _INITIALIZERS):
            default = init  # a plain function would not look for the parameter's own
        if init is None and isinstance(default, initializer.Initializer):
            init = default  # so that it fills this parameter whatever its name ends with
        with aside():
            values = self._array_type._wrap(nd.zeros(self._shape, contexts[0], self._dtype)._array)
            default(initializer.InitDesc(self.name, {"__init__": init}), values)
        self._place(values, contexts)

    def _place(self, values: NDArray, contexts: Sequence[Context]) -> None:
        with aside():
            values = values if values.stype == self._stype else values.tostype(self._stype)
            self._adopt([nd.array(values, ctx, self._dtype or np.float32) for ctx in contexts])
        self._deferred_init = None
        notify, self._on_first_values = self._on_first_values, None
        if notify is not None:
            with aside():
                notify()

    def _adopt(self, arrays: Sequence[NDArray]) -> None:
        """Make `arrays` its copies, each with a label and a new gradient."""
        arrays = [wrapped(self._array_type, array._array) for array in arrays]
        for array in arrays:
            array._array.label = self._label
            if self._grad_req != "null":
                with aside():
                    gradient = self._new_gradient(array)
                gradient._array.label = Label(self.name, "gradient", self._label.causes)
                array._link = Leaf(wrapped(self._array_type, gradient._array), Req(self._grad_req))
        self._arrays = {array._device: array for array in arrays}

    def _new_gradient(self, array: NDArray) -> NDArray:
        """Zeros, which a model that only predicts never pays for."""
        spec = Spec(*array._array.spec)
        if self._grad_stype == "default" and (storage := blank_storage(spec.nbytes, array._device)):
            return NDArray._wrap(Array(storage, 0, spec))
        return nd.zeros(array.shape, array.context, array.dtype, self._grad_stype)

    def _own(self, array: NDArray) -> None:
        """Take `array` itself as its one copy."""
        self._adopt([array])
        self._deferred_init = None

    def set_data(self, data: Any) -> None:
        """Copy `data` into its array on every context."""
        data = data if isinstance(data, NDArray) else nd.array(data, dtype=self._dtype)
        if not self._arrays and not self._deferred_init:
            raise self._no_values()
        self._learn_shape(data.shape, "set_data")
        self._assign(data, self.list_ctx())

    def _assign(self, data: NDArray, contexts: Sequence[Context]) -> None:
        if list(self._arrays) != list(map(_device_of, contexts)):
            return self._place(data, contexts)
        with changed(recording=False):
            for array in self._arrays.values():
                data.copyto(array)
        return None

    def _load_init(
        self,
        data: NDArray,
        ctx: Contexts = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
        origin: str = "the saved array",
    ) -> None:
        """Take saved values, whether or not it has been initialised."""
        check_fit(self, data, f"`{self.name}`", origin, cast_dtype, dtype_source)
        self._take_saved(data, ctx, origin, cast_dtype and dtype_source == "saved")

    def _take_saved(self, data: NDArray, ctx: Contexts, origin: str, with_type: bool) -> None:
        is_placed = self._arrays or self._deferred_init
        contexts = self.list_ctx() if ctx is None and is_placed else as_contexts(ctx)
        self._learn_shape(data.shape, origin)
        self._label.is_loaded = True
        if with_type or self._dtype is None:
            self.cast(data.dtype)
        self._assign(data, contexts)

    def _reduce(self) -> NDArray:
        """What is saved: the mean of its copies, which differ only for running statistics."""
        return mean_across(self._copies())

    def reset_ctx(self, ctx: Contexts) -> None:
        """Move it to other contexts."""
        contexts = as_contexts(ctx)
        if self._deferred_init:
            self._deferred_init = self._deferred_init._replace(contexts=contexts)
        else:
            self._place(self._reduce(), contexts)

    def cast(self, dtype: Any) -> None:
        """Convert its values and gradients to another type."""
        wanted = as_dtype(dtype)
        self._dtype = dtype
        self._refresh_variable()
        old = list(self._arrays.values())
        if old and old[0].dtype != wanted:
            with aside():
                self._adopt([array.astype(wanted) for array in old])
                for before, after in zip(old, self._arrays.values(), strict=True):
                    if after.grad is not None:
                        before.grad.copyto(after.grad)

    # ---- Reading it

    def data(self, ctx: Context | None = None) -> NDArray:
        """Its array on `ctx`, which may be left out if there is one copy or a current context."""
        self._check_storage("data", dense=True)
        return self._copy_on(ctx)

    def _check_storage(self, method: str, dense: bool) -> None:
        if (self._stype == DENSE) != dense:
            other = method.replace("data", "row_sparse_data") if dense else "data"
            raise MXNetError(f"`{self.name}` has stype {self._stype!r}: use {other}, not {method}.")

    def _copy_on(self, ctx: Context | None) -> NDArray:
        if ctx is None and len(self._arrays) == 1:
            [array] = self._arrays.values()
            return array
        return self._on(_device_of(ctx))

    def _on(self, device: Device) -> NDArray:
        return self._arrays[device] if device in self._arrays else acting(self)._absent_from(device)

    def _absent_from(self, device: Device) -> NDArray:
        if not self._arrays:
            raise self._no_values()
        raise MXNetError(
            f"`{self.name}` is on {', '.join(map(str, self._arrays))}, but is needed on {device}. "
            "Move the input with as_in_context, or the parameters with reset_ctx."
        )

    def _no_values(self, path: str | None = None) -> MXNetError:
        title = f"`{path or self.name}`" + (f" (made at {self._source})" if self._source else "")
        if acting(self)._deferred_init:
            return DeferredInitializationError(
                f"{title} has no values yet: its shape {_with_gaps(self._shape)} is "
                "completed by the first call of its block. Pass a batch through the model first, "
                "or give the layer its input size (in_units or in_channels)."
            )
        return UninitializedError(
            f"{title} has no values: call initialize() or load_parameters() on the "
            "model first. If you did, its block was added afterwards, or is not among the "
            "model's attributes."
        )

    def list_data(self) -> list[NDArray]:
        """Its array on each context, in the order of `list_ctx`."""
        self._check_storage("list_data", dense=True)
        return self._copies()

    def _copies(self) -> list[NDArray]:
        return list(self._arrays.values()) or [self._on(CPU)]

    def row_sparse_data(self, row_id: NDArray) -> NDArray:
        """The rows `row_id` of a row_sparse parameter, on the context of `row_id`."""
        self._check_storage("row_sparse_data", dense=False)
        return _rows_of(self._copy_on(getattr(row_id, "context", None)), row_id)

    def list_row_sparse_data(self, row_id: NDArray) -> list[NDArray]:
        """The rows `row_id` of a row_sparse parameter, on each context."""
        self._check_storage("list_row_sparse_data", dense=False)
        return [_rows_of(array, row_id) for array in self._copies()]

    def list_ctx(self) -> list[Context]:
        """The contexts that it is on, or is going to be on."""
        if self._deferred_init:
            return list(self._deferred_init.contexts)
        return [array.context for array in self._copies()]

    def grad(self, ctx: Context | None = None) -> NDArray:
        """Its gradient on `ctx`."""
        return self._gradient_of(self._copy_on(ctx))

    def list_grad(self) -> list[NDArray]:
        """Its gradient on each context, in the order of `list_ctx`."""
        return [self._gradient_of(array) for array in self._copies()]

    def _gradient_of(self, array: NDArray) -> NDArray:
        if array.grad is None:
            raise MXNetError(f"`{self.name}` has no gradient, because its grad_req is 'null'.")
        return array.grad

    def zero_grad(self) -> None:
        """Set its gradients to zero, as is needed between steps under `grad_req='add'`."""
        with changed(recording=False, phase="update"):
            for array in self._arrays.values():
                if array.grad is not None:
                    array.grad[...] = 0

    @property
    def _data(self) -> list[NDArray] | None:
        return list(self._arrays.values()) or None

    @property
    def _grad(self) -> list[NDArray] | None:
        return self.list_grad() if self._arrays and self._grad_req != "null" else None


def _rows_of(array: NDArray, row_id: NDArray) -> NDArray:
    """They stand for the whole on the tape, so that their gradient is the parameter's."""
    rows = retained(array, row_id)
    return rows._wrap(rows._array, array._link)


def request_of(init: Any) -> str:
    return fingerprint(init or initializer.Uniform())


def keep_values(
    parameters: Sequence[Parameter], affected: Sequence[Parameter], request: str, ctx: Contexts
) -> None:
    """A second `initialize`, which would change the `affected` if it started them afresh."""
    if affected and all(each._initialized_by != request for each in parameters):
        raise ArgumentError(
            f"{_they_have(affected)} values already, which did not come from this initializer. "
            "Pass force_reinit=True to replace them, or leave out the call to keep them."
        )
    kept = [each for each in parameters if each._arrays]
    if ctx is not None and all(each.list_ctx() != as_contexts(ctx) for each in kept):
        for each in kept:
            each.reset_ctx(ctx)
    warn(f"{_they_have(kept)} values, which were kept. To start again, pass force_reinit=True.")


def _they_have(parameters: Sequence[Parameter]) -> str:
    first, more = parameters[0].name, len(parameters) - 1
    return f"`{first}` and {more} more have" if more else f"`{first}` has"


def _as_callable(init: Any) -> Any:
    is_instance = callable(init) and not isinstance(init, type)
    return init if init is None or is_instance else initializer.create(init)
