"""Subclasses by name, so that `"adam"` or `'["xavier", {}]'` can stand for an object."""

import json
import warnings
from collections.abc import Callable
from typing import Any

from ._core import ArgumentError, suggestion

__all__ = ["get_alias_func", "get_create_func", "get_register_func", "get_registry"]

_registries: dict[type, dict[str, type]] = {}


def _classes(base_class: type) -> dict[str, type]:
    return _registries.setdefault(base_class, {})


def get_registry(base_class: type) -> dict[str, type]:
    """A copy of the registered subclasses of `base_class`, by lower-case name."""
    return dict(_classes(base_class))


def get_register_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """A class decorator `register(klass, name=None)`. Messages call the family `nickname`."""
    classes = _classes(base_class)

    def register(klass: type, name: str | None = None) -> type:
        """Make `klass` known under `name`, or else under its own name. Case does not matter."""
        if not (isinstance(klass, type) and issubclass(klass, base_class)):
            raise ArgumentError(f"Only a subclass of {base_class.__name__} can be registered.")
        name = (name or klass.__name__).lower()
        old = classes.get(name, klass)
        # Running a notebook's cell again defines its class again, which is no cause for alarm.
        if (old.__module__, old.__qualname__) != (klass.__module__, klass.__qualname__):
            warnings.warn(
                f"The {nickname} `{name}` now means {klass.__module__}.{klass.__name__}, "
                f"and no longer {old.__module__}.{old.__name__}.",
                stacklevel=2,
            )
        classes[name] = klass
        return klass

    return register


def get_alias_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """`alias(*names)`, a class decorator that registers a class under further names."""
    register = get_register_func(base_class, nickname)

    def alias(*names: str) -> Callable[[type], type]:
        """Register the decorated class under each of `names`."""

        def add(klass: type) -> type:
            for name in names:
                register(klass, name)
            return klass

        return add

    return alias


def get_create_func(base_class: type, nickname: str) -> Callable[..., Any]:
    """`create(name, *args, **kwargs)`, which makes an instance of a registered class."""
    classes = _classes(base_class)

    def create(*args: Any, **kwargs: Any) -> Any:
        """An instance, from a name and its arguments, a dict of them, their JSON, or itself."""
        if not args and nickname not in kwargs:
            raise ArgumentError(f"Say which {nickname} to create.")
        wanted, *rest = args or [kwargs.pop(nickname)]
        if isinstance(wanted, str) and wanted.startswith(("[", "{")):
            wanted = _parse(wanted, nickname)
        if isinstance(wanted, base_class | dict):
            if rest or kwargs:
                raise ArgumentError(f"This {nickname} is complete, and takes no more arguments.")
            return create(**wanted) if isinstance(wanted, dict) else wanted
        if isinstance(wanted, type) and issubclass(wanted, base_class):
            raise ArgumentError(f"Give an instance, {wanted.__name__}(), rather than the class.")
        if not isinstance(wanted, str):
            raise ArgumentError(f"{wanted!r:.60} is no {nickname}, nor the name of one.")
        if wanted.lower() not in classes:
            raise ArgumentError(
                f"There is no {nickname} `{wanted}`.{suggestion(wanted.lower(), classes)} "
                f"There are: {', '.join(sorted(classes))}."
            )
        return classes[wanted.lower()](*rest, **kwargs)

    return create


def _parse(text: str, nickname: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
        if isinstance(found, dict):
            return found
        name, arguments = found
        return {**arguments, nickname: name}
    except (ValueError, TypeError, RecursionError):
        raise ArgumentError(f"{text!r:.80} describes no {nickname}.") from None
