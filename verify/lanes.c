// The scalar in one lane of a vector register. Compilers spill masks there, and what is known of a mask must come back
// with it, across joins too.
#include "verify/prover.h"

// How many writes of other lanes a read looks through.
enum { LANE_WRITE_DEPTH = 512 };
enum { KEY_LANE = 1 << 29 };

typedef struct LaneRead {
    Prover *prover;
    unsigned lane;
    Id mask;
} LaneRead;

static Id unknown_lane(const LaneRead *read, Id vector) {
    Term unknown = {.kind = TERM_OPERATION,
                    .flags = TERM_IS_SCALAR,
                    .tag = SHAPE_READ_LANE + read->lane,
                    .args = {vector, read->mask}};
    return term_intern(&read->prover->terms, &unknown);
}

// At a loop's head, B is guessed to have there what A has.
static Id lane_of_leaf(const LaneRead *read, Id vector) {
    Term term = *term_at(&read->prover->terms, vector);
    if (term.kind != TERM_PHI || !term.args[PHI_TWIN])
        return unknown_lane(read, vector);
    const Loop *loop = &read->prover->loops.items[term.tag];
    Guess guess = guess_of(GUESS_SAME_LANE, loop->header, read->lane * REG_COUNT + term.args[PHI_REGISTER]);
    if (!may_guess(read->prover, guess))
        return unknown_lane(read, vector);
    claim(read->prover, (Equality){term.args[PHI_TWIN], vector, read->mask},
          loop_origin(read->prover, loop, term.args[PHI_REGISTER], guess));
    return unknown_lane(read, term.args[PHI_TWIN]);
}

// The key under which the answer for a vector is kept, once writes of other lanes are out of the way.
static Id question_of(const LaneRead *read, Id vector) {
    Terms *terms = &read->prover->terms;
    return term_key(terms, KEY_LANE + read->lane, term_within(terms, vector, read->mask, LANE_WRITE_DEPTH), NO_TERM,
                    NO_TERM);
}

// Answers the question, or returns another that must be answered first.
static Id try_lane(const LaneRead *read, Id question) {
    Terms *terms = &read->prover->terms;
    Id vector = term_at(terms, question)->args[0];
    Term term = *term_at(terms, vector);
    Id answer = vector;
    if (!(term.flags & (TERM_IS_SCALAR | TERM_IS_JOIN))) {
        answer = lane_of_leaf(read, vector);
    } else if (!(term.flags & TERM_IS_SCALAR)) {
        Id arms[2];
        for (unsigned arm = 0; arm < 2; arm++) {
            Id part = question_of(read, term.args[1 + arm]);
            if (!(arms[arm] = term_at(terms, part)->link))
                return part;
        }
        answer = term_choice(terms, term.args[0], arms[0], arms[1], NO_TERM, true);
    }
    terms->items[question].link = answer;
    return NO_TERM;
}

Id lane_value(Prover *prover, Id vector, unsigned lane) {
    LaneRead read = {prover, lane, mask_of_lane(&prover->terms, lane)};
    Id question = question_of(&read, vector);
    for (Id wanted = question; !term_at(&prover->terms, question)->link;) {
        Id part = try_lane(&read, wanted);
        if (part)
            *PUSH(prover->problem->arena, &prover->pending) = wanted;
        if (part || prover->pending.count)
            wanted = part ? part : prover->pending.items[--prover->pending.count];
    }
    return term_at(&prover->terms, question)->link;
}
