// Symbols as people and compilers vary them.
#ifndef AUDIT_NAMES_H
#define AUDIT_NAMES_H

#include "base/arena.h"

// Whether a shell pattern equals or matches the symbol or a form of its name. For `void ns::axpy<float>(int)` the
// forms are that, `ns::axpy<float>`, `ns::axpy`, `axpy<float>` and `axpy`.
bool name_matches(Arena *arena, const char *pattern, const char *symbol);

// The symbol without the hashes and serial numbers that differ from one compilation to the next.
const char *name_stem(Arena *arena, const char *symbol);

// Whether two symbols have one stem.
bool names_agree(Arena *arena, const char *a, const char *b);

#endif
