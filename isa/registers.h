// One numbering of all 32-bit registers, the same on every target, and sets of them.
#ifndef ISA_REGISTERS_H
#define ISA_REGISTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    REG_S0 = 0,
    REG_VCC = 106,
    REG_VCC_HI,
    REG_TTMP0 = 108,
    REG_M0 = 124,
    REG_EXEC = 126,
    REG_EXEC_HI,
    REG_SCC = 128,
    REG_MODE, // stands for all hardware registers that s_setreg and its kin reach
    REG_FLAT_SCRATCH,
    REG_FLAT_SCRATCH_HI,
    REG_XNACK_MASK,
    REG_XNACK_MASK_HI,
    REG_TBA,
    REG_TBA_HI,
    REG_TMA,
    REG_TMA_HI,
    REG_SCALAR_END,
    REG_FILLER = 255, // no register; it pads lists, so that a fixed number of places can be read without asking
    REG_V0 = 256,
    REG_A0 = 512,
    REG_COUNT = 768,
};

static inline bool reg_is_vector(unsigned reg) { return reg >= REG_V0; }
static inline bool reg_is_agpr(unsigned reg) { return reg >= REG_A0; }
static inline bool reg_is_exec(unsigned reg) { return reg == REG_EXEC || reg == REG_EXEC_HI; }

// An SGPR or a half of VCC: it holds what was last written to it, and writing it does nothing else.
static inline bool reg_is_plain_scalar(unsigned reg) { return reg <= REG_VCC_HI; }

enum { REG_SET_WORDS = REG_COUNT / 64 };

typedef struct RegSet {
    uint64_t words[REG_SET_WORDS];
} RegSet;

static inline bool regset_has(const RegSet *set, unsigned reg) { return set->words[reg / 64] >> (reg % 64) & 1; }
static inline void regset_add(RegSet *set, unsigned reg) { set->words[reg / 64] |= UINT64_C(1) << (reg % 64); }
static inline void regset_remove(RegSet *set, unsigned reg) { set->words[reg / 64] &= ~(UINT64_C(1) << (reg % 64)); }

static inline void regset_add_range(RegSet *set, unsigned first, unsigned count) {
    for (unsigned reg = first; reg < first + count; reg++)
        regset_add(set, reg);
}

// Returns whether `set` grew.
static inline bool regset_merge(RegSet *set, const RegSet *other) {
    uint64_t added = 0;
    for (unsigned word = 0; word < REG_SET_WORDS; word++) {
        added |= other->words[word] & ~set->words[word];
        set->words[word] |= other->words[word];
    }
    return added != 0;
}

// The lowest member that is at least `from`, or REG_COUNT.
static inline unsigned regset_next(const RegSet *set, unsigned from) {
    for (; from < REG_COUNT; from = (from | 63) + 1) {
        uint64_t rest = set->words[from / 64] >> (from % 64);
        if (rest)
            return from + (unsigned)__builtin_ctzll(rest);
    }
    return REG_COUNT;
}

// A set that is quicker to add to.
typedef struct RegTally {
    bool has[REG_COUNT];
} RegTally;

static inline void reg_tally_add(RegTally *tally, const uint16_t *registers, size_t count) {
    for (size_t each = 0; each < count; each++)
        tally->has[registers[each]] = true;
}

static inline RegSet reg_tally_set(const RegTally *tally) {
    RegSet set = {0};
    for (unsigned word = 0; word < REG_SET_WORDS; word++) {
        uint64_t eights[8];
        memcpy(eights, &tally->has[64 * word], sizeof eights);
        if (!(eights[0] | eights[1] | eights[2] | eights[3] | eights[4] | eights[5] | eights[6] | eights[7]))
            continue;
        // The product has each byte's low bit in its top byte.
#pragma GCC unroll 8
        for (unsigned each = 0; each < 8; each++)
            set.words[word] |= eights[each] * UINT64_C(0x0102040810204080) >> 56 << 8 * each;
    }
    regset_remove(&set, REG_FILLER);
    return set;
}

// Adds the tally's registers to `set`, and empties it.
static inline void reg_tally_move(RegTally *tally, RegSet *set) {
    RegSet added = reg_tally_set(tally);
    regset_merge(set, &added);
    *tally = (RegTally){0};
}

#endif
