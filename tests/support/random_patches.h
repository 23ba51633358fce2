// Patches that delete and insert words at random. The result is not code: it exercises everything that must follow
// code.
#ifndef TESTS_SUPPORT_RANDOM_PATCHES_H
#define TESTS_SUPPORT_RANDOM_PATCHES_H

#include "base/arena.h"
#include "elf/object.h"

typedef struct PatchMix {
    uint64_t seed;
    unsigned delete_one_in, insert_one_in, stale_one_in; // for each word; 0 for never
} PatchMix;

// One for each function. Entries and relocated words keep what the rewriter would keep.
FunctionPatch *random_patches(Arena *arena, const CodeObject *object, PatchMix mix);

#endif
