// Which registers may still be read, and in which lanes.
#ifndef ANALYSIS_LIVENESS_H
#define ANALYSIS_LIVENESS_H

#include "analysis/cfg.h"

typedef struct Pressure {
    uint16_t sgprs, vgprs, agprs;
} Pressure;

// For each instruction, how many registers hold a value that is still needed just before it.
Pressure *liveness_pressure(Arena *arena, const Code *code, const Cfg *cfg);

#endif
