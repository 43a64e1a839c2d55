"""Where the patches of Winograd's convolution lie in a channels-last image."""

from .compile import helper
from .raw import Ints

# An image's `layout` has its size, how far patches start outside it, and how many cover it.
HEIGHT, BREADTH, CHANNELS, TOP, LEFT, DOWN, ACROSS = range(7)


@helper
def locate(layout: Ints, patch: int, size: int) -> tuple[int, int, int, int, int]:
    """The offset of a patch's corner, and the range of its rows and columns inside the image."""
    line = patch // layout[ACROSS]
    image = line // layout[DOWN]
    top = 4 * (line - image * layout[DOWN]) - layout[TOP]
    left = 4 * (patch - line * layout[ACROSS]) - layout[LEFT]
    corner = ((image * layout[HEIGHT] + top) * layout[BREADTH] + left) * layout[CHANNELS]
    bottom, right = min(size, layout[HEIGHT] - top), min(size, layout[BREADTH] - left)
    return corner, max(0, -top), bottom, max(0, -left), right


@helper
def outputs_of(layout: Ints, patch: int) -> tuple[int, int]:
    """How many rows and columns of outputs a patch of the input makes."""
    line = patch // layout[ACROSS]
    rows = layout[HEIGHT] + 2 * layout[TOP] - 2 - 4 * (line % layout[DOWN])
    columns = layout[BREADTH] + 2 * layout[LEFT] - 2 - 4 * (patch % layout[ACROSS])
    return min(rows, 4), min(columns, 4)
