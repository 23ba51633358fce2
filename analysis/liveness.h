// Which registers may still be read, and in which lanes.
#ifndef ANALYSIS_LIVENESS_H
#define ANALYSIS_LIVENESS_H

#include "analysis/values.h"

enum { KNOWN_TRANSITIONS = 64 };

// What an access in some lanes makes of a demand. A block asks for the same few again and again.
typedef struct Transitions {
    uint64_t keys[KNOWN_TRANSITIONS]; // the lanes, above the demand
    Name demands[KNOWN_TRANSITIONS];
} Transitions;

// For each slot, a mask that holds all lanes that may be read, or NAME_UNKNOWN if none is. A scalar has NAME_ONES;
// EXEC has NAME_ZERO if it is only read where any narrower mask would do.
typedef struct Liveness {
    const Code *code;
    const Cfg *cfg;
    Values *values; // gains names for the lanes that are left when some are written
    Name writable;  // the lanes that the instruction being visited may write
    Name *demand;   // after the instruction being visited
    Name *entering; // before each block
    // For counting, where nothing has to be proven: an arm that s_cbranch_execz skips has written its lanes, and a
    // matrix instruction its destination.
    bool is_optimistic;
    bool skips_needed; // visit only instructions that are notable, or pure with a dead first result
    Transitions after_read, after_write;
} Liveness;

static inline Name liveness_demand(const Liveness *liveness, unsigned reg) {
    return liveness->demand[liveness->values->footprints->slot[reg]];
}

static inline bool liveness_slot_is_dead(const Liveness *liveness, unsigned slot) {
    Name demand = liveness->demand[slot];
    return !demand || mask_excludes(&liveness->values->names, demand, liveness->writable);
}

// Whether nothing reads what the instruction being visited would write there. Reads with a deferred substitute do not
// count: see Substitute.
static inline bool liveness_is_dead(const Liveness *liveness, unsigned reg, unsigned count) {
    for (unsigned word = 0; word < count; word++)
        if (!liveness_slot_is_dead(liveness, liveness->values->footprints->slot[reg + word]))
            return false;
    return true;
}

// Calls `visit` for each reachable instruction, last to first. It may change that one and earlier ones of its block in
// any way that keeps what is demanded; what then stands at `index` counts for the instructions before it.
typedef void (*LivenessVisitor)(void *context, const Liveness *liveness, uint32_t index);
void liveness_sweep(Arena *arena, Liveness *liveness, LivenessVisitor visit, void *context);

typedef struct Pressure {
    uint16_t sgprs, vgprs, agprs;
} Pressure;

// For each instruction, how many registers hold a value that is still needed just before it.
Pressure *liveness_pressure(Arena *arena, const Code *code, const Cfg *cfg);

#endif
