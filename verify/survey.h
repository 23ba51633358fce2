// One of the two functions, decoded afresh, and what a single look at each of its instructions tells.
#ifndef VERIFY_SURVEY_H
#define VERIFY_SURVEY_H

#include "analysis/cfg.h"
#include "analysis/load.h"

// How the checker treats an instruction.
typedef enum Step {
    STEP_SPACER, // only passes time; whether it may change is for the hazard model to say
    STEP_WAIT,
    STEP_PURE,   // either side may do it alone
    STEP_JUMP,   // unconditional, inside the function
    STEP_BRANCH, // conditional
    STEP_EFFECT, // both sides must do it, in the same order
} Step;

// What a loop looks as if it does. These only guide guesses.
typedef struct LoopTraits {
    RegSet written;
    RegSet breaks; // masks that it takes out of EXEC, not counting its inner loops
    bool loses_lanes;
    bool calls;
} LoopTraits;

typedef struct Side {
    const Function *function;
    Code code;
    Cfg cfg;
    uint8_t *steps; // a Step for each instruction
    RegSet used, written;
    LoopTraits **loops; // for each block, NULL unless it is a header
    // For each block, the first effect, loop header or branch that matters on every way on from its start.
    uint32_t *stops;
    uint32_t branch_count;
} Side;

LoadResult side_load(Arena *arena, const Target *target, const Function *function, Side *side);

// Builds the CFG and all that depends on it.
void side_survey(Arena *arena, Side *side);

// Whether both ways from a branch meet again with only pure instructions on them.
bool side_branch_is_silent(const Side *side, uint32_t index);

// The address computation that this instruction starts or adds to, or NULL.
const PcRelative *side_reference(const Side *side, uint32_t index);

#endif
