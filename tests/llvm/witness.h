// What LLVM's machine-code layer says about an instruction's bytes.
#ifndef TESTS_LLVM_WITNESS_H
#define TESTS_LLVM_WITNESS_H

#include "isa/registers.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { WITNESS_BYTES = 32 };

typedef struct Witness Witness;

typedef struct Testimony {
    unsigned size; // 0 if LLVM refuses the bytes, or crashes on them
    char text[512];
} Testimony;

typedef struct Assembly {
    unsigned size; // 0 if LLVM refuses the text
    uint8_t bytes[WITNESS_BYTES];
    char complaint[128];
} Assembly;

typedef struct Effects {
    RegSet reads, writes; // a register counts if half of it is named
} Effects;

Witness *witness_open(const char *processor, unsigned wave_size);
void witness_close(Witness *witness);

void witness_decode(Witness *witness, const uint8_t bytes[WITNESS_BYTES], Testimony *testimony);

void witness_assemble(Witness *witness, const char *text, Assembly *assembly);

// Of the instruction that was decoded or assembled last.
void witness_effects(Witness *witness, Effects *effects);

#ifdef __cplusplus
}
#endif

#endif
