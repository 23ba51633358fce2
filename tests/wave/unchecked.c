#include "tests/wave/unchecked.h"

#include "verify/verify.h"

static bool accepts_everything;

Proof __real_verify_function(Arena *arena, const Target *target, const Function *a, const Function *b);
Proof __wrap_verify_function(Arena *arena, const Target *target, const Function *a, const Function *b);

Proof __wrap_verify_function(Arena *arena, const Target *target, const Function *a, const Function *b) {
    return accepts_everything ? (Proof){.proven = true} : __real_verify_function(arena, target, a, b);
}

static bool is_at(const void *address, const Function *function) {
    return function->address == *(const uint64_t *)address;
}

const char *refused_difference(const Rewritten *rewritten, size_t index, unsigned wave_size) {
    RewriteOptions options = test_options();
    options.wave_size = wave_size;
    options.selects = is_at;
    options.context = &rewritten->before->functions[index].address;
    accepts_everything = true;
    Rewritten unchecked =
        rewrite_bytes((Bytes){(uint8_t *)rewritten->before->bytes, rewritten->before->size}, &options);
    accepts_everything = false;
    assert_int_not_equal(unchecked.reports[index].outcome, OUTCOME_NOT_PROVEN);
    const char *difference =
        execute_rewrite(&unchecked, index, wave_size, &(Trial){.runs = 16, .effort = 100}).difference;
    rewritten_close(&unchecked);
    return difference;
}
