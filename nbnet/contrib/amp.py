"""Automatic mixed precision is not supported. Libraries import this all the same."""

from typing import Any, NoReturn

from .._core import UnsupportedError

__all__ = [
    "convert_hybrid_block",
    "convert_model",
    "convert_symbol",
    "init",
    "init_trainer",
    "scale_loss",
    "unscale",
]


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    """Raises UnsupportedError."""
    raise UnsupportedError(
        "nbnet has no automatic mixed precision. Leave out the amp calls to train in float32."
    )


init = init_trainer = scale_loss = unscale = _refuse
convert_hybrid_block = convert_model = convert_symbol = _refuse
