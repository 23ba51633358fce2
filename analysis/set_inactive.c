#include "analysis/set_inactive.h"

// How many instructions one search for SCC's readers or writers may see before the intent counts as unclear.
enum { SEARCH_BUDGET = 4096 };

typedef struct Tracer {
    Arena *arena;
    const Code *code;
    const Cfg *cfg;
    bool *in_idiom; // the s_not of an idiom
    uint32_t *seen; // for each instruction, the last search that saw it
    uint32_t search;
    uint32_t budget;
    LIST(uint32_t) pending, found;
} Tracer;

static bool is_exec_inversion(const Code *code, const Inst *inst) {
    return inst_meaning(inst) == MEANS_NOT && inst_unit(inst) == UNIT_SALU && operand_writes(inst->operands) &&
           inst->operands[0].reg == REG_EXEC && inst->operands[0].count == code->target.wave_size / 32 &&
           operand_overlaps(inst_source(inst, 0), REG_EXEC, 1);
}

// The s_not that ends the idiom, or NO_INDEX. A scheduler may have put unrelated scalar work inside.
static uint32_t find_close(const Code *code, uint32_t open, uint32_t end) {
    bool moves = false;
    for (uint32_t index = open + 1; index < end && code->sites[index].flow == FLOW_NEXT; index++) {
        const Inst *inst = code->insts[index];
        if (is_exec_inversion(code, inst))
            return moves ? index : NO_INDEX;
        moves |= inst_is_vector_move(inst);
        if (!inst_is_vector_move(inst) && inst_meaning(inst) != MEANS_VECTOR_NOP &&
            inst_accesses(inst, ACCESS_READ | ACCESS_WRITE, REG_EXEC, REG_SCC + 1 - REG_EXEC))
            break;
    }
    return NO_INDEX;
}

static void queue(Tracer *tracer, uint32_t index) {
    if (tracer->seen[index] != tracer->search) {
        tracer->seen[index] = tracer->search;
        *PUSH(tracer->arena, &tracer->pending) = index;
    }
}

static void queue_successors(Tracer *tracer, uint32_t index) {
    const Site *site = &tracer->code->sites[index];
    if (flow_continues((Flow)site->flow) && index + 1 < tracer->code->count)
        queue(tracer, index + 1);
    if (site->target != NO_INDEX)
        queue(tracer, site->target);
}

static void start_search(Tracer *tracer) {
    tracer->search++;
    tracer->pending.count = tracer->found.count = 0;
}

static bool take_next(Tracer *tracer, uint32_t *index) {
    if (!tracer->pending.count || !tracer->budget)
        return false;
    tracer->budget--;
    *index = tracer->pending.items[--tracer->pending.count];
    return true;
}

static bool sets_scc(const Tracer *tracer, uint32_t index) {
    return tracer->code->sites[index].flow == FLOW_CALL ||
           inst_accesses(tracer->code->insts[index], ACCESS_WRITE, REG_SCC, 1);
}

// Leaves in `found` the instructions that read the SCC that stands after `start`.
static void find_readers(Tracer *tracer, uint32_t start, bool through_idioms) {
    start_search(tracer);
    queue_successors(tracer, start);
    for (uint32_t index = 0; take_next(tracer, &index);) {
        if (inst_accesses(tracer->code->insts[index], ACCESS_READ, REG_SCC, 1))
            *PUSH(tracer->arena, &tracer->found) = index;
        if (!sets_scc(tracer, index) || (through_idioms && tracer->in_idiom[index]))
            queue_successors(tracer, index);
    }
}

// False if a path leads back to an entry.
static bool queue_predecessors(Tracer *tracer, uint32_t index) {
    const Block *block = &tracer->cfg->blocks[tracer->cfg->block_of[index]];
    if (index > block->first) {
        queue(tracer, index - 1);
        return true;
    }
    for (uint32_t edge = 0; edge < block->predecessor_count; edge++)
        queue(tracer, tracer->cfg->blocks[block->predecessors[edge]].end - 1);
    return !block->is_entry;
}

