#include "tests/support/support.h"

#include <string.h>

const char *const test_targets[TEST_TARGET_COUNT] = {
    "gfx600",  "gfx700",         "gfx803",         "gfx900",         "gfx908",         "gfx90a",  "gfx942",
    "gfx950",  "gfx1010",        "gfx1010:wave64", "gfx1030",        "gfx1030:wave64", "gfx1100", "gfx1100:wave64",
    "gfx1151", "gfx1151:wave64", "gfx1201",        "gfx1201:wave64", "gfx1250",
};

Target test_target(const char *target) {
    const Processor *processor = processor_named(test_format("%.*s", (int)strcspn(target, ":"), target));
    if (!processor)
        test_abort("no such processor: %s", target);
    Target result = target_of(processor);
    if (strstr(target, ":wave"))
        result.wave_size = strstr(target, ":wave32") ? 32 : 64;
    if (strstr(target, ":xnack-"))
        result.xnack = false;
    if (strstr(target, ":sramecc-"))
        result.sramecc = false;
    return result;
}
