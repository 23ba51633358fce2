// Passes over a stretch that is the same on both sides without saying what it computes.
//
// The same instruction, under the same EXEC and with equal inputs, gives equal results. So each result can be a new
// symbol that both sides share. That forgets how it came about, which few proofs need; those try again without
// skimming.
#include "verify/walk.h"

enum { READ_DEPTH = 8 };

typedef struct Skim {
    Prover *prover;
    State *state;
    Id exec;
    uint32_t index, position; // of the instruction, in A and in B
} Skim;

// Some of its inputs are different terms. False if the instruction needs a closer look.
static bool claim_inputs(const Skim *skim, const Digest *digest, Manner manner) {
    Prover *prover = skim->prover;
    Terms *terms = &prover->terms;
    Id lanes = manner & MANNER_LANE_BY_LANE ? skim->exec : ALL_LANES;
    for (const uint16_t *reg = digest_words(digest); reg < digest_writes(digest); reg++) {
        Id a = *state_register(prover, skim->state, SIDE_A, *reg);
        Id b = *state_register(prover, skim->state, SIDE_B, *reg);
        if (a == b)
            continue;
        if (!reg_is_vector(*reg))
            return false;
        const Term *first = term_at(terms, a);
        const Term *second = term_at(terms, b);
        if (first->kind == TERM_CHOICE && second->kind == TERM_CHOICE && first->args[0] == lanes &&
            second->args[0] == lanes && first->args[1] == second->args[1])
            continue;
        Equality *claimed = &prover->last_claimed[prover->problem->slots[*reg]];
        if (claimed->a == a && claimed->b == b && claimed->lanes == lanes)
            continue;
        *claimed = (Equality){a, b, lanes};
        a = term_within(terms, a, lanes, READ_DEPTH);
        b = term_within(terms, b, lanes, READ_DEPTH);
        claim(prover, (Equality){a, b, lanes}, (Origin){{skim->index, skim->position}, *reg, GUESS_NONE});
    }
    return true;
}

// Whether what it computes is worth knowing.
static inline bool is_in_focus(const Focus *focus, const Digest *digest, Manner manner) {
    return focus->is_recomputed[digest->inst.op] ||
           ((manner & MANNER_UNDERSTOOD) && (focus->watched.has[digest_writes(digest)[0]] ||
                                             focus->watched.has[digest_writes(digest)[digest->write_count - 1]]));
}

static inline bool reads_differ(const uint16_t *slots, const Id *a, const Id *b, const Digest *digest) {
    Id difference = 0;
    for (const uint16_t *reg = digest_words(digest), *end = digest_writes(digest); reg < end; reg++)
        difference |= a[slots[*reg]] ^ b[slots[*reg]];
    return difference;
}

// Where the sides agree on the other lanes and nobody will ask about them, one symbol stands for those too.
static inline void write_symbols(const Skim *skim, Id *a, Id *b, const Digest *digest) {
    Prover *prover = skim->prover;
    const Problem *problem = prover->problem;
    for (const uint16_t *reg = digest_writes(digest), *end = reg + digest->write_count; reg < end; reg++) {
        size_t slot = problem->slots[*reg];
        Id symbol = fresh_symbol(prover, skim->index, *reg);
        if (!reg_is_vector(*reg) || (a[slot] == b[slot] && !problem->focus.watched.has[*reg]))
            a[slot] = b[slot] = symbol;
        else
            terms_overwrite(&prover->terms, skim->exec, symbol, &a[slot], &b[slot]);
    }
}

uint32_t skim(Walk *walk, State *state, uint32_t index, uint32_t end) {
    const Problem *problem = walk->problem;
    Id *a = state->registers[SIDE_A];
    Id *b = state->registers[SIDE_B];
    size_t exec = problem->slots[REG_EXEC];
    size_t last_exec_word = exec + walk->prover->terms.mask_words - 1;
    uint32_t position = state->position;
    if (walk->a->code.insts[index] != walk->b->code.insts[position] || !(walk->a->manners[index] & MANNER_SKIMMED) ||
        a[exec] != b[exec] || a[last_exec_word] != b[last_exec_word])
        return index;
    Skim at = {walk->prover, state, state_exec(walk->prover, state, SIDE_A), index, position};
    bool owes = wait_counts_weaker(state->given, state->owed) != COUNTER_COUNT;
    bool has_effect = false;
    for (; index < end; index++, position++) {
        const Inst *inst = walk->a->code.insts[index];
        const Digest *digest = inst_digest(inst);
        Manner manner = (Manner)(walk->a->manners[index] & walk->b->manners[position]);
        if (inst != walk->b->code.insts[position] || !(manner & MANNER_SKIMMED) ||
            is_unreached_join(walk, state, position))
            break;
        if (manner_step(manner) == STEP_PURE ? is_in_focus(&problem->focus, digest, manner)
                                             : owes || problem->has_racy_registers)
            break;
        at.index = index;
        at.position = position;
        if (reads_differ(problem->slots, a, b, digest) && !claim_inputs(&at, digest, manner))
            break;
        write_symbols(&at, a, b, digest);
        has_effect |= manner_step(manner) == STEP_EFFECT;
        problem->partners[position] = index;
    }
    if (position == state->position)
        return index;
    if (has_effect) {
        state->owed = state->given = wait_counts_any();
        state->doubt = GUESS_NONE;
    }
    state->log_from = state->log_to;
    state->unread_lanes = NO_LANES;
    move_b(state, position);
    return index;
}
