"""The block that stands for a PyTorch module, and for each module inside it."""

import re
import weakref
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from .. import autograd
from .. import ndarray as nd
from .._core import (
    ArgumentError,
    Cause,
    InferenceError,
    MXNetError,
    Scope,
    ShapeError,
    Spec,
    UnsupportedError,
    as_dtype,
    aside,
    changed,
    thread,
)
from ..gluon import Block, Constant, HybridBlock, Parameter
from ..gluon.block._nesting import flatten as flatten_lists
from ..numpy._call import apply, is_tensor
from ..symbol import Symbol
from ._forms import ARRAY, Form, flatten, of_positional_arrays
from ._listing import Listing
from ._readings import Readings
from ._running import Run, Values, assignment


class TorchBlock(HybridBlock):
    """What `mx.from_torch` gives. Its children and parameters have the module's names."""

    def __init__(self, outline: Any) -> None:
        super().__init__(prefix="")
        self._readings = Readings(outline)
        self._kind = type(outline).__name__
        self._is_users_module = not type(outline).__module__.startswith("torch.")
        self._name = self._kind.lower()
        self._title = f"{self._kind}({' '.join(outline.extra_repr().split())})"
        self._unsaved: dict[str, Parameter] = {}  # buffers that are not in a state_dict

    @classmethod
    def of(cls, outline: Any, members: Sequence[Any], prefix: str) -> "TorchBlock":
        blocks: dict[int, TorchBlock] = {}
        by_path: dict[str, TorchBlock] = {}
        for path, module in outline.named_modules(remove_duplicate=False):
            by_path[path] = blocks.get(id(module)) or blocks.setdefault(id(module), cls(module))
            if path:
                parent, _, key = path.rpartition(".")
                HybridBlock.register_child(by_path[parent], by_path[path], key)
        for member in members:
            parameter = _parameter(prefix + member.paths[0], member)
            cause = Cause(by_path[member.paths[0].rpartition(".")[0]]._title, None)
            parameter._label.causes.update(dict.fromkeys(range(member.values.ndim), cause))
            for path in member.paths:
                parent, _, key = path.rpartition(".")
                block = by_path[parent]
                (block._reg_params if member.is_saved else block._unsaved)[key] = parameter
                block.params._params[parameter.name] = parameter
        return by_path[""]

    # ---- Its parts

    def __getattr__(self, name: str) -> Any:
        for group in ("_children", "_reg_params", "_unsaved"):
            if name in vars(self).get(group, ()):
                return vars(self)[group][name]
        raise AttributeError(f"{vars(self).get('_kind')} has no attribute `{name}`.")

    def __repr__(self) -> str:
        return super().__repr__().replace(type(self).__name__, self._kind, 1)

    def __getitem__(self, key: int | str) -> Block:
        """A child by its name, or by its position as in a Sequential or a ModuleList."""
        return self._children[key] if isinstance(key, str) else [*self._children.values()][key]

    def __setattr__(self, name: str, value: Any) -> None:
        is_part = any(name in vars(self).get(group, ()) for group in ("_children", "_reg_params"))
        if isinstance(value, Parameter) or (is_part and name[0] != "_"):
            raise self._fixed_parts()
        super().__setattr__(name, value)

    def register_child(self, block: Block, name: str | None = None) -> None:
        raise self._fixed_parts()

    def _fixed_parts(self) -> MXNetError:
        return UnsupportedError(
            f"The parts of {self._kind} come from PyTorch. Change the module and convert it "
            "again, or call this block from one of your own. For new values, use set_data."
        )

    def _below(self, path: str) -> Any:
        block: Any = self
        for key in path.split(".") if path else ():
            block = block._children[key]
        return block

    def _parameter_at(self, path: str) -> Parameter:
        parent, _, key = path.rpartition(".")
        block = self._below(parent)
        return block._reg_params.get(key) or block._unsaved[key]

    def _new_scope(self, key: str, parent: Scope | None) -> Scope:
        scope = super()._new_scope(key, parent)
        if scope.kind != self._kind:
            scope = Scope(key, self._kind, self._title, None, parent, weakref.ref(self))
            self._call_scopes[parent] = scope
        return scope

    def state_dict(self) -> dict[str, Any]:
        """A copy of its weights and buffers as PyTorch tensors, for `module.load_state_dict`."""
        from .reading.outline import as_tensor

        parameters = self._collect_params_with_prefix()
        tensors = {each: as_tensor(each._reduce().asnumpy()) for each in set(parameters.values())}
        return {path: tensors[each] for path, each in parameters.items()}

    def cast(self, dtype: Any) -> None:
        """Convert its floating-point parameters and buffers to another type."""
        from .reading.outline import copy_without_weights

        outline = copy_without_weights(self._readings.outline, as_dtype(dtype))
        for path, module in outline.named_modules():
            block = self._below(path)
            block._readings = Readings(module)
            block._clear_cached_op()
            for each in block.params.values():
                if np.dtype(each.dtype).kind not in "biu":
                    each.cast(dtype)

    # ---- Calling

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return super().__call__(*self._flat_arguments(args, keywords))

    def _flat_arguments(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Sequence[Any]:
        """The arrays; and if there is more to the call, then a text that stands for the rest."""
        if not keywords and all(map(is_tensor, args)):
            return args
        form, arrays = flatten((args, keywords), is_tensor, self._refuse)
        self._readings.forms[repr(form)] = form
        return [*arrays, repr(form)]

    def _refuse(self, value: Any) -> None:
        advice = " Convert it with mx.np.array." * hasattr(value, "__array__")
        raise ArgumentError(
            f"{self._kind} takes mx.np arrays, numbers, strings, None, and tuples, lists and dicts "
            f"of them, not {type(value).__module__}.{type(value).__name__}.{advice}"
        )

    def forward(self, *args: Any) -> Any:
        if (given := assignment.get()) is not None and given[0] is self:
            assignment.set(None)
            return given[1](*args)
        if not any(map(is_tensor, args)):
            raise ArgumentError(f"{self._kind} needs at least one array among its inputs.")
        result = super().forward(*args)
        return result if is_tensor(result) else result[0].filled(iter(result[1:]))

    def _try_out(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        """Read the module for this call, and check the shapes. Nothing runs."""
        flat, leaves = self._flat_arguments(args, keywords), list[Any]()
        layout = flatten_lists(flat, leaves)
        if not leaves:
            raise ArgumentError("from_torch needs example inputs, with at least one tensor.")
        form, specs = (
            self._form_of(flat),
            [Spec(each.shape, as_dtype(each.dtype)) for each in leaves],
        )
        listing = self._readings.find(form, specs, training=False).listing
        if listing.follows_values and listing.failure is None:
            self.hybridize(False)
            return
        with changed(training=False, recording=False, block=self._scope_below(None)):
            self._compile(layout, specs)

    def _form_of(self, args: Sequence[Any]) -> Form:
        is_plain = not isinstance(args[-1], str)
        return of_positional_arrays(len(args)) if is_plain else self._readings.forms[args[-1]]

    def hybrid_forward(self, F: Any, /, *args: Any, **own_parameters: Any) -> Any:
        """The one output; or else the Form of the outputs, and then their arrays."""
        is_symbolic, training = isinstance(args[0], Symbol), autograd.is_training()
        with changed(np_shape=True, np_array=True, np_suspended=False, np_symbols=is_symbolic):
            inputs = [each.as_np_ndarray() for each in args if is_tensor(each)]
            specs = [Spec(each.shape, as_dtype(each.dtype)) for each in inputs]
            sizes = [size for spec in specs for size in spec.shape]
            listing, masks, _ = self._readings.find(self._form_of(args), specs, training)
            self._check_gradients(listing)
            values = Values(sizes)
            values.update(zip(listing.inputs, inputs, strict=True))
            for ref, path in listing.parameters.items():
                each = self._parameter_at(path)
                held = each.var() if is_symbolic else each._on(inputs[0]._device)
                values[ref] = held.as_np_ndarray()
            outputs = self._outputs(listing, masks.steps_for(sizes), values)
        if not thread.scopes.np_array:
            outputs = [each.as_nd_ndarray() for each in outputs]
        return outputs[0] if listing.output_form == ARRAY else [listing.output_form, *outputs]

    def _outputs(self, listing: Listing, steps: list[Any], values: Values) -> list[Any]:
        given, states = list(values.values()), [values[each] for each in listing.new_states]
        for ref in listing.new_states:  # backward and the outputs may need the old values
            values[ref] = values[ref] if values[ref].dtype.kind in "biu" else values[ref].copy()
        run = Run(self, steps, values, listing.results)
        if listing.failure is not None:
            _explain(listing, run, values)
        run.carry_out(list(listing.parameters))
        outputs = [values[each] for each in listing.outputs]
        outputs = [y.copy() if any(y is x for x in given) else y for y in outputs]
        if states:
            new = [values[each] for each in listing.new_states.values()]
            outputs[0] = apply("_with_states_set", outputs[0], *new, *states)
        return outputs

    def _check_gradients(self, listing: Listing) -> None:
        if listing.own_gradients and autograd.is_recording():
            raise UnsupportedError(
                f"{self._kind} can predict, but not be recorded: torch.export does not read the "
                f"Python that runs in backward ({', '.join(listing.own_gradients)}). Write it with "
                "`detach`, or as an `mx.autograd.Function` outside the module."
            )


def _explain(listing: Listing, run: Run, values: Values) -> NoReturn:
    """Raise what nbnet's operator has against the last step; failing that, what PyTorch said."""
    try:
        run.carry_out(list(listing.parameters))
        for each in listing.outputs:
            values[each].shape  # noqa: B018  a Symbol is checked only when it is asked
    except InferenceError:
        raise
    except Exception:  # a rule takes for granted what PyTorch has refused
        pass
    is_of_shapes = re.search("size|shape|dim", str(listing.failure), re.IGNORECASE)
    raise (ShapeError if is_of_shapes else MXNetError)(str(listing.failure))


def _parameter(name: str, member: Any) -> Parameter:
    with aside(), changed(np_shape=True, np_array=True):
        values = nd.array(member.values, dtype=member.values.dtype)
        if member.is_saved:
            grad_req = "write" if member.is_trained else "null"
            found = Parameter(
                name, grad_req, values.shape, values.dtype, differentiable=not member.is_buffer
            )
        else:
            found = Constant(name, values)
        found._own(values)
    return found
