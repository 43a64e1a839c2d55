"""Arguments and results are nested tuples, lists and dicts, while a graph's are flat."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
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
    arrays: list[Any] = []

    def by_name(kind: type, items: Mapping[Any, Any]) -> Form:
        return Form(kind, tuple(map(form_of, items.values())), tuple(items))

    def form_of(item: Any) -> Form:
        if is_array(item):
            arrays.append(item)
            return ARRAY
        if isinstance(item, Mapping):
            is_record = dataclasses.is_dataclass(item) or isinstance(item, Outputs)
            return by_name(Outputs if is_record else dict, dict(item.items()))
        if isinstance(item, tuple) and hasattr(item, "_asdict"):
            return by_name(Fields, item._asdict())
        if dataclasses.is_dataclass(item) and not isinstance(item, type):
            return by_name(Outputs, vars(item))
        if isinstance(item, list | tuple):
            return Form(list if isinstance(item, list) else tuple, tuple(map(form_of, item)))
        is_plain = item is None or isinstance(item, int | float | str)
        return Form("fixed", item if is_plain else other(item))

    return Flat(form_of(value), arrays)


def of_positional_arrays(count: int) -> Form:
    """Of `(args, keywords)`."""
    return Form(tuple, (Form(tuple, (ARRAY,) * count), Form(dict, (), ())))
