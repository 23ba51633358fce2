// Runs A's blocks once each, in reverse postorder, and takes B along.
//
// B has no blocks of its own here. It stands still until A comes to an effect, a branch, a join or a loop, and then
// runs up to its own. So A may have branches and joins that B lacks, and B may have jumps of its own.
#include "verify/prover.h"

#include "decode/print.h"

#include <string.h>

// How many of A's operations B may still owe after a jump.
enum { MAX_CARRIED = 128 };

typedef struct Walk {
    Prover *prover;
    Problem *problem;
    const Side *a, *b;
    State **arrivals; // for each block of A, a list
    uint32_t *loops;  // for each header of A, its place in Prover.loops
    // For each instruction of B, its distance from the start of the last path marked, plus `mark_base`.
    uint64_t *marks, mark_base;
} Walk;

static bool is_stop(const Side *side, uint32_t index) { return side->steps[index] >= STEP_BRANCH; }

static uint32_t next_of(const Side *side, uint32_t index) {
    return side->code.sites[index].flow == FLOW_JUMP ? side->code.sites[index].target : index + 1;
}

static bool refuse_flow(const Walk *walk, uint32_t index_a, uint32_t index_b, const char *how) {
    char texts[SIDE_COUNT][MAX_INST_TEXT];
    print_inst(walk->problem->target, &walk->a->code.insts[index_a], NULL, texts[SIDE_A]);
    print_inst(walk->problem->target, &walk->b->code.insts[index_b], NULL, texts[SIDE_B]);
    return refuse(walk->problem, walk->prover->proof, index_a, index_b, "%s: A has `%s`, B has `%s`", how,
                  texts[SIDE_A], texts[SIDE_B]);
}

// A branch is taken if `tested` is nonzero, or if it is zero.
typedef struct Test {
    Id tested; // 0 or 1; NO_TERM if it asks the debugger
    bool when_zero;
    Id mask; // that it tests, or NO_TERM
} Test;

static Test test_of(Prover *prover, const State *state, unsigned side, uint32_t index) {
    Terms *terms = &prover->terms;
    Condition condition = (Condition)inst_opcode(&prover->problem->sides[side].code.insts[index])->condition;
    Test test = {.when_zero = condition == WHEN_SCC0 || condition == WHEN_VCCZ || condition == WHEN_EXECZ};
    if (condition == WHEN_SCC0 || condition == WHEN_SCC1)
        test.tested = *state_register(prover, state, side, REG_SCC);
    else if (condition == WHEN_VCCZ || condition == WHEN_VCCNZ)
        test.mask = mask_of_value(prover, state_scalar(prover, state, side, REG_VCC, terms->mask_words));
    else if (condition == WHEN_EXECZ || condition == WHEN_EXECNZ)
        test.mask = state_exec(prover, state, side);
    if (test.mask)
        test.tested = term_nonzero(terms, mask_value(terms, test.mask));
    return test;
}

static bool is_decided(Test test) { return test.tested == TERM_ZERO || test.tested == TERM_ONE; }

// Where a branch leads if its test finds zero, or does not.
static uint32_t way_of(const Side *side, uint32_t index, Test test, bool is_zero) {
    return test.when_zero == is_zero ? side->code.sites[index].target : index + 1;
}

static void move_b(State *state, uint32_t position) {
    state->position = position;
    state->has_moved = true;
}

// Runs B up to `goal`, or to the next effect or open branch. A loop with neither runs out of fuel.
static void run_b(Walk *walk, State *state, uint32_t goal) {
    Prover *prover = walk->prover;
    const Side *b = walk->b;
    while (state->position != goal && --prover->terms.fuel >= 0) {
        uint32_t index = state->position;
        Step step = (Step)b->steps[index];
        if (step == STEP_PURE) {
            compute(prover, state, SIDE_B, index);
        } else if (step == STEP_WAIT) {
            state->given = wait_counts_both(state->given, wait_counts(walk->problem->target, &b->code.insts[index]));
        } else if (step == STEP_EFFECT) {
            return;
        } else if (step == STEP_BRANCH) {
            Test test = test_of(prover, state, SIDE_B, index);
            if (!is_decided(test))
                return;
            move_b(state, way_of(b, index, test, test.tested == TERM_ZERO));
            continue;
        }
        move_b(state, next_of(b, index));
    }
}

