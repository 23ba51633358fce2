// Hashing and seeded random numbers.
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t scramble(uint64_t value) {
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + 1;
    return value ^ value >> 32;
}

static inline uint64_t mix(uint64_t hash, uint64_t value) {
    return scramble(hash * UINT64_C(0x9e3779b97f4a7c15) + value);
}

typedef struct Random {
    uint64_t state;
} Random;

static inline Random random_from(uint64_t seed) { return (Random){scramble(scramble(seed))}; }

static inline uint64_t random_bits(Random *random) {
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    return scramble(scramble(random->state));
}

static inline uint32_t random_below(Random *random, uint64_t limit) {
    return (uint32_t)((random_bits(random) >> 32) * limit >> 32);
}

static inline bool random_percent(Random *random, unsigned percent) { return random_below(random, 100) < percent; }

#define RANDOM_ITEM(random, array) ((array)[random_below((random), sizeof(array) / sizeof((array)[0]))])

#endif
