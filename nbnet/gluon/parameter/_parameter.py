"""Parameter: a named array on each context, whose shape may be left to the first call."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import initializer
from ... import ndarray as nd
from ... import symbol as sym
from ..._core.ir.errors import ArgumentError, MXNetError, ShapeError, UnsupportedError
from ..._core.ir.graph import Node, next_serial
from ..._core.ir.site import Cause, Label, user_source
from ..._core.ir.spec import (
    CPU,
    Device,
    Req,
    Shape,
    as_dtype,
    as_grad_req,
)
from ..._core.runtime.events import notice
from ..._core.runtime.scopes import changed, here, thread
from ..._core.runtime.sparse.array import wrapped
from ..._core.runtime.sparse.pattern import CSR, DENSE, as_storage_type
from ..._core.runtime.tape import Leaf
from ..._warnings import warn
from ...context import Context, _device_of, current_context
from ...kvstore._local import retained
from ...ndarray import NDArray
from ...symbol import Symbol
from ...symbol._inference import user_shape
from ...util import _array_type
from ._errors import (
    DeferredInitializationError,
    ParameterMismatchError,
    UninitializedError,
)
from ._shapes import StandIn, _with_gaps, open_sizes

Contexts = Context | Sequence[Context] | None

tensor_types = (Symbol, NDArray)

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


class Parameter:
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

    _graphs_record_init = True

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
        self._shape: Shape | None = None
        self._deferred_init: _Pending | None = None
        self._arrays: dict[Device, NDArray] = {}  # empty until it is initialised
        self._array_type = _array_type()
        self._var: Symbol | None = None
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

    # ---- What it is

    @property
    def shape(self) -> Any:
        """Its sizes, 0 (-1 under `np_shape`) where unknown. Setting it can only fill those in."""
        return self._sizes and user_shape(open_sizes(self._sizes))

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._learn_shape(shape, f"shape={shape}")

    @property
    def _sizes(self) -> Any:
        dry_run = thread.scopes.dry_run
        return dry_run[self].shape if dry_run and self in dry_run else self._shape

    def _learn_shape(self, shape: Any, why: str, advice: str = "") -> None:
        """Fill in unknown sizes, and remember for error messages `why` they are so."""
        old, new = self._sizes, self._merged_shape(shape, why)
        if new == old:
            return
        dry_run = thread.scopes.dry_run
        owner = (
            self if dry_run is None else dry_run.setdefault(self, StandIn(self._label, self._shape))
        )
        for axis, size in enumerate(new):
            if size and not (old and old[axis]):
                owner._label.causes[axis] = Cause(why, user_source())
                owner._label.advice[axis] = advice
        owner._shape = new
        if owner is self:
            self._refresh_variable()

    def _merged_shape(self, shape: Any, why: str) -> Shape:
        sizes = (shape,) if isinstance(shape, int | np.integer) else shape
        new, old = tuple(max(int(size or 0), 0) for size in sizes), self._sizes
        if not old:
            return new
        pairs = list(zip(old, new, strict=False))
        wrong = [axis for axis, (a, b) in enumerate(pairs) if a and b and a != b]
        if wrong or len(old) != len(new):
            has, needs = _with_gaps(old), _with_gaps(new)
            message = f"`{self.name}` has shape {has}, but {why} needs {needs}."
            for axis in wrong:
                text, source = self._label.causes.get(axis, ("an earlier call", None))
                message += f"\n  {old[axis]} comes from {text}{f', {source}' if source else ''}"
            raise ShapeError(message)
        return tuple(a or b for a, b in pairs)

    @property
    def _shape_known(self) -> bool:
        return self._sizes is not None and all(self._sizes)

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

    def var(self) -> Symbol:
        """The variable that stands for it in graphs."""
        if self._var is not None:
            return self._var
        variable = self._new_variable()
        if thread.scopes.dry_run is None:
            self._var = variable
            return variable
        return thread.scopes.dry_run.setdefault((self, "variable"), variable)

    def _new_variable(self) -> Symbol:
        own_init = self.init if isinstance(self.init, str | initializer.Initializer) else None
        variable = sym.var(
            self.name,
            shape=self._shape and user_shape(open_sizes(self._shape)),
            lr_mult=self.lr_mult,
            wd_mult=self.wd_mult,
            dtype=self._dtype,
            init=own_init if self._graphs_record_init else None,
            stype=self._stype,
        )
        node_of(variable).label = self._label
        return variable

    def _refresh_variable(self) -> None:
        """Graphs that hold the variable already must see the new shape or type too."""
        if self._var is not None:
            old, new = node_of(self._var), node_of(self._new_variable())
            kept = {k: v for k, v in new.annotations.items() if k in ("__shape__", "__dtype__")}
            old.declared, old.annotations = new.declared, old.annotations | kept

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
        """
        if self._arrays and not force_reinit:
            warn_initialized([self])
            return
        init = self.init if init is None else init
        pending = _Pending(_as_callable(init), as_contexts(ctx), _as_callable(default_init))
        if self._shape_known:
            self._fill(pending)
        elif self._allow_deferred_init:
            self._deferred_init = pending
        else:
            raise ShapeError(
                f"`{self.name}` cannot be initialised with shape {_with_gaps(self._shape)}. Give "
                "every size, or pass allow_deferred_init=True to leave them to the first call."
            )

    def _finish_deferred_init(self) -> None:
        if self._deferred_init and self._shape_known and thread.scopes.dry_run is None:
            self._fill(self._deferred_init)

    def _fill(self, pending: _Pending) -> None:
        init, contexts, default = pending
        default = default or initializer.Uniform()
        if init is not None and not isinstance(init, initializer.Initializer):
            init, default = None, init
        if init is None and isinstance(default, initializer.Initializer):
            init = default  # so that it fills this parameter whatever its name ends with
        with _unobserved():
            values = self._array_type._wrap(nd.zeros(self._shape, contexts[0], self._dtype)._array)
            default(initializer.InitDesc(self.name, {"__init__": init}), values)
        self._place(values, contexts)

    def _place(self, values: NDArray, contexts: Sequence[Context]) -> None:
        with _unobserved():
            values = values if values.stype == self._stype else values.tostype(self._stype)
            self._adopt([nd.array(values, ctx, self._dtype or np.float32) for ctx in contexts])
        self._deferred_init = None
        notify, self._on_first_values = self._on_first_values, None
        if notify is not None:
            with _unobserved():
                notify()

    def _adopt(self, arrays: Sequence[NDArray]) -> None:
        """Make `arrays` its copies, each with a label and a new gradient."""
        arrays = [wrapped(self._array_type, array._array) for array in arrays]
        for array in arrays:
            array._array.label = self._label
            if self._grad_req != "null":
                with _unobserved():
                    gradient = nd.zeros(array.shape, array.context, array.dtype, self._grad_stype)
                gradient._array.label = Label(self.name, "gradient", self._label.causes)
                array._link = Leaf(wrapped(self._array_type, gradient._array), Req(self._grad_req))
        self._arrays = {array._device: array for array in arrays}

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
        self._check_saved(data, cast_dtype, dtype_source, origin)
        contexts = as_contexts(ctx)
        if ctx is None and (self._arrays or self._deferred_init):
            contexts = self.list_ctx()
        self._learn_shape(data.shape, origin)
        if self._dtype is None or (cast_dtype and dtype_source == "saved"):
            self.cast(data.dtype)
        self._assign(data, contexts)

    def _check_saved(self, data: NDArray, cast_dtype: bool, dtype_source: str, origin: str) -> None:
        if dtype_source not in ("current", "saved"):
            raise ArgumentError(f"dtype_source is 'current' or 'saved', not {dtype_source!r}.")
        self._merged_shape(data.shape, origin)
        if not cast_dtype and self._dtype is not None and np.dtype(self._dtype) != data.dtype:
            raise ParameterMismatchError(
                f"`{self.name}` is {np.dtype(self._dtype)}, but {origin} has "
                f"{np.dtype(data.dtype)}. Pass cast_dtype=True to convert the saved values, and "
                "also dtype_source='saved' to convert the parameter instead."
            )

    def _reduce(self) -> NDArray:
        """What is saved: the mean of its copies, which differ only for running statistics."""
        first, *others = self._copies()
        if not others or first._array.spec.dtype.kind != "f" or self._stype != DENSE:
            return first
        mean = np.mean([each.asnumpy() for each in (first, *others)], axis=0, dtype=np.float64)
        return nd.array(mean, first.context, first.dtype)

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
            with _unobserved():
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
        if device in self._arrays:
            return self._arrays[device]
        dry_run = thread.scopes.dry_run
        if dry_run is not None and self._arrays:
            return next(iter(self._arrays.values()))
        if dry_run is not None and self._shape_known:
            return dry_run.setdefault(self, StandIn(self._label, self._shape)).array(self._dtype)
        if not self._arrays:
            raise self._no_values()
        raise MXNetError(
            f"`{self.name}` is on {', '.join(map(str, self._arrays))}, but is needed on {device}. "
            "Move the input with as_in_context, or the parameters with reset_ctx."
        )

    def _no_values(self) -> MXNetError:
        made = f" (made at {self._source})" if self._source else ""
        if self._deferred_init or thread.scopes.dry_run is not None:
            return DeferredInitializationError(
                f"`{self.name}`{made} has no values yet: its shape {_with_gaps(self._shape)} is "
                "completed by the first call of its block. Pass a batch through the model first, "
                "or give the layer its input size (in_units or in_channels)."
            )
        return UninitializedError(
            f"`{self.name}`{made} has no values: call initialize() or load_parameters() on the "
            "model first. If you did, its block was added afterwards, or is kept in a plain list "
            "or dict, where it is not found: use nn.Sequential or register_child."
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


def node_of(variable: Symbol) -> Node:
    return variable._only_output().node


def warn_initialized(parameters: Sequence[Parameter]) -> None:
    names = [parameter.name for parameter in parameters]
    which = (
        f"`{names[0]}` has" if len(names) == 1 else f"`{names[0]}` and {len(names) - 1} more have"
    )
    message = f"{which} values already, which were kept. To start again, pass force_reinit=True."
    notice("second_initialize", here(), message=message, names=names)
    warn(message)


def _as_callable(init: Any) -> Any:
    is_instance = callable(init) and not isinstance(init, type)
    return init if init is None or is_instance else initializer.create(init)


def _unobserved() -> Any:
    """Making arrays is no step of the model, even when its first call sets it off."""
    return changed(recording=False, observer=None, block=None, dry_run=None)