// The effect or branch that B comes to next, or any place in a loop that has neither.
static uint32_t stop_of_b(Walk *walk, uint32_t position) {
    for (uint32_t left = walk->b->code.count; left && !is_stop(walk->b, position); left--, walk->prover->terms.fuel--)
        position = next_of(walk->b, position);
    return position;
}

// Whether B's paths join here, and A has yet to come to that join.
static bool is_unreached_join(const Walk *walk, const State *state, uint32_t position) {
    return walk->b->joins[position] && position != state->arrival;
}

static bool lies_past_join(const Walk *walk, const State *state, uint32_t stop) {
    uint32_t at = state->position;
    while (at != stop && !is_unreached_join(walk, state, at))
        at = next_of(walk->b, at);
    return is_unreached_join(walk, state, at);
}

// What the branch at which B will stop would test. B stays where it is.
static Test try_b(Walk *walk, const State *state, uint32_t branch) {
    Prover *prover = walk->prover;
    State *trial = state_copy(prover, state);
    prover->is_trial = true;
    run_b(walk, trial, branch);
    Test test = test_of(prover, trial, SIDE_B, branch);
    prover->is_trial = false;
    state_free(prover, trial);
    return test;
}

// What B has given counts for what A has asked so far, whatever a join makes of it.
static void settle_waits(State *state) {
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++)
        if (state->given.of[counter] <= state->owed.of[counter])
            state->owed.of[counter] = ANY_COUNT;
}

static bool return_to_header(Walk *walk, State *state, uint32_t from, uint32_t header) {
    Loop *loop = &walk->prover->loops.items[walk->loops[header]];
    uint32_t goal = loop->head->position;
    // Unless B goes round as well, A could loop for ever where B goes on.
    if (!state->has_moved && state->position == goal && !is_stop(walk->b, goal))
        run_b(walk, state, next_of(walk->b, goal));
    if (!state->has_moved && state->position == goal && next_of(walk->b, goal) == goal)
        move_b(state, goal);
    run_b(walk, state, goal);
    if (state->position != goal || !state->has_moved)
        return refuse_flow(walk, from, state->position, "only A loops here");
    settle_waits(state);
    require_waits(walk->prover, loop->head->owed, state, from);
    loop_return(walk->prover, &walk->prover->loops.items[walk->loops[header]], state, from);
    return true;
}

// Takes the state along an edge from instruction `from` of A to instruction `to`.
static bool follow(Walk *walk, State *state, uint32_t from, uint32_t to) {
    const Cfg *cfg = &walk->a->cfg;
    uint32_t next = cfg->block_of[to];
    if (cfg->blocks[next].rank > cfg->blocks[cfg->block_of[from]].rank) {
        state->next = walk->arrivals[next];
        walk->arrivals[next] = state;
        return true;
    }
    if (walk->loops[next] == NO_INDEX)
        return refuse_flow(walk, from, state->position, "a loop is only entered in its middle");
    return return_to_header(walk, state, from, next);
}

static bool stands_at_like_branch(const Walk *walk, const State *state, uint32_t index) {
    OpcodeId op = (OpcodeId)walk->a->code.insts[index].op;
    OpcodeId own = (OpcodeId)walk->b->code.insts[state->position].op;
    return own == op || own == opcode_variant(walk->problem->target, op, VARIANT_INVERSE);
}

// Whether a branch has a counterpart is a guess. If the walk then fails, the next attempt takes the other view.
static bool judge(const Walk *walk, State *state, uint32_t index, bool seems_so) {
    Guess guess = guess_of(GUESS_BRANCH, index, 0);
    if (!may_guess(walk->prover, guess))
        return !seems_so;
    state->doubt = guess;
    return seems_so;
}

