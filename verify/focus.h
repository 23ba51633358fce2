// Where two versions of a function differ, by the look of their instructions. It tells the checker what it can afford
// to forget, so a mistake here may fail an attempt but cannot make a wrong one succeed.
#ifndef VERIFY_FOCUS_H
#define VERIFY_FOCUS_H

#include "verify/survey.h"

typedef struct Focus {
    RegTally watched;             // the registers that odd instructions name, and those that are copied to them
    bool is_recomputed[OP_COUNT]; // A has more of these than B, which may rely on an earlier result instead
} Focus;

// Sets Side.is_odd for both. `focus` starts zeroed.
void focus_find(Arena *arena, Side *a, Side *b, Focus *focus);

#endif
