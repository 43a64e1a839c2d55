"""The exceptions of nbnet. Each is an MXNetError, and also the built-in kind that fits it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .conflict import Conflict
    from .site import Source
    from .spec import PartialShape


class MXNetError(RuntimeError):
    """The base of every error that nbnet raises for its own reasons."""

    __module__ = "nbnet"


class OutOfMemoryError(MXNetError, MemoryError):
    """An array that the machine has no room for."""


class ArgumentError(MXNetError, ValueError, TypeError, AssertionError):
    """An argument or attribute that is missing, unknown or not allowed.

    MXNet raises any of these kinds for one, and programs catch the kind that they met.
    """


class IndexRangeError(MXNetError, IndexError):
    """An index that does not fit the array."""


class ValueRangeError(ArgumentError, ArithmeticError):
    """A number that the type of its array cannot hold."""


class FormatError(MXNetError, ValueError):
    """A file that is not what it should be."""


class NotReadyError(MXNetError, AssertionError):
    """An object's methods were called out of order."""


class AutogradError(MXNetError):
    """A gradient was asked for that the tape cannot give."""


class UserCodeError(MXNetError):
    """An operator written in Python raised an error (the cause), or gave something unusable."""


class UnsupportedError(MXNetError, NotImplementedError):
    """Something that MXNet offers and nbnet does not."""


class InferenceError(MXNetError, ValueError):
    """The inputs of an operator do not fit together.

    Attributes:
        op: the operator's registered name.
        block: the path of the block that it ran in, such as `features.3`.
        source: the file and line of the user's code that called it.
        shapes: the shapes of its inputs.
        origins: the block paths or node names that set what conflicts.
    """

    def __init__(self, message: str, conflict: "Conflict | None" = None) -> None:
        super().__init__(message)
        self._conflict = conflict
        self.op: str | None = None
        self.block: str | None = None
        self.source: Source | None = None
        self.shapes: list[PartialShape | None] = []
        self.origins: list[str] = []
        if conflict is not None:
            self.op = conflict.node.op_name
            self.block = conflict.node.site.block
            self.source = conflict.node.site.source
            self.shapes = [side.spec.shape for side in conflict.sides if side.is_input]
            self.origins = conflict.origin_names()

    def __str__(self) -> str:
        """Advice is looked for only now, since it takes many inferences."""
        advice = [line for advise in ADVISERS for line in advise(self)] if self._conflict else []
        return "\n".join([super().__str__(), *advice])

    def __reduce__(self) -> tuple[Any, ...]:
        # The graph behind the conflict stays in this process.
        return type(self), (str(self),), {**vars(self), "_conflict": None}


# Each gives the lines that end an error's text: what to do about its conflict.
ADVISERS: list[Callable[[InferenceError], list[str]]] = []


class ShapeError(InferenceError, AssertionError):
    """Shapes that do not fit together. See `InferenceError` for its attributes."""

    __module__ = "nbnet"


class DTypeError(InferenceError, TypeError):
    """Element types that do not fit together. See `InferenceError` for its attributes."""

    __module__ = "nbnet"


class Misfit(Exception):  # noqa: N818
    """A definition's inputs do not suit. `rule` completes a sentence about the operator.

    `marks` are pairs of a Term and one of its axes.
    """

    def __init__(self, rule: str, *marks: tuple[Any, int], kind: str = "shape") -> None:
        self.rule, self.marks, self.kind = rule, marks, kind