// Whether the branch that B comes to next is this one's. B may lack one that skips only pure instructions, or effects
// that are never reached.
static bool has_counterpart(Walk *walk, State *state, uint32_t index, Test test) {
    uint32_t stop = stop_of_b(walk, state->position);
    bool is_silent = side_branch_is_silent(walk->a, index);
    if (walk->b->steps[stop] != STEP_BRANCH || (is_silent && !side_branch_is_silent(walk->b, stop)))
        return false;
    if (walk->a->branch_count == walk->b->branch_count || (!is_silent && !walk->problem->is_thorough))
        return true;
    if (lies_past_join(walk, state, stop))
        return judge(walk, state, index, false);
    Id tested = try_b(walk, state, stop).tested;
    return judge(walk, state, index,
                 terms_look_alike(&walk->prover->terms, test.tested, tested) ||
                     stands_at_like_branch(walk, state, index));
}

// Whether B's next branch stands for A's, which always leads to `next`.
static bool keeps_decided_branch(Walk *walk, State *state, uint32_t index, uint32_t next) {
    const Side *a = walk->a;
    uint32_t stop = stop_of_b(walk, state->position);
    if (walk->b->steps[stop] != STEP_BRANCH)
        return false;
    if (lies_past_join(walk, state, stop))
        return judge(walk, state, index, false);
    uint32_t block = a->cfg.block_of[next];
    if (a->cfg.blocks[block].first == next && a->steps[a->stops[block]] == STEP_EFFECT &&
        !side_branch_is_silent(walk->b, stop))
        return true;
    if (is_decided(try_b(walk, state, stop)))
        return true;
    return judge(walk, state, index, stands_at_like_branch(walk, state, index));
}

// Runs B to its branch, and claims that it tests what A's does.
static bool match_branch(Walk *walk, State *state, uint32_t index, Test test, Test *own) {
    run_b(walk, state, stop_of_b(walk, state->position));
    uint32_t branch = state->position;

    *own = test_of(walk->prover, state, SIDE_B, branch);
    const Inst *inst = &walk->b->code.insts[branch];
    if ((!test.tested || !own->tested) && walk->a->code.insts[index].op != inst->op)
        return refuse_flow(walk, index, branch, "different branches");
    // Each then goes its own way, whether or not they correspond.
    if (is_decided(test) && is_decided(*own))
        return true;
    Condition condition = (Condition)inst_opcode(inst)->condition;
    unsigned reg = !own->mask ? REG_SCC : condition == WHEN_VCCZ || condition == WHEN_VCCNZ ? REG_VCC : REG_EXEC;
    bool on_masks = test.mask && own->mask;
    claim(walk->prover, (Equality){on_masks ? test.mask : test.tested, on_masks ? own->mask : own->tested, ALL_LANES},
          (Origin){{index, branch}, (uint16_t)reg, GUESS_NONE});
    walk->problem->partners[branch] = index;
    state->log_from = state->log_to;
    return true;
}

static void pass_with_b(Walk *walk, State *state, Test own, bool is_zero) {
    move_b(state, way_of(walk->b, state->position, own, is_decided(own) ? own.tested == TERM_ZERO : is_zero));
}

// `own` is B's test, or has no term if B does not branch here.
static bool take_one_way(Walk *walk, State *state, uint32_t index, Test test, Test own) {
    bool is_zero = (is_decided(test) ? test : own).tested == TERM_ZERO;
    if (own.tested)
        pass_with_b(walk, state, own, is_zero);
    *PUSH(walk->problem->arena, &walk->prover->decisions) = (Decision){index, test.when_zero == is_zero};
    return follow(walk, state, index, way_of(walk->a, index, test, is_zero));
}

static void pass_pruned_branch(Walk *walk, State *state, uint32_t index) {
    Test test = test_of(walk->prover, state, SIDE_A, index);
    bool is_taken = walk->a->code.sites[index].flow == FLOW_JUMP;
    Test forced = {is_taken == test.when_zero ? TERM_ZERO : TERM_ONE, test.when_zero, NO_TERM};
    claim(walk->prover, (Equality){test.tested, forced.tested, ALL_LANES},
          (Origin){{index, state->position}, NO_REGISTER, GUESS_NONE});
    Test own = {0};
    if (keeps_decided_branch(walk, state, index, next_of(walk->a, index)) &&
        match_branch(walk, state, index, forced, &own))
        pass_with_b(walk, state, own, forced.tested == TERM_ZERO);
}

