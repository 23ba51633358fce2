// What the fuzz targets share.
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "base/arena.h"
#include "elf/object.h"

// libFuzzer's interface. Each target defines the first two.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

// Aborts with `what` unless `holds`.
__attribute__((noreturn)) void report_finding(const char *what);
#define require(holds, what) ((holds) ? (void)0 : report_finding(what))

// Inserting a byte into an ELF file only spoils its offsets, so this mostly changes a few bytes where they are: within
// a section of that kind if there is one, and anywhere one time in `anywhere_one_in`.
size_t mutate_in_place(uint8_t *bytes, size_t size, size_t capacity, unsigned seed, SectionKind kind,
                       unsigned anywhere_one_in);

// Applies random patches. A dry run must agree, and the result must differ only where a rewrite may.
void require_patching_works(Arena *arena, const CodeObject *object);

// Runs `work` on the object, if the bytes are one.
void with_object(const uint8_t *bytes, size_t size, void (*work)(Arena *arena, const CodeObject *object));

#endif
