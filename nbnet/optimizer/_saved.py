"""Saved optimizers. They are data only: reading one imports nothing and runs none of its code.

The file is a `.params` file whose first array is JSON text, and whose others are what that text
refers to by number. docs/training.md has the details. MXNet's pickles are read too.
"""

import contextlib
import functools
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import lr_scheduler
from .._core import BYTE, CPU, ArgumentError, Array, FormatError, MXNetError, ShapeError, wrapped
from .._core.formats import read_params, write_params
from .._frontend.nesting import leaves
from ..ndarray import NDArray
from . import _upgrades
from ._base import Optimizer
from ._pickles import Record, read_pickle

VERSION = 2
_MARK = "nbnet optimizer states"
# What belongs to the model being trained or follows from the rest, and so is not restored.
_LEFT_OUT = ("param_dict", "sym_info", "_index_update_count", "_trainee")
_FACTORS = ("lr_mult", "wd_mult")


class Saved(NamedTuple):
    states: dict[Any, Any]
    optimizer: Record | None = None
    order: Sequence[int] | None = None  # a Trainer's indices, in the order of the model
    position: dict[str, Any] | None = None  # how far an Estimator had got through its data
    version: int = VERSION  # MXNet's pickles count as 1


def record(thing: Any) -> Record:
    """The attributes of an optimizer or scheduler, as far as they are data."""
    fields = {k: v for k, v in vars(thing).items() if k not in _LEFT_OUT and _is_data(v)}
    if hasattr(schedule := vars(thing).get("lr_scheduler"), "__dict__"):
        fields["lr_scheduler"] = record(schedule)
    return Record(type(thing).__name__, fields)