static bool take_branch(Walk *walk, State *state, uint32_t index) {
    Prover *prover = walk->prover;
    Test test = test_of(prover, state, SIDE_A, index);
    Test own = {0};
    bool is_shared = is_decided(test) ? keeps_decided_branch(walk, state, index,
                                                             way_of(walk->a, index, test, test.tested == TERM_ZERO))
                                      : has_counterpart(walk, state, index, test);
    if (is_shared && !match_branch(walk, state, index, test, &own))
        return false;
    if (is_decided(test) || is_decided(own))
        return take_one_way(walk, state, index, test, own);
    State *if_zero = state_copy(prover, state);
    if (test.mask)
        if_zero->fact = mask_not(&prover->terms, test.mask);
    if (is_shared) {
        move_b(if_zero, way_of(walk->b, state->position, own, true));
        move_b(state, way_of(walk->b, state->position, own, false));
    }
    return follow(walk, if_zero, index, way_of(walk->a, index, test, true)) &&
           follow(walk, state, index, way_of(walk->a, index, test, false));
}

// Where B's ways from the positions of all these states first run together, or NO_INDEX.
static uint32_t find_meeting(Walk *walk, const State *states) {
    const Side *b = walk->b;
    if (!walk->marks)
        walk->marks = NEW(walk->problem->arena, uint64_t, b->code.count);
    uint64_t first = ++walk->mark_base;
    for (uint32_t at = states->position; walk->marks[at] < first; at = next_of(b, at)) {
        walk->marks[at] = walk->mark_base++;
        if (is_stop(b, at) || --walk->prover->terms.fuel < 0)
            break;
    }
    uint32_t meeting = states->position;
    for (const State *state = states->next; state; state = state->next) {
        uint32_t at = state->position;
        for (; walk->marks[at] < first; at = next_of(b, at))
            if (is_stop(b, at) || --walk->prover->terms.fuel < 0)
                return NO_INDEX;
        meeting = walk->marks[at] > walk->marks[meeting] ? at : meeting;
    }
    return meeting;
}

// A gate is all lanes or none, by which way execution came. It can only be set if that way's fact holds.
static void merge_state(Prover *prover, State *merged, const State *other) {
    Terms *terms = &prover->terms;
    Term unknown = {.kind = TERM_SYMBOL, .flags = TERM_IS_BITS, .tag = NO_INDEX};
    Id gate = mask_and(terms, other->fact, mask_variable(terms, term_add(terms, &unknown)));
    Id *const *into = merged->registers;
    Id *const *from = other->registers;
    for (uint32_t slot = 0; slot < prover->problem->slot_count; slot++) {
        if (into[SIDE_A][slot] == from[SIDE_A][slot] && into[SIDE_B][slot] == from[SIDE_B][slot])
            continue;
        bool agree = into[SIDE_A][slot] == into[SIDE_B][slot] && from[SIDE_A][slot] == from[SIDE_B][slot];
        Id in_a = into[SIDE_A][slot] = term_choice(terms, gate, from[SIDE_A][slot], into[SIDE_A][slot], NO_TERM, true);
        into[SIDE_B][slot] =
            agree ? in_a : term_choice(terms, gate, from[SIDE_B][slot], into[SIDE_B][slot], in_a, true);
    }
    merged->fact = ALL_LANES;
    merged->unread_lanes = NO_LANES;
    merged->doubt = merged->doubt ? merged->doubt : other->doubt;
    merged->has_moved &= other->has_moved;
    merged->owed = wait_counts_both(merged->owed, other->owed);
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++)
        if (other->given.of[counter] > merged->given.of[counter])
            merged->given.of[counter] = other->given.of[counter];
}

