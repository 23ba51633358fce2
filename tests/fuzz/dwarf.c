// Remaps damaged debug sections.
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
    return mutate_in_place(bytes, size, capacity, seed, SECTION_DEBUG, 32);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    with_object(bytes, size, require_patching_works);
    return 0;
}
