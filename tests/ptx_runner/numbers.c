// The arithmetic of a GPU that C has no operator for.

#include <fenv.h>
#include <float.h>
#include <math.h>

#include "machine.h"

void round_to(int direction) {
    fesetround((int[]){FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD}[direction]);
}

f32 flushed(f32 x) { return fabsf(x) < FLT_MIN ? copysignf(0, x) : x; }

f32 from_bf16(u16 bits) { return (Word){.u32 = (u32)bits << 16}.f32; }

// It rounds once, to 8 significant bits, or to fewer below the least normal number.
u16 to_bf16(f64 x) {
    if (isnan(x)) return 0x7FFF;
    int last_place = fabs(x) < FLT_MIN || isinf(x) ? -133 : ilogb(x) - 7;
    return (Word){.f32 = ldexp(rint(ldexp(x, -last_place)), last_place)}.u32 >> 16;
}

u64 bit_field(u64 x, int start, int length, int is_signed) {
    if (!length) return 0;
    s128 rest = (is_signed ? (s128)(s64)x : (s128)x) >> (start < 64 ? start : 64);
    int spare = length < 64 ? 64 - length : 0;
    u64 at_the_top = (u64)rest << spare;
    return is_signed ? (u64)((s64)at_the_top >> spare) : at_the_top >> spare;
}

// Each four bits choose a byte. The highest of them asks for its sign instead.
u32 picked_bytes(u64 bytes, u32 choices) {
    u32 result = 0;
    for (int place = 0; place < 4; place++, choices >>= 4) {
        s8 byte = bytes >> 8 * (choices & 7);
        result |= (u32)(u8)(choices & 8 ? byte >> 7 : byte) << 8 * place;
    }
    return result;
}
