#include "analysis/footprints.h"

static unsigned flags_at(const Site *site, unsigned flags) {
    if (site_is_plain(site))
        return flags;
    if (site->flow == FLOW_CALL || site->flow == FLOW_RETURN)
        flags |= FOOT_ANY_SCALAR | FOOT_ANY_VECTOR;
    // An instruction there may be skipped, so that even its scalar results may keep their old values.
    if (site->flags & SITE_INDEXED)
        flags |= FOOT_ANY_VECTOR | FOOT_PARTIAL;
    // The literals of an address computation change with the layout, and the linker's are not there yet.
    if (site->flow != FLOW_NEXT || (site->flags & (SITE_PC_RELATIVE | SITE_RELOCATED | SITE_INDEXED)))
        flags = (flags & ~(unsigned)(FOOT_NAMEABLE | FOOT_UNDERSTOOD | FOOT_ARITHMETIC | FOOT_DUAL)) | FOOT_FIXED;
    return site->flow == FLOW_BRANCH ? flags | FOOT_BRANCHES : flags;
}

// `words` receives its slots.
static inline Footprint footprint_of(const Footprints *footprints, const Digest *digest, const uint16_t *registers,
                                     uint16_t *restrict words) {
#pragma GCC unroll 8
    for (size_t word = 0; word < SURE_WORDS; word++)
        words[word] = footprints->slot[registers[word]];
    for (size_t word = SURE_WORDS, count = digest_word_count(digest); word < count; word++)
        words[word] = footprints->slot[registers[word]];
    return (Footprint){digest->shape, 0, digest->flags, digest->read_count, digest->write_count};
}

// The words have room for it.
static inline __attribute__((always_inline)) void append(Footprints *footprints, const Code *code, uint32_t index) {
    const Inst *inst = code->insts[index];
    size_t first = footprints->words.count;
    Footprint footprint =
        footprint_of(footprints, inst_digest(inst), digest_words(inst_digest(inst)), footprints->words.items + first);
    footprint.first_word = (uint32_t)first;
    footprint.flags = (uint16_t)flags_at(&code->sites[index], footprint.flags);
    footprints->words.count = first + footprint.read_count + footprint.write_count;
    if ((footprint.flags & FOOT_WRITES_EXEC) && inst_meaning(inst) == MEANS_NOT)
        footprints->inverts_exec = true;
    footprints->of[index] = footprint;
}

// Returns how many words the instructions have.
static size_t assign_slots(const Code *code, Footprints *footprints) {
    RegTally named = {.has = {[REG_EXEC] = true,
                              [REG_EXEC_HI] = true,
                              [REG_VCC] = true,
                              [REG_VCC_HI] = true,
                              [REG_SCC] = true,
                              [REG_M0] = true,
                              [REG_MODE] = true}};
    size_t word_count = 0;
    unsigned marks = 0;
    for (const Inst **inst = code->insts, **end = inst + code->count; inst < end; inst++) {
        const Digest *digest = inst_digest(*inst);
        tally_words(&named, digest);
        word_count += digest_word_count(digest);
        marks |= digest->marks;
    }
    footprints->is_misaligned = marks & MARK_MISALIGNED;
    footprints->named = reg_tally_set(&named);
    unsigned count = 1;
    for (unsigned reg = 0; (reg = regset_next(&footprints->named, reg)) < REG_COUNT; reg++) {
        footprints->register_in[count] = (uint16_t)reg;
        footprints->slot[reg] = (uint16_t)count++;
        if (!reg_is_vector(reg))
            footprints->first_vgpr = (uint16_t)count;
    }
    footprints->slot_count = (uint16_t)((count + SLOT_GROUP - 1) / SLOT_GROUP * SLOT_GROUP);
    return word_count;
}

void footprints_find(Arena *arena, const Code *code, Footprints *footprints) {
    *footprints = (Footprints){.arena = arena, .of = NEW_RAW(arena, Footprint, code->count)};
    size_t word_count = assign_slots(code, footprints);
    footprints->words.capacity = word_count + word_count / 4 + 2 * (size_t)MAX_DIGEST_WORDS;
    footprints->words.items = NEW_RAW(arena, uint16_t, footprints->words.capacity);
    for (uint32_t index = 0, count = code->count; index < count; index++)
        append(footprints, code, index);
}

void footprints_update(Footprints *footprints, const Code *code, uint32_t index) {
    if (footprints->words.capacity - footprints->words.count < MAX_DIGEST_WORDS)
        footprints->words.items = arena_enlarge(footprints->arena, footprints->words.items, footprints->words.count,
                                                &footprints->words.capacity, sizeof(uint16_t));
    append(footprints, code, index);
}

Footprint footprint_alone(const Footprints *footprints, const Inst *inst, uint16_t words[MAX_DIGEST_WORDS]) {
    Digest digest;
    uint16_t registers[MAX_DIGEST_WORDS];
    digest.inst = *inst;
    digest_fill(&digest, registers);
    return footprint_of(footprints, &digest, registers, words);
}
