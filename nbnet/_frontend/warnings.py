"""Warnings that point at the user's own line, however deep in nbnet they arise."""

import warnings

from .._core import user_source


def warn(message: str) -> None:
    file, line = user_source() or (__file__, 0)
    warnings.warn_explicit(message, UserWarning, file, line)
