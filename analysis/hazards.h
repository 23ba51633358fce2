// Wait states, guards, clauses and XNACK groups: what the hardware needs between instructions and does not check.
#ifndef ANALYSIS_HAZARDS_H
#define ANALYSIS_HAZARDS_H

#include "analysis/cfg.h"

typedef struct Hazard {
    const char *rule;
    uint32_t producer; // an instruction index, or NO_INDEX for code before the entry or in a callee
    uint32_t consumer; // an instruction index, or NO_INDEX for code after a return or in a callee
    uint32_t missing;  // wait states or VALUs that are lacking; 0 where a guard is
} Hazard;

typedef struct Hazards Hazards;

// `code` may change afterwards through edits that hazards_permit allowed. The edges of `cfg` stay as they are.
Hazards *hazards_open(Arena *arena, Code *code, const Cfg *cfg);

// Whether these changes, ascending by index and made together, leave every hazard, guard, clause and group at least as
// safe as it needs to be or was before. If so the caller must make them; `code` is left as it was.
bool hazards_permit(Hazards *hazards, const Change *changes, size_t count, Hazard *refusal);

#endif
