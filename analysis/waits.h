// Which memory operations are outstanding, and what the waits do about them.
#ifndef ANALYSIS_WAITS_H
#define ANALYSIS_WAITS_H

#include "analysis/cfg.h"

// For each instruction, whether it is a wait that never has anything to wait for, on any path, even if all the others
// so marked are deleted too. Whether it guards a hazard is not asked.
bool *waits_find_idle(Arena *arena, const Code *code, const Cfg *cfg);

// One wait that does the work of two. False if the target has none.
bool waits_merge(const Target *target, const Inst *first, const Inst *second, Inst *merged);

#endif