static State *join(Walk *walk, State *states, uint32_t index) {
    uint32_t meeting = states->position;
    for (const State *state = states; state && meeting == states->position; state = state->next) {
        if (state->position != meeting) {
            meeting = find_meeting(walk, states);
            break;
        }
    }
    State *merged = states;
    for (State *state = states; state; state = state->next) {
        run_b(walk, state, meeting);
        meeting = meeting == NO_INDEX ? state->position : meeting;
        if (state->position != meeting) {
            refuse_flow(walk, index, state->position, "paths join only in A");
            for (state = states; state; state = state->next)
                if (state->doubt)
                    *PUSH(walk->problem->arena, &walk->prover->wrong) = state->doubt;
            return NULL;
        }
        settle_waits(state);
        merged = state->fact == ALL_LANES ? state : merged;
    }
    for (State *next = NULL; states; states = next) {
        next = states->next;
        if (states != merged) {
            merge_state(walk->prover, merged, states);
            state_free(walk->prover, states);
        }
    }
    return merged;
}

// Where B's loop starts, as far as can be seen from here.
static uint32_t find_header_of_b(Walk *walk, const State *state, bool is_irreducible) {
    const Cfg *cfg = &walk->b->cfg;
    uint32_t join_place = NO_INDEX;
    for (uint32_t at = state->position; --walk->prover->terms.fuel >= 0; at = next_of(walk->b, at)) {
        const Block *block = &cfg->blocks[cfg->block_of[at]];
        // If B has not moved, it stands at the header of the loop around this one.
        if (block->first == at && (state->has_moved || at != state->position)) {
            if (block->is_header || (is_irreducible && block->predecessor_count > 1))
                return at;
            if (block->predecessor_count > 1 && join_place == NO_INDEX)
                join_place = at;
        }
        if (is_stop(walk->b, at) || next_of(walk->b, at) == state->position)
            break;
    }
    return state->has_moved && join_place != NO_INDEX ? join_place : state->position;
}

static void enter_header(Walk *walk, State *state, uint32_t number) {
    run_b(walk, state, find_header_of_b(walk, state, walk->a->cfg.blocks[number].is_irreducible));
    settle_waits(state);
    memset(&state->given, ANY_COUNT, sizeof state->given);
    state->has_moved = false;
    walk->loops[number] = (uint32_t)walk->prover->loops.count;
    loop_enter(walk->prover, state, number);
}

// New operations go to the end of the log, so those that B has yet to come to must stand just before it.
static void resume_log(Prover *prover, State *state) {
    uint32_t end = (uint32_t)prover->log.count;
    if (state->log_to == end)
        return;
    for (uint32_t place = state->log_from; place < state->log_to && place < state->log_from + MAX_CARRIED; place++) {
        Logged carried = prover->log.items[place];
        *PUSH(prover->problem->arena, &prover->log) = carried;
    }
    state->log_from = end;
    state->log_to = (uint32_t)prover->log.count;
}

// Whether B's instruction `position` has the bytes of A's instruction `index`, and does the same kind of step.
static bool is_alike(const Walk *walk, uint32_t index, uint32_t position) {
    return walk->b->steps[position] == walk->a->steps[index] &&
           sides_have_same_bytes(walk->problem->sides, index, position);
}

// Most instructions are the same on both sides, and B saves work by keeping pace. It does not run on into a join of its
// own, where A may yet need it to stand.
static void run_pure(Walk *walk, State *state, uint32_t index) {
    const Side *b = walk->b;
    bool keeps_pace = false;
    for (uint32_t at = state->position, skipped = 0;
         !walk->problem->is_thorough && b->steps[at] <= STEP_PURE && skipped < 2; at++) {
        if (is_unreached_join(walk, state, at))
            break;
        if ((keeps_pace = is_alike(walk, index, at))) {
            run_b(walk, state, at);
            break;
        }
        skipped += b->steps[at] == STEP_PURE;
    }
    if (!keeps_pace) {
        compute(walk->prover, state, SIDE_A, index);
        return;
    }
    compute_both(walk->prover, state, index);
    move_b(state, state->position + 1);
}

