// Where the decoder differs from LLVM's disassembler on purpose. docs/targets.md gives the reasons.
#ifndef TESTS_LLVM_DIFFERENCES_H
#define TESTS_LLVM_DIFFERENCES_H

#include "decode/print.h"
#include "tests/llvm/witness.h"

typedef struct Word {
    uint8_t bytes[WITNESS_BYTES];
} Word;

// What the two decoders say of one word.
typedef struct Hearing {
    const Target *target;
    Witness *witness;
    Word word;
    Testimony theirs;
    bool accepted;
    Inst inst;
    char text[MAX_INST_TEXT];
} Hearing;

// Asks both about `word`.
void hear(Hearing *hearing);

// On validity, length and text.
bool agree(const Hearing *hearing);

typedef struct Difference {
    const char *name;
    bool (*applies)(const Hearing *hearing);
} Difference;

enum { DIFFERENCE_COUNT = 8 };
extern const Difference differences[DIFFERENCE_COUNT];

// The first that explains a disagreement, or DIFFERENCE_COUNT.
unsigned find_difference(const Hearing *hearing);

#endif
