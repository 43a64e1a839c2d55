"""Logic, shifts and fields of bits."""

from .table import Use, instruction

_LOGIC = {"and": "&", "or": "|", "xor": "^"}


@instruction(*_LOGIC, floats=False)
def logic(x: Use) -> str:
    return x.result(f"{x[1]} {_LOGIC[x.opcode]} {x[2]}")


@instruction("not", floats=False)
def invert(x: Use) -> str:
    return x.result(f"!{x[1]}" if x.type == "pred" else f"~{x[1]}")


@instruction("shl", "shr", floats=False)
def shift(x: Use) -> str:
    count, sign = x.source(2, "u32"), "<<" if x.opcode == "shl" else ">>"
    all_the_way = f"{x[1]} >> {x.bits - 1}" if x.is_signed else "0"
    return x.result(f"{count} < {x.bits} ? {x[1]} {sign} {count} : {all_the_way}")


@instruction("shf", modifiers=["l", "r", "wrap", "clamp"], floats=False)
def shift_pair(x: Use) -> str:
    count = f"({x[3]} % 32)" if "wrap" in x else f"({x[3]} < 32 ? {x[3]} : 32)"
    pair = f"((u64){x[2]} << 32 | {x[1]})"
    return x.result(f"{pair} << {count} >> 32" if "l" in x else f"{pair} >> {count}")


@instruction("bfe", floats=False)
def extract_field(x: Use) -> str:
    start, length = x.source(2, "u8"), x.source(3, "u8")
    return x.result(f"bit_field({x[1]}, {start}, {length}, {int(x.is_signed)})")


@instruction("bfi", floats=False)
def insert_field(x: Use) -> str:
    start, length = x.source(3, "u8"), x.source(4, "u8")
    mask = f"u64 mask = (((u128)1 << {length}) - 1) << {start};"
    return mask + x.result(f"{x[2]} & ~mask | (u128){x[1]} << {start} & mask")


@instruction("clz", floats=False)
def count_leading_zeros(x: Use) -> str:
    return x.result(f"{x[1]} ? __builtin_clzll({x[1]}) - {64 - x.bits} : {x.bits}", "u32")


@instruction("popc", floats=False)
def count_ones(x: Use) -> str:
    return x.result(f"__builtin_popcountll({x[1]})", "u32")


@instruction("prmt", floats=False)
def pick_bytes(x: Use) -> str:
    return x.result(f"picked_bytes((u64){x[2]} << 32 | {x[1]}, {x[3]})")
