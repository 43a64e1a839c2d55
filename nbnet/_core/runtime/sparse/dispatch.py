"""Where `invoke` sends a call that reads or writes a sparse array."""

from collections.abc import Sequence

from ...ir.errors import InferenceError
from ...ir.infer import infer_outputs
from ...ir.op import Op, make
from ...ir.site import Site
from ...ir.spec import Device, Spec
from .. import history
from ..array import Array, Handle
from ..destinations import check_fit
from ..plan import H, Invoke
from ..scopes import here, thread
from ..tape import UNATTACHED, check_overwrite
from . import kernels, rules
from .array import SparseArray, converted, storage_type, wrapped
from .gradients import dense_handle


def with_sparse_arrays(
    invoke: Invoke,
    op: Op,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Sequence[H] | None,
    device: Device,
    site: Site,
) -> Sequence[H]:
    """As `invoke`. An operator that has no sparse version runs on dense copies."""
    arrays = [handle._array for handle in inputs]
    if not (op.dynamic_shape or op.runs_python):
        _check(op, arrays, out)

    if kernels.is_lazy_update(op, arrays):
        weight, gradient, *states = arrays
        assert isinstance(gradient, SparseArray)
        if not out or out[0]._array is not weight:
            weight = invoke(make("_copy"), inputs[:1], Handle)[0]._array
        kernels.update_rows(invoke, op, weight, gradient, states)
        results = [Handle._wrap(weight)]
    else:
        results = _results(invoke, op, inputs, device)
    if out is None:
        return [wrapped(kind, x._array, x._link) for x in results]
    for destination, result in zip(out, results, strict=True):
        assign(invoke, destination, result)
    return out


def _results(invoke: Invoke, op: Op, inputs: Sequence[Handle], device: Device) -> list[Handle]:
    arrays = [handle._array for handle in inputs]
    result = kernels.compute(invoke, op, inputs, device) if inputs else None
    results = _on_dense_copies(invoke, op, inputs, device) if result is None else [result]
    stype = rules.result_type(op, [*map(storage_type, arrays)], [x.spec.shape for x in arrays])
    for each in results[:1]:
        each._array = converted(each._array, stype)
        if each._link is None and thread.scopes.recording:
            each._link = UNATTACHED
    return results


def _on_dense_copies(
    invoke: Invoke, op: Op, inputs: Sequence[Handle], device: Device
) -> list[Handle]:
    copies = [dense_handle(handle) for handle in inputs]
    results = invoke(op.for_dense(), copies, Handle, device=device)
    for index in op.mutated_inputs():
        if isinstance(array := inputs[index]._array, SparseArray):
            _replace(invoke, array, copies[index]._array)
    return list(results)


def assign(invoke: Invoke, destination: Handle, result: Handle) -> None:
    """Give `destination`, which keeps its storage type, a result that nothing else holds."""
    array = destination._array
    if not isinstance(array, SparseArray):
        invoke(make("_copy"), [dense_handle(result)], Handle, [destination], array.storage.device)
    elif array is not result._array:
        if thread.scopes.recording:
            check_overwrite(destination)
            destination._link = result._link
        _replace(invoke, array, result._array)


def _replace(invoke: Invoke, array: SparseArray, source: Array) -> None:
    new: SparseArray = converted(source, storage_type(array))  # type: ignore[assignment]
    values = Handle._wrap(new.values)
    if new.storage.device != array.storage.device:
        [values] = invoke(make("_copy"), [values], Handle, device=array.storage.device)
    array.hold(new.pattern, values._array)


def _check(op: Op, arrays: Sequence[Array], out: Sequence[Handle] | None) -> None:
    """The operator's own rules, for the arrays as the user sees them."""
    try:
        outputs = infer_outputs(op, [Spec(*array.spec) for array in arrays])
    except InferenceError as error:
        raise history.explained(error, op, here(), arrays) from None
    if out is not None:
        check_fit(op, outputs[: op.visible_outputs()], out)


def with_dense_shapes(
    invoke: Invoke,
    op: Op,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Sequence[H] | None,
    device: Device,
    site: Site,
) -> Sequence[H]:
    """As `with_sparse_arrays`, where only the results' specs are wanted."""
    outputs = invoke(op.for_dense(), [_shape_only(each) for each in inputs], Handle)
    return out or [wrapped(kind, x._array, x._link) for x in outputs]


def _shape_only(handle: Handle) -> Handle:
    if not handle._array.is_sparse:
        return handle
    array = Array.empty(Spec(*handle._array.spec), handle._array.storage.device)
    history.without_values(array)
    return Handle._wrap(array, handle._link)
