#include "verify/focus.h"

// Enough for copies of copies, and for a copy round a loop.
enum { COPY_ROUNDS = 2 };

typedef LIST(Digest *) Digests;

static void tally(const Code *code, int step) {
    for (const Inst **inst = code->insts, **end = inst + code->count; inst < end; inst++)
        inst_digest(*inst)->tally = (int16_t)(inst_digest(*inst)->tally + step);
}

// Adds the odd instructions to `odd`, and the vector moves to `moves` unless that is NULL.
static void mark_odd(Arena *arena, Side *side, Digests *odd, Digests *moves) {
    const Inst **insts = side->code.insts;
    bool *is_odd = NEW(arena, bool, side->code.count);
    for (uint32_t index = 0, count = side->code.count; index < count; index++) {
        Digest *digest = inst_digest(insts[index]);
        if (digest->tally) {
            is_odd[index] = true;
            *PUSH(arena, odd) = digest;
        }
        if (moves && (~digest->flags & (FOOT_UNDERSTOOD | FOOT_READS_EXEC)) == 0)
            *PUSH(arena, moves) = digest;
    }
    side->is_odd = is_odd;
}

static void watch_sources(Focus *focus, Digests moves) {
    for (unsigned round = 0; round < COPY_ROUNDS; round++) {
        for (size_t each = moves.count; each--;) {
            const Digest *move = moves.items[each];
            if (focus->watched.has[digest_writes(move)[0]] ||
                focus->watched.has[digest_writes(move)[move->write_count - 1]])
                reg_tally_add(&focus->watched, digest_words(move), move->read_count);
        }
    }
}

// The same for an opcode's shorter and mirrored forms.
static OpcodeId family_of(const Target *target, OpcodeId op) {
    OpcodeId general = opcode_variant(target, op, VARIANT_GENERAL);
    general = general ? general : op;
    OpcodeId swapped = opcode_variant(target, general, VARIANT_SWAPPED);
    return swapped && swapped < general ? swapped : general;
}

// The first `of_a` of the odd instructions are A's.
static void find_recomputed(Arena *arena, const Target *target, Digests odd, size_t of_a, Focus *focus) {
    uint16_t *families = NEW_RAW(arena, uint16_t, odd.count);
    int32_t *surplus = NEW_RAW(arena, int32_t, OP_COUNT);
    for (size_t each = 0; each < odd.count; each++) {
        bool is_opaque = (odd.items[each]->flags & (FOOT_PURE | FOOT_UNDERSTOOD)) == FOOT_PURE;
        families[each] = !is_opaque ? OP_none : (uint16_t)family_of(target, (OpcodeId)odd.items[each]->inst.op);
        surplus[families[each]] = 0;
    }
    for (size_t each = 0; each < odd.count; each++)
        surplus[families[each]] += each < of_a ? 1 : -1;
    for (size_t each = 0; each < of_a; each++)
        if (families[each] && surplus[families[each]] > 0)
            focus->is_recomputed[odd.items[each]->inst.op] = focus->is_recomputed[families[each]] = true;
}

void focus_find(Arena *arena, Side *a, Side *b, Focus *focus) {
    Digests odd = {0};
    Digests moves = {0};
    tally(&a->code, 1);
    tally(&b->code, -1);
    mark_odd(arena, a, &odd, &moves);
    size_t of_a = odd.count;
    mark_odd(arena, b, &odd, NULL);
    for (size_t each = 0; each < odd.count; each++) {
        Digest *digest = odd.items[each];
        digest->tally = 0;
        reg_tally_add(&focus->watched, digest_words(digest), digest_word_count(digest));
    }
    watch_sources(focus, moves);
    find_recomputed(arena, &a->code.target, odd, of_a, focus);
}
