// What a translated kernel and the machine know of each other. It includes nothing, for speed.

typedef unsigned char u8, b8, pred;
typedef unsigned short u16, b16;
typedef unsigned u32, b32;
typedef unsigned long long u64, b64;
typedef unsigned __int128 u128;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;
typedef __int128 s128;
typedef _Float16 f16;
typedef float f32;
typedef double f64;

typedef union {
    u64 u64, b64; u32 u32, b32; u16 u16, b16; u8 u8, b8, pred;
    s64 s64; s32 s32; s16 s16; s8 s8;
    f64 f64; f32 f32; f16 f16;
} Word;

#define ALIGNED __attribute__((aligned(16)))

// The upper half of an address is the number of a region, and the lower an offset into it.
#define SHARED (1ull << 32)
#define LOCAL (2ull << 32)
#define CONSTANTS (3ull << 32)

enum { READY, FINISHED, WAITS_FOR_WARP, WAITS_FOR_BLOCK };
enum { NEAREST, TO_ZERO, DOWNWARDS, UPWARDS };

typedef struct {
    u32 number, state, carry;
    void *resume;
    u8 *local;
    Word *registers;
    u32 lanes, offered, seen[32]; // of an exchange in its warp
} Thread;

typedef struct {
    int (*entry)(Thread *, Word *);
    u8 *constants;
    int *parameter_offsets, parameters;
    int registers, local_bytes, shared_bytes, constant_bytes, pauses;
} Kernel;

extern struct Grid { u32 blocks, threads, block; } grid;

void *at(u64 address, int bytes);
void fail(const char *what, u64 address);
u32 lanes_that_offered(Thread *thread, u32 value);

void round_to(int direction);
f32 flushed(f32 x);
f32 from_bf16(u16 bits);
u16 to_bf16(f64 x);
u64 bit_field(u64 x, int start, int length, int is_signed);
u32 picked_bytes(u64 bytes, u32 choices);
