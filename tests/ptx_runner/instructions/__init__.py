"""The instruction set. To add to it, write a function under `@instruction` in one of these."""

from . import arithmetic, bits, control, conversions, memory, warps  # they fill the table
from .control import c_name
from .table import translated