def _is_data(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_data(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    return value is None or isinstance(value, int | float | str | np.number | np.bool_ | NDArray)


def restored(saved: Record, current: Optimizer, version: int) -> Optimizer:
    """`current` with the saved attributes, or a new optimizer if another kind was saved."""
    optimizer = current
    if saved.kind != type(current).__name__:
        if saved.kind.lower() not in Optimizer.opt_registry:
            raise ArgumentError(
                f"The states were saved by {saved.kind}, which is not registered, and this "
                f"optimizer is {type(current).__name__}."
            )
        optimizer = Optimizer.create_optimizer(saved.kind, param_dict=current.param_dict)
        optimizer.rescale_grad = current.rescale_grad
    fields = _settable(saved, optimizer)
    if version < 2:
        fields = _upgrades.of_optimizer(optimizer, fields)
    if isinstance(schedule := fields.pop("lr_scheduler", current.lr_scheduler), Record):
        schedule = _restored_schedule(schedule, current.lr_scheduler, version)
    vars(optimizer).update(fields, lr_scheduler=schedule)
    restore_counts(saved, optimizer)
    return optimizer


def restore_counts(saved: Record, optimizer: Optimizer) -> None:
    """Give `optimizer` the saved numbers of updates, on which Adam and schedules depend."""
    fields = saved.fields
    counts = fields.get("_all_index_update_counts") or {0: fields.get("_index_update_count", {})}
    optimizer._all_index_update_counts = {0: counts[min(counts)]}
    optimizer._set_current_context(0)
    optimizer.num_update = fields.get("num_update", optimizer.num_update)
    optimizer._updates_before = fields.get("_updates_before", 0)


def _restored_schedule(saved: Record, current: Any, version: int) -> Any:
    if saved.kind != type(current).__name__:
        kind = getattr(lr_scheduler, saved.kind, None)
        if not (isinstance(kind, type) and issubclass(kind, lr_scheduler.LRScheduler)):
            raise ArgumentError(
                f"The states were saved with the scheduler {saved.kind}. Code is not saved, so "
                "give the optimizer one of those before loading them."
            )
        current = object.__new__(kind)
    fields = _settable(saved, current)
    vars(current).update(_upgrades.of_scheduler(current, fields) if version < 2 else fields)
    return current


def _settable(saved: Record, target: Any) -> dict[str, Any]:
    """The saved fields, less any that would hide a method."""
    return {
        name: value
        for name, value in saved.fields.items()
        if name not in _LEFT_OUT and not callable(getattr(type(target), name, None))
    }


def check_fit(saved: Saved, shapes: Mapping[Any, tuple[str, Any]], source: str) -> None:
    """Refuse states that are not for these weights, given each index's name and shape."""
    for index, state in saved.states.items():
        if index not in shapes:
            raise ShapeError(f"{source} is for another model: there is no parameter {index!r}.")
        name, shape = shapes[index]
        found = [array.shape for array in leaves(state, NDArray)]
        is_known = shape and min(shape) > 0
        if found and is_known and not any(np.prod(x) == 1 or x == shape for x in found):
            raise ShapeError(
                f"{source} is for another model: `{name}` is {shape}, but its state {found[0]}."
            )


def rekeyed(saved: Saved, new_index: Mapping[Any, Any]) -> Saved:
    """`saved`, with its weights known by other indices."""

    def moved(by_index: Mapping[Any, Any]) -> dict[Any, Any]:
        return {new_index.get(index, index): value for index, value in by_index.items()}

    optimizer = saved.optimizer
    if optimizer is not None:
        fields = dict(optimizer.fields)
        if counts := fields.get("_all_index_update_counts"):
            fields["_all_index_update_counts"] = {k: moved(v) for k, v in counts.items()}
        fields |= {name: moved(fields[name]) for name in _FACTORS if name in fields}
        optimizer = Record(optimizer.kind, fields)
    return saved._replace(states=moved(saved.states), optimizer=optimizer, order=None)


def with_factors_by_index(saved: Saved, names: Sequence[str]) -> Saved:
    """For Gluon, whose parameters have other names when the model is made again."""
    assert saved.optimizer is not None
    fields, indices = dict(saved.optimizer.fields), {name: k for k, name in enumerate(names)}
    for name in _FACTORS:
        factors = fields.get(name, {})
        fields[name] = {indices[k]: v for k, v in factors.items() if k in indices} | {
            k: v for k, v in factors.items() if k not in indices
        }
    return saved._replace(optimizer=Record(saved.optimizer.kind, fields))


# ---- Bytes


def _encoded(value: Any, arrays: list[Array]) -> Any:
    """For JSON. Its arrays are appended to `arrays`."""
    if isinstance(value, NDArray):
        arrays.append(value._array)
        return {"array": len(arrays)}
    if isinstance(value, Record):
        return {"object": [value.kind, _encoded(value.fields, arrays)]}
    if isinstance(value, dict):
        return {"dict": [[_encoded(k, arrays), _encoded(v, arrays)] for k, v in value.items()]}
    if isinstance(value, list | tuple):
        items = [_encoded(each, arrays) for each in value]
        return items if isinstance(value, list) else {"tuple": items}
    if not _is_data(value):
        raise ArgumentError(
            f"An optimizer state of type {type(value).__name__} cannot be saved. Build it of "
            "NDArrays, numbers, strings, lists, tuples and dicts."
        )
    return value.item() if isinstance(value, np.generic) else value


def dumps(saved: Saved) -> bytes:
    arrays: list[Array] = []
    document = {name: _encoded(part, arrays) for name, part in saved._asdict().items()}
    text = Array.copy_of(np.frombuffer(json.dumps(document).encode(), BYTE), BYTE, CPU)
    file = io.BytesIO()
    write_params(file, [text, *arrays], [_MARK, *map(str, range(1, len(arrays) + 1))], False)
    return file.getvalue()


def loads(content: bytes, source: str) -> Saved:
    with _blaming(source):
        if content.startswith(b"\x12\x01"):
            saved = _decode(*read_params(io.BytesIO(content), source), source)
        else:
            found = read_pickle(content, source)
            states, optimizer = found if isinstance(found, tuple) else (found, None)
            saved = Saved(states, optimizer, version=1)
        fields = {} if saved.optimizer is None else saved.optimizer.fields
        counts = fields.get("_all_index_update_counts", {})
        order = list(saved.order or ())
        tables = [saved.states, saved.position or {}, fields, counts, *counts.values()]
        tables += [fields.get(name, {}) for name in _FACTORS]
        if not all(type(each) is dict for each in tables) or sorted(order) != [*range(len(order))]:
            raise ValueError("its parts are not of the right kinds")
        return saved


@contextlib.contextmanager
def _blaming(source: str) -> Iterator[None]:
    """Whatever goes wrong while bytes are taken apart is the fault of those bytes."""
    try:
        yield
    except MXNetError:
        raise
    except Exception as error:
        raise FormatError(f"{source} is damaged, or is not optimizer states: {error}") from None


def _decoded(value: Any, arrays: Sequence[Any]) -> Any:
    decode = functools.partial(_decoded, arrays=arrays)
    match value:
        case {"array": int(number)}:
            return wrapped(NDArray, arrays[number])
        case {"object": [str(kind), fields]}:
            return Record(kind, decode(fields))
        case {"dict": items}:
            return {decode(k): decode(v) for k, v in items}
        case {"tuple": items}:
            return tuple(map(decode, items))
    return list(map(decode, value)) if isinstance(value, list) else value


def _decode(arrays: Sequence[Array], names: Sequence[str], source: str) -> Saved:
    if list(names[:1]) != [_MARK]:
        raise FormatError(f"{source} holds parameters or other arrays, not optimizer states.")
    document = json.loads(arrays[0].view().tobytes())
    if document["version"] not in range(1, VERSION + 1):
        raise FormatError(
            f"{source} has format version {document['version']}, and this nbnet reads up to "
            f"{VERSION}."
        )
    document.setdefault("position", None)
    return Saved(*(_decoded(document[field], arrays) for field in Saved._fields))
