"""Arguments and results are nested tuples, lists and dicts, while a graph's are flat."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple


class Outputs(dict[str, Any]):
    """Results by name, as `out["logits"]` or `out.logits`, or by position."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no output `{name}`, only: {', '.join(self.keys())}.")
        return self[name]

    def __getitem__(self, key: Any) -> Any:
        is_position = isinstance(key, int | slice)
        return tuple(self.values())[key] if is_position else super().__getitem__(key)


class Fields(Outputs):
    """For a named tuple, which unpacks into its values."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values())


@dataclasses.dataclass(frozen=True)
class Form:
    """A value without its arrays."""

    kind: Any  # a container's type, "array" or "fixed"
    items: Any = ()  # Forms, or the fixed value
    keys: tuple[Any, ...] | None = None

    def filled(self, arrays: Iterator[Any]) -> Any:
        if isinstance(self.kind, str):
            return next(arrays) if self.kind == "array" else self.items
        items = [each.filled(arrays) for each in self.items]
        return self.kind(items if self.keys is None else zip(self.keys, items, strict=True))


ARRAY = Form("array")


class Flat(NamedTuple):
    form: Form
    arrays: list[Any]


def flatten(value: Any, is_array: Callable[[Any], bool], other: Callable[[Any], Any]) -> Flat:
    """`other` gives what to keep for an object that is neither plain nor a container."""
    if is_array(value):
        return Flat(ARRAY, [value])
    if (container := _contents(value)) is None:
        is_plain = value is None or isinstance(value, int | float | str)
        return Flat(Form("fixed", value if is_plain else other(value)), [])
    kind, items, keys = container
    parts = [flatten(each, is_array, other) for each in items]
    form = Form(kind, tuple(part.form for part in parts), keys)
    return Flat(form, [array for part in parts for array in part.arrays])


def _contents(value: Any) -> tuple[type, Iterable[Any], tuple[Any, ...] | None] | None:
    """Of a container: the type that stands for it, its items, and their names if they have any."""
    kind: type
    if isinstance(value, Mapping):
        is_record = dataclasses.is_dataclass(value) or isinstance(value, Outputs)
        kind, named = Outputs if is_record else dict, dict(value.items())
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        kind, named = Fields, value._asdict()
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        kind, named = Outputs, vars(value)
    elif isinstance(value, list | tuple):
        return list if isinstance(value, list) else tuple, value, None
    else:
        return None
    return kind, named.values(), tuple(named)


def of_positional_arrays(count: int) -> Form:
    """Of `(args, keywords)`."""
    return Form(tuple, (Form(tuple, (ARRAY,) * count), Form(dict, (), ())))
