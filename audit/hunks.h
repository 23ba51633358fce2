// A unified diff of two functions, aligned by basic block.
#ifndef AUDIT_HUNKS_H
#define AUDIT_HUNKS_H

#include "audit/outline.h"

// The lines are in `keep`, and have no source yet.
GcnrLine *hunks_make(Arena *scratch, Arena *keep, const Outline outlines[SIDES]);

#endif
