# Written by python -m tools.write_interface
"""The operators of `sym`, which all take sparse arrays, and `retain` and `adagrad_update`."""
from nbnet._frontend.signatures import Operators
from nbnet.symbol.symbol import Symbol
from .op import *
_op: Operators[Symbol]
adagrad_update = _op._sparse_adagrad_update
retain = _op._sparse_retain
