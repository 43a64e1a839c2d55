"""Moves, and conversions between types."""

from ..names import BITS, is_float
from ..parsing import items_of
from .table import FLOAT_MODIFIERS, Use, instruction

_TO_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}


@instruction("mov")
def move(x: Use) -> str:
    """Either side may be a vector of parts, the lowest first."""
    targets, sources = map(items_of, x.operands)
    if x.type == "pred":
        return x.result(x[1])
    width = x.bits // len(sources)
    parts = (
        f"(u64){x.names.read(each, f'b{width}')} << {i * width}" for i, each in enumerate(sources)
    )
    whole, width = f"u64 whole = {' | '.join(parts)};", x.bits // len(targets)
    writes = (
        x.names.write(each, f"b{width}", f"whole >> {i * width}") for i, each in enumerate(targets)
    )
    return whole + "".join(writes)


@instruction("cvt", modifiers=[*FLOAT_MODIFIERS, *_TO_WHOLE])
def convert(x: Use) -> str:
    if len(x.types) != 2 or ("sat" in x and not is_float(x.type)):
        raise x.refusal()
    given = x.types[1]
    value = x.source(1, given)
    for rounding in _TO_WHOLE.keys() & x.modifiers:
        value = f"__builtin_{_TO_WHOLE[rounding]}({value})"
    if is_float(x.type) or not is_float(given):
        return x.result(value)
    lowest = -(2 ** (x.bits - 1)) if x.is_signed else 0
    end = lowest + 2**x.bits
    nan = 2 ** (x.bits - 1) if 64 in (x.bits, BITS[given]) else 0

    def number(n: int) -> str:
        return f"({x.type}){n % 2**64}ull"

    within = f"v < {lowest}.0 ? {number(lowest)} : v >= {end}.0 ? {number(end - 1)} : ({x.type})v"
    return f"f64 v = {value};" + x.result(f"v != v ? {number(nan)} : {within}")
