// What each instruction reads and writes, word by word, in the flat form that the walks over a function run on.
// The registers that the function names are numbered without gaps, as slots, so that a block's state stays small.
#ifndef ANALYSIS_FOOTPRINTS_H
#define ANALYSIS_FOOTPRINTS_H

#include "base/arena.h"
#include "isa/code.h"

// An instruction that writes more words than this has no named results.
enum { MAX_RESULT_WORDS = 8 };

typedef enum FootprintFlag {
    FOOT_PURE = 1 << 0,
    FOOT_READS_EXEC = 1 << 1, // a vector instruction's implicit read, which is not among its words
    FOOT_WRITES_EXEC = 1 << 2,
    FOOT_READS_ALL_LANES = 1 << 3,
    FOOT_WRITES_ALL_LANES = 1 << 4,
    FOOT_PARTIAL = 1 << 5,
    FOOT_ANY_VECTOR = 1 << 6, // may read and write vector registers that it does not name
    FOOT_ANY_SCALAR = 1 << 7,
    FOOT_FIXED = 1 << 8,       // its operands must stay as they are
    FOOT_NAMEABLE = 1 << 9,    // its results follow from `shape` and the words that it reads
    FOOT_UNDERSTOOD = 1 << 10, // and its Meaning may say more
    FOOT_SEES_MASK = 1 << 11,  // a vector instruction with a scalar result, which depends on EXEC
    FOOT_BRANCHES = 1 << 12,   // on a condition
    FOOT_DUAL = 1 << 13,
} FootprintFlag;

typedef struct Footprint {
    uint64_t shape;      // a fingerprint of everything but the registers
    uint32_t first_word; // in Footprints.words: its reads, then its writes, each in the order of its operands
    uint16_t flags;      // FootprintFlag bits
    uint8_t read_count, write_count;
} Footprint;

typedef struct Footprints {
    Arena *arena;
    Footprint *of; // for each instruction
    LIST(uint16_t) words;
    // Slots rise with register numbers, so an operand's are neighbours. Registers that are not named share slot 0.
    uint16_t slot[REG_COUNT];
    uint16_t slot_count; // a multiple of SLOT_GROUP
    uint16_t first_vgpr;
    RegSet named;
    bool inverts_exec;  // an s_not does or did; without one there is no set-inactive
    bool is_misaligned; // a scalar tuple is, and the hardware would use other registers than it names
} Footprints;

enum { SLOT_GROUP = 4 };

// EXEC, VCC, SCC, M0 and MODE always have a slot.
void footprints_find(Arena *arena, const Code *code, Footprints *footprints);

// After an instruction has changed, to one whose registers all have slots.
void footprints_update(Footprints *footprints, const Code *code, uint32_t index);

static inline const uint16_t *footprint_reads(const Footprints *footprints, const Footprint *footprint) {
    return footprints->words.items + footprint->first_word;
}

static inline const uint16_t *footprint_writes(const Footprints *footprints, const Footprint *footprint) {
    return footprint_reads(footprints, footprint) + footprint->read_count;
}

// Whether an operand's read is among an instruction's words.
static inline bool operand_is_listed(const Inst *inst, const Operand *operand) {
    return operand_reads(operand) &&
           (operand->reg != REG_EXEC || !(operand->access & ACCESS_IMPLICIT) || inst_unit(inst) <= UNIT_CONTROL);
}

// The footprint of an instruction outside the function, such as half of a VOPD pair. `words` receives its slots.
enum { MAX_FOOTPRINT_WORDS = 2 * UINT8_MAX };
Footprint footprint_alone(const Footprints *footprints, const Inst *inst, uint16_t words[MAX_FOOTPRINT_WORDS]);

#endif