// Leaves in `found` the instructions whose SCC reaches `start` but for idioms. False if some path has none.
static bool find_producers(Tracer *tracer, uint32_t start) {
    start_search(tracer);
    bool complete = queue_predecessors(tracer, start);
    for (uint32_t index = 0; take_next(tracer, &index);) {
        if (sets_scc(tracer, index) && !tracer->in_idiom[index])
            *PUSH(tracer->arena, &tracer->found) = index;
        else
            complete &= queue_predecessors(tracer, index);
    }
    return complete && tracer->found.count;
}

static bool takes_carry(const Inst *inst) {
    return inst_meaning(inst) == MEANS_ADD_CARRY || inst_meaning(inst) == MEANS_SUB_BORROW;
}

static bool is_plainly_meant(Tracer *tracer, uint32_t producer, bool read_as_carry) {
    const Inst *inst = tracer->code->insts[producer];
    if (inst_unit(inst) != UNIT_SALU || tracer->code->sites[producer].flow != FLOW_NEXT)
        return false;
    if (takes_carry(inst) || inst_meaning(inst) == MEANS_ADD || inst_meaning(inst) == MEANS_SUB)
        return read_as_carry;
    if (inst->dest_count && !operand_overlaps(inst->operands, REG_SCC, 1))
        return false;
    find_readers(tracer, producer, false);
    return !tracer->found.count && !inst_accesses(inst, ACCESS_WRITE, 0, REG_SCC);
}

static void judge(Tracer *tracer, SetInactive *idiom) {
    tracer->budget = SEARCH_BUDGET;
    find_readers(tracer, idiom->close, true);
    if (!tracer->found.count)
        return;
    idiom->reader = tracer->found.items[0];
    bool read_as_carry = true;
    for (size_t each = 0; each < tracer->found.count; each++)
        read_as_carry &= takes_carry(tracer->code->insts[tracer->found.items[each]]);
    tracer->budget = SEARCH_BUDGET;
    bool lost = find_producers(tracer, idiom->open);
    size_t count = tracer->found.count;
    const uint32_t *producers = arena_copy(tracer->arena, tracer->found.items, count, sizeof *producers);
    for (size_t each = 0; each < count && lost; each++)
        lost = is_plainly_meant(tracer, producers[each], read_as_carry);
    if (lost && tracer->budget) {
        idiom->fate = SCC_LOST;
        idiom->producer = producers[0];
        return;
    }
    // A later idiom overwrites SCC anyway, and the doubt is its own.
    tracer->budget = SEARCH_BUDGET;
    find_readers(tracer, idiom->close, false);
    if (tracer->found.count)
        idiom->fate = SCC_UNCLEAR;
}

SetInactiveList set_inactive_find(Arena *arena, const Code *code, const Cfg *cfg) {
    SetInactiveList idioms = {0};
    for (uint32_t index = 0; index < code->count; index++) {
        if (!is_exec_inversion(code, code->insts[index]))
            continue;
        const Block *block = &cfg->blocks[cfg->block_of[index]];
        uint32_t close = block->rank == NO_INDEX ? NO_INDEX : find_close(code, index, block->end);
        if (close != NO_INDEX) {
            *PUSH(arena, &idioms) = (SetInactive){index, close, SCC_UNUSED, NO_INDEX, NO_INDEX};
            index = close;
        }
    }
    if (!idioms.count)
        return idioms;
    Tracer tracer = {.arena = arena,
                     .code = code,
                     .cfg = cfg,
                     .in_idiom = NEW(arena, bool, code->count),
                     .seen = NEW(arena, uint32_t, code->count)};
    for (size_t each = 0; each < idioms.count; each++)
        tracer.in_idiom[idioms.items[each].open] = tracer.in_idiom[idioms.items[each].close] = true;
    for (size_t each = 0; each < idioms.count; each++)
        judge(&tracer, &idioms.items[each]);
    return idioms;
}
