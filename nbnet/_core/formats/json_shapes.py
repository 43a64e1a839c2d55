"""The two spellings of a shape in symbol JSON, of which a file uses one throughout.

In the classic one, 0 is an unknown size and `()` an unknown rank. In NumPy's, those are real, and
-1 and None are unknown.
"""

from typing import Any

from ..ir.attributes import declare
from ..ir.graph import Node
from ..ir.spec import PartialShape, Shape
from ..library.creation import Shaped

_SHAPE = declare(Shape | None)


def read_shape(text: str | None, np_shape: bool) -> PartialShape | None:
    """It raises ValueError or TypeError if `text` is no shape."""
    sizes = _SHAPE.parse(text)
    if sizes is None or not (sizes or np_shape):
        return None
    smallest = 0 if np_shape else 1
    return tuple(size if size >= smallest else None for size in sizes)


def shape_text(shape: PartialShape | None, np_shape: bool) -> str:
    """The inverse of `read_shape`."""
    if np_shape:
        return str(shape and tuple(-1 if size is None else size for size in shape))
    return str(tuple(size or 0 for size in shape or ()))


def shape_of(node: Node) -> PartialShape | None:
    """The shape that a variable declares, or that `zeros` or its like was given."""
    if isinstance(node.op, Shaped):
        return node.op.given_shape()
    return node.declared.shape if node.is_variable else None


def needs_np_shape(node: Node) -> bool:
    """Whether the classic spelling would turn the node's shape into an unknown one."""
    shape = shape_of(node)
    return shape is not None and (not shape or 0 in shape)


def respelt(node: Node, attrs: dict[str, str], np_shape: bool) -> dict[str, str]:
    """A node's `attrs` for this kind of file, whichever kind the node was made under."""
    shape = shape_of(node)
    if isinstance(node.op, Shaped):
        attrs = {key: text for key, text in attrs.items() if key != "_exact"}
        is_spelt = "shape" in attrs and (np_shape or attrs["shape"] != "None")
        return attrs | {"shape": shape_text(shape, np_shape)} if is_spelt else attrs
    has_unknowns = node.is_variable and (shape is None or None in shape)
    if has_unknowns and "__shape__" in attrs and _spells(attrs["__shape__"], shape, not np_shape):
        return attrs | {"__shape__": shape_text(shape, np_shape)}
    return attrs


def _spells(text: str, shape: PartialShape | None, np_shape: bool) -> bool:
    """False for a note that the user has put in the shape's place."""
    try:
        return read_shape(text, np_shape) == shape
    except (ValueError, TypeError):
        return False


def read_np_attributes(settings: dict[str, str]) -> dict[str, Any]:
    """The attributes of `zeros` or its like, from a file in NumPy's spelling."""
    try:
        return settings | Shaped.attributes_for(read_shape(settings.get("shape"), np_shape=True))
    except (ValueError, TypeError):
        return settings  # for the operator to reject
