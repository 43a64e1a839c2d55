// Runs a kernel's threads one at a time, each as far as it can go, and checks what they touch.

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

#define WARP 32
#define POISON 0xFF // NaN as a float

typedef struct { u8 *start; u64 bytes, device; } Region;

struct Grid grid;
static Region *regions;
static u64 region_count, device;
static int backwards;
static jmp_buf escape;
static char problem[200];
static Thread threads[1024];

void fail(const char *what, u64 address) {
    snprintf(problem, sizeof problem, "%s (block %u, address %#llx)", what, grid.block, address);
    longjmp(escape, 1);
}

void *at(u64 address, int bytes) {
    u64 number = address >> 32, offset = (u32)address;
    if (number >= region_count || offset + bytes > regions[number].bytes)
        fail("an illegal address", address);
    if (regions[number].device != device) fail("another GPU's memory", address);
    if (offset % bytes) fail("a misaligned address", address);
    return regions[number].start + offset;
}

u32 lanes_that_offered(Thread *thread, u32 value) {
    u32 found = 0;
    for (int lane = 0; lane < WARP; lane++) found |= (u32)(thread->seen[lane] == value) << lane;
    return found & thread->lanes;
}

static u32 in_turn(u32 turn, u32 count) { return backwards ? count - 1 - turn : turn; }

// Whether all the lanes that `thread` waits for have come. If so, it sees what they offer.
static int can_exchange(Thread *thread, Thread *warp, u32 size) {
    for (u32 lane = 0; lane < WARP; lane++) {
        int takes_part = thread->lanes >> lane & 1 && lane < size && warp[lane].state != FINISHED;
        if (takes_part && (warp[lane].state != WAITS_FOR_WARP || warp[lane].lanes != thread->lanes))
            return 0;
        thread->seen[lane] = takes_part ? warp[lane].offered : -1;
    }
    return 1;
}

static void run_warp(Kernel *kernel, Thread *warp, u32 size) {
    for (u32 released = 1; released;) {
        for (u32 turn = 0; turn < size; turn++) {
            Thread *thread = warp + in_turn(turn, size);
            regions[LOCAL >> 32].start = thread->local;
            if (thread->state == READY) thread->state = kernel->entry(thread, thread->registers);
        }
        released = 0;
        for (u32 lane = 0; lane < size; lane++)
            if (warp[lane].state == WAITS_FOR_WARP && can_exchange(warp + lane, warp, size))
                released |= 1u << lane;
        for (u32 lane = 0; lane < size; lane++)
            if (released >> lane & 1) warp[lane].state = READY;
    }
}

static void run_block(Kernel *kernel) {
    u32 warps = (grid.threads + WARP - 1) / WARP;
    for (u32 i = 0; i < grid.threads; i++) threads[i].resume = 0;
    do {
        for (u32 i = 0; i < grid.threads; i++) threads[i].state = READY;
        for (u32 turn = 0; turn < warps; turn++) {
            u32 first = WARP * in_turn(turn, warps), rest = grid.threads - first;
            run_warp(kernel, threads + first, rest < WARP ? rest : WARP);
        }
        for (u32 i = 0; i < grid.threads; i++) {
            Thread *own = threads + i;
            int is_elsewhere = own->state == WAITS_FOR_BLOCK && own->resume != threads->resume;
            if (own->state == WAITS_FOR_WARP || own->state != threads->state || is_elsewhere)
                fail("a barrier that not all of its threads reach", 0);
        }
    } while (threads->state != FINISHED);
}

// Gives what went wrong, or NULL. Each argument has a word of its own.
const char *launch(Kernel *kernel, u64 *arguments, u32 blocks, u32 block_size, Region *memory,
                   u64 memory_count, u64 on_device, int is_backwards) {
    grid = (struct Grid){blocks, block_size};
    regions = memory, region_count = memory_count, device = on_device, backwards = is_backwards;
    // Threads that never pause can all use one frame.
    u64 frames = kernel->pauses ? block_size : 1;
    u64 frame_bytes = kernel->local_bytes + sizeof(Word) * kernel->registers;
    u8 *room = malloc(frames * frame_bytes + kernel->shared_bytes);
    u8 *shared = room + frames * frame_bytes;
    memset(room, POISON, frames * frame_bytes);
    regions[SHARED >> 32] = (Region){shared, kernel->shared_bytes, device};
    regions[LOCAL >> 32] = (Region){0, kernel->local_bytes, device};
    regions[CONSTANTS >> 32] = (Region){kernel->constants, kernel->constant_bytes, device};
    for (u32 i = 0; i < block_size; i++) {
        u8 *local = room + i % frames * frame_bytes;
        threads[i].number = i, threads[i].local = local;
        threads[i].registers = (Word *)(local + kernel->local_bytes);
        for (int n = 0; i < frames && n < kernel->parameters; n++)
            memcpy(local + kernel->parameter_offsets[n], arguments + n, sizeof(u64));
    }
    problem[0] = 0;
    if (!setjmp(escape)) {
        for (u32 turn = 0; turn < blocks; turn++) {
            grid.block = in_turn(turn, blocks);
            memset(shared, POISON, kernel->shared_bytes);
            run_block(kernel);
        }
    }
    free(room);
    return problem[0] ? problem : NULL;
}
