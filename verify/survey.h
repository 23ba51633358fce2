// One of the two functions, decoded afresh, and what a single look at each of its instructions tells.
#ifndef VERIFY_SURVEY_H
#define VERIFY_SURVEY_H

#include "analysis/cfg.h"
#include "analysis/load.h"

#include <string.h>

// How the checker treats an instruction.
typedef enum Step {
    STEP_SPACER, // only passes time; whether it may change is for the hazard model to say
    STEP_WAIT,
    STEP_PURE,   // either side may do it alone
    STEP_JUMP,   // unconditional, inside the function
    STEP_PRUNED, // a branch of A that has lost one of its ways, so the proof must show that it never goes there
    STEP_BRANCH, // conditional
    STEP_EFFECT, // both sides must do it, in the same order
} Step;

// What a loop looks as if it does. These only guide guesses.
typedef struct LoopTraits {
    RegSet written;
    RegSet breaks; // masks that it takes out of EXEC, not counting its inner loops
    bool writes_any_scalar, writes_any_vector;
    bool loses_lanes;
    bool scrambles_exec;         // by a call, or by a write that is not as wide as the wave
    bool moves_exec, saves_exec; // a move to EXEC that no save goes with is no restore
} LoopTraits;

typedef struct Side {
    const Function *function;
    Code code;
    Cfg cfg;
    uint8_t *steps;       // a Step for each instruction
    bool *joins;          // for each instruction, whether several edges reach it
    RegSet used, written; // `used` may lack EXEC, SCC and MODE
    uint32_t misaligned;  // an instruction with a scalar tuple that the hardware would round down, or NO_INDEX
    LoopTraits **loops;   // for each block, NULL unless it is a header
    // For each block, the first effect, loop header or branch that matters on every way on from its start.
    uint32_t *stops;
    uint32_t branch_count;
} Side;

LoadResult side_load(Arena *arena, const Target *target, const Function *function, Side *side);

// Builds the CFG and all that depends on it, again after sites have changed.
void side_survey(Arena *arena, Side *side);

// Whether both ways from a branch meet again with only pure instructions on them.
bool side_branch_is_silent(const Side *side, uint32_t index);

static inline const uint8_t *side_bytes(const Side *side, uint32_t index) {
    return side->function->bytes + side->code.sites[index].offset;
}

static inline bool sides_have_same_bytes(const Side sides[2], uint32_t first, uint32_t second) {
    const uint8_t *a = side_bytes(&sides[0], first);
    const uint8_t *b = side_bytes(&sides[1], second);
    unsigned size = sides[0].code.insts[first].size;
    if (memcmp(a, b, 4) != 0 || size != sides[1].code.insts[second].size)
        return false;
    return size == 4 || (size == 8 ? memcmp(a + 4, b + 4, 4) : memcmp(a, b, size)) == 0;
}

// The address computation that this instruction starts or adds to, or NULL.
const PcRelative *side_reference(const Side *side, uint32_t index);

#endif
