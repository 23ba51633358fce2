// Executes a function of a rewritten object against its original.
#ifndef TESTS_WAVE_REWRITES_H
#define TESTS_WAVE_REWRITES_H

#include "tests/support/support.h"
#include "tests/wave/compare.h"

typedef struct Execution {
    const char *difference; // NULL if there is none
    bool is_repaired;
    size_t executed_edits;
} Execution;

// The rewrite must have listed its edits. `wave_size` is as for function_target, and `effort` gives runs and effort.
Execution execute_rewrite(const Rewritten *rewritten, size_t index, unsigned wave_size, const Trial *effort);

#endif
