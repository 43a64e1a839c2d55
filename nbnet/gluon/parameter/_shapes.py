"""Parameters of which only the shape, or a part of it, is known."""

from ..._core import PartialShape, Shape, format_shape


def open_sizes(shape: Shape | None) -> PartialShape | None:
    """A parameter's shape as the core writes it, with None for what is unknown."""
    return None if shape is None else tuple(size if size > 0 else None for size in shape)


def _with_gaps(shape: Shape | None) -> str:
    return format_shape(open_sizes(shape))
