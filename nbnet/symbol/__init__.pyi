# Written by python -m tools.write_interface
"""Graphs, and every operator on them, as `nbnet.sym`."""
from typing import Any
from .op import *
from nbnet import numpy as numpy, numpy_extension as numpy_extension
from nbnet.symbol import _internal as _internal, contrib as contrib, image as image, linalg as linalg, op as op, random as random, sparse as sparse, symbol as symbol
from nbnet.symbol._arithmetic import hypot as hypot, maximum as maximum, minimum as minimum, power as power
from nbnet.symbol._creation import Group as Group, arange as arange, eye as eye, full as full, histogram as histogram, linspace as linspace, ones as ones, var as var, zeros as zeros
from nbnet.symbol._files import load as load, load_json as load_json
from nbnet.symbol.symbol import Symbol as Symbol
def split_v2(ary: Any, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
    """Parts along `axis`: a number of equal ones, or those between a tuple of places to cut."""
Variable = var
pow = power
np = numpy
npx = numpy_extension
