"""Converting vectors of float32 from and to the types that they may be stored in."""

from llvmlite import ir

from .lanes import F32, I32, Lanes

I8, I16 = ir.IntType(8), ir.IntType(16)
# As a run-time argument, a type is its position here.
STORED = ("float32", "bfloat16", "float16", "int8")
ELEMENTS = dict(zip(STORED, (F32, I16, I16, I8), strict=True))


def widened(builder: ir.IRBuilder, bits: ir.Value, kind: str) -> ir.Value:
    lanes = bits.type.count
    floats, words = ir.VectorType(F32, lanes), ir.VectorType(I32, lanes)
    if kind == "int8":
        return builder.sitofp(bits, floats)
    if kind == "float16":
        return builder.fpext(builder.bitcast(bits, ir.VectorType(ir.HalfType(), lanes)), floats)
    if kind == "bfloat16":
        bits = builder.shl(builder.zext(bits, words), words([16] * lanes))
    return builder.bitcast(bits, floats)


def narrowed(x: Lanes, kind: str) -> ir.Value:
    builder, halves = x.builder, ir.VectorType(I16, x.width)
    if kind == "float32":
        return x.value
    if kind == "float16":
        rounded = builder.fptrunc(x.value, ir.VectorType(ir.HalfType(), x.width))
        return builder.bitcast(rounded, halves)
    # To the nearest, and of two to the even one. A NaN must not be carried into another number.
    odd = builder.and_(builder.lshr(x.bits(), x.integers(16)), x.integers(1))
    rounded = builder.add(builder.add(x.bits(), x.integers(0x7FFF)), odd)
    bits = builder.select(x != x, x.integers(0x7FC00000), rounded)
    return builder.trunc(builder.lshr(bits, x.integers(16)), halves)
