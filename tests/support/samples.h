// An instance of every opcode in every encoding, for tests that go through the whole table.
#ifndef TESTS_SUPPORT_SAMPLES_H
#define TESTS_SUPPORT_SAMPLES_H

#include "isa/inst.h"

// Each processor that is the first with its opcodes or features, in each wave size. LLVM 22 knows them all.
size_t distinct_targets(Target targets[64]);

enum { MAX_SAMPLES = 16 };

// Registers differ from operand to operand. Atomics come with and without a result, memory with its kinds of address.
unsigned sample_insts(const Target *target, OpcodeId op, Inst samples[MAX_SAMPLES]);

static inline uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state ^ *state >> 29) * 0xbf58476d1ce4e5b9U >> 32);
}

#endif
