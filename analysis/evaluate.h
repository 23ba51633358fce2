// The effect of one instruction on what is known about registers. values.c walks the CFG with it.
#ifndef ANALYSIS_EVALUATE_H
#define ANALYSIS_EVALUATE_H

#include "analysis/values.h"

// What is known about one register.
typedef struct Cell {
    Name value;      // NAME_UNKNOWN until someone asks
    Name lanes;      // the mask in which it holds that value; NAME_ONES for a scalar
    uint32_t writer; // the one instruction that gave it that value in those lanes, or NO_INDEX
} Cell;

#define UNKNOWN_CELL ((Cell){NAME_UNKNOWN, NAME_ONES, NO_INDEX})

typedef struct Evaluator {
    Arena *arena;
    const Code *code;
    Values *values;
    unsigned wanted;
    Cell *cells; // one for each slot
    Name exec;
} Evaluator;

static inline Cell *evaluator_cell(const Evaluator *evaluator, unsigned reg) {
    return &evaluator->cells[evaluator->values->slots->of[reg]];
}

// Whether the cell's knowledge covers the active lanes.
static inline bool evaluator_covers(const Evaluator *evaluator, const Cell *cell) {
    return mask_inside(&evaluator->values->names, evaluator->exec, cell->lanes);
}

void evaluator_forget(Evaluator *evaluator, unsigned first_slot, unsigned end_slot);

// The name of the mask in these scalar registers, or NAME_UNKNOWN if its halves are unrelated.
Name evaluator_mask(Evaluator *evaluator, unsigned reg);

// Gives the registers a new mask that lies inside `superset`.
Name evaluator_new_mask(Evaluator *evaluator, unsigned reg, Name superset);

// Brings `exec` up to date with its cells.
void evaluator_name_exec(Evaluator *evaluator);

void evaluator_step(Evaluator *evaluator, uint32_t index);

// Records the instruction's substitutes, from the state before it.
void evaluator_find_substitutes(Evaluator *evaluator, uint32_t index);

#endif