static bool run_block(Walk *walk, State *state, const Block *block) {
    Prover *prover = walk->prover;
    const Side *a = walk->a;
    if (a->joins[block->first])
        state->arrival = state->position;
    for (uint32_t index = block->first; index < block->end; index++) {
        if (a->steps[index] == STEP_PURE) {
            run_pure(walk, state, index);
        } else if (a->steps[index] == STEP_WAIT) {
            state->owed = wait_counts_both(state->owed, walk->problem->needed_waits[index]);
        } else if (a->steps[index] == STEP_PRUNED) {
            pass_pruned_branch(walk, state, index);
        } else if (a->steps[index] == STEP_EFFECT) {
            run_b(walk, state, NO_INDEX);
            if (!perform_effect(prover, state, index))
                return false;
            move_b(state, state->position + 1);
            state->log_from = state->log_to;
            state->doubt = GUESS_NONE;
        }
    }
    uint32_t last = block->end - 1;
    if (a->steps[last] == STEP_BRANCH)
        return take_branch(walk, state, last);
    if (block->successor_count)
        return follow(walk, state, last, next_of(a, last));
    state_free(prover, state);
    return true;
}

static State *initial_state(Prover *prover) {
    const Problem *problem = prover->problem;
    State *state = NEW(problem->arena, State, 1);
    Id *registers = NEW_RAW(problem->arena, Id, SIDE_COUNT * problem->slot_count);
    *state = (State){.registers = {registers, registers + problem->slot_count},
                     .arrival = NO_INDEX,
                     .fact = ALL_LANES,
                     .unread_lanes = NO_LANES,
                     .has_moved = true,
                     .owed = wait_counts_any(),
                     .given = wait_counts_any()};
    for (uint32_t slot = 0; slot < problem->slot_count; slot++)
        registers[slot] = state->registers[SIDE_B][slot] = fresh_symbol(prover, NO_INDEX, problem->registers[slot]);
    return state;
}

static uint32_t next_entry(const Cfg *cfg, uint32_t number) {
    while (number < cfg->count && !cfg->blocks[number].is_entry)
        number++;
    return number;
}

static bool start_at_entries(Walk *walk) {
    const Side *a = walk->a;
    const Side *b = walk->b;
    const State *initial = initial_state(walk->prover);
    for (uint32_t in_a = 0, in_b = 0; in_a < a->cfg.count || in_b < b->cfg.count;
         in_a = next_entry(&a->cfg, in_a + 1), in_b = next_entry(&b->cfg, in_b + 1)) {
        uint32_t first_a = in_a < a->cfg.count ? a->cfg.blocks[in_a].first : NO_INDEX;
        uint32_t first_b = in_b < b->cfg.count ? b->cfg.blocks[in_b].first : NO_INDEX;
        if (first_a == NO_INDEX || first_b == NO_INDEX ||
            a->code.sites[first_a].offset != b->code.sites[first_b].offset)
            return refuse(walk->problem, walk->prover->proof, first_a, first_b, "the entry points differ");
        walk->arrivals[in_a] = state_copy(walk->prover, initial);
        walk->arrivals[in_a]->position = first_b;
    }
    return true;
}

bool walk(Prover *prover) {
    Problem *problem = prover->problem;
    const Cfg *cfg = &problem->sides[SIDE_A].cfg;
    Walk walk = {.prover = prover,
                 .problem = problem,
                 .a = &problem->sides[SIDE_A],
                 .b = &problem->sides[SIDE_B],
                 .arrivals = NEW(problem->arena, State *, cfg->count),
                 .loops = NEW_RAW(problem->arena, uint32_t, cfg->count)};
    memset(walk.loops, 0xff, cfg->count * sizeof *walk.loops);
    if (!start_at_entries(&walk))
        return false;
    for (uint32_t rank = 0; rank < cfg->reachable_count && prover->terms.fuel >= 0; rank++) {
        uint32_t number = cfg->order[rank];
        const Block *block = &cfg->blocks[number];
        State *state = walk.arrivals[number];
        if (!state)
            continue;
        if (state->next && !(state = join(&walk, state, block->first)))
            return false;
        if (block->is_header)
            enter_header(&walk, state, number);
        resume_log(prover, state);
        if (!run_block(&walk, state, block)) {
            if (state->doubt)
                *PUSH(problem->arena, &prover->wrong) = state->doubt;
            return false;
        }
    }
    return true;
}
