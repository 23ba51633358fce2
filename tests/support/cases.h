// Reads tests/cases/*.txt. docs/testing.md describes the format.
#ifndef TESTS_SUPPORT_CASES_H
#define TESTS_SUPPORT_CASES_H

#include "tests/support/support.h"

typedef struct Directive {
    const char *word, *argument;
} Directive;

// One target of one "==" line.
typedef struct Case {
    const char *file, *name, *target;
    unsigned line;
    const Directive *directives;
    size_t directive_count;
    const char *body;
} Case;

typedef LIST(Case) Cases;

Cases cases_read_all(void);

// The argument of the first such directive, or NULL.
const char *case_directive(const Case *each, const char *word);

Frame case_frame(const Case *each);

// Replaces the names that depend on the wave size: $B by b32 or b64, $exec, $vcc, and $s20 by s20 or s[20:21].
const char *expand_masks(const char *text, unsigned wave_size);

#endif
