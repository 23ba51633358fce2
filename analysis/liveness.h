// Which registers may still be read, and in which lanes.
#ifndef ANALYSIS_LIVENESS_H
#define ANALYSIS_LIVENESS_H

#include "analysis/values.h"

// For each slot, a mask that holds all lanes that may be read, or NAME_UNKNOWN if none is. A scalar has NAME_ONES;
// EXEC has NAME_ZERO if it is only read where any narrower mask would do.
typedef struct Liveness {
    const Code *code;
    const Cfg *cfg;
    const Values *values;
    Name *demand;      // after the instruction being visited
    Name *entering;    // before each block
    bool joins_arms;   // also see that the two arms of an if/else together write all lanes
    bool skips_needed; // visit only instructions that are notable, or pure with a dead first result
} Liveness;

static inline Name liveness_demand(const Liveness *liveness, unsigned reg) {
    return liveness->demand[liveness->values->footprints->slot[reg]];
}

// Reads with a deferred substitute do not count: see Substitute.
static inline bool liveness_is_dead(const Liveness *liveness, unsigned reg, unsigned count) {
    for (unsigned word = 0; word < count; word++)
        if (liveness_demand(liveness, reg + word))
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
