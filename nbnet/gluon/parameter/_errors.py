"""What can be wrong with a parameter. Each is also of the kind that MXNet raises for it."""

from ..._core import ArgumentError, MXNetError


class DeferredInitializationError(MXNetError):
    """A parameter has no values yet, because its shape is left to the first call."""


class UninitializedError(MXNetError, ValueError, AssertionError):
    """A parameter has no values, because nothing has initialised or loaded it."""


class ParameterMismatchError(ArgumentError):
    """Parameters that do not fit what was saved or shared."""
