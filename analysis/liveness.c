#include "analysis/liveness.h"

#include <string.h>

static inline void add_demand(const Names *names, Name *demand, Name lanes) {
    if (*demand != lanes && lanes)
        *demand = *demand ? mask_around(names, *demand, lanes) : lanes;
}

static void demand_all(Liveness *liveness, unsigned first_slot, unsigned end_slot) {
    for (unsigned slot = first_slot; slot < end_slot; slot++)
        liveness->demand[slot] = NAME_ONES;
}

// What is left of a demand once the lanes of `written` are supplied.
static Name demand_without(const Liveness *liveness, Name demand, Name written) {
    const Names *names = &liveness->values->names;
    if (!demand || mask_inside(names, demand, written))
        return NAME_UNKNOWN;
    const NameInfo *arm = &names->info[written];
    return liveness->joins_arms && arm->complement && arm->superset == demand ? arm->complement : demand;
}

static void step_writes(Liveness *liveness, const Inst *inst, const Fact *fact) {
    for (unsigned position = 0; position < inst->operand_count; position++) {
        const Operand *operand = &inst->operands[position];
        // A write of what the register already holds may go, so the earlier value has to stay.
        if (!operand_writes(operand) || (operand->access & ACCESS_PARTIAL) || (fact->held >> position & 1))
            continue;
        Name *demand = &liveness->demand[liveness->values->slots->of[operand->reg]];
        for (unsigned word = 0; word < operand->count; word++)
            demand[word] =
                reg_is_vector(operand->reg) ? demand_without(liveness, demand[word], fact->exec) : NAME_UNKNOWN;
    }
}

static inline void demand_registers(Liveness *liveness, unsigned reg, unsigned count, Name lanes) {
    Name *demand = &liveness->demand[liveness->values->slots->of[reg]];
    for (unsigned word = 0; word < count; word++)
        add_demand(&liveness->values->names, &demand[word], lanes);
}

static void step_reads(Liveness *liveness, const Inst *inst, const Fact *fact) {
    Name lanes = inst_has(inst, READS_ALL_LANES) || (inst->form & FORM_DPP) ? NAME_ONES : fact->exec;
    Name exec_demand = fact->insight == INSIGHT_COVERS_EXEC ? NAME_ZERO : NAME_ONES;
    for (unsigned position = 0; position < inst->operand_count; position++) {
        const Operand *operand = &inst->operands[position];
        if (operand_reads(operand) && !(fact->deferred >> position & 1))
            demand_registers(liveness, operand->reg, operand->count,
                             reg_is_vector(operand->reg) ? lanes
                             : reg_is_exec(operand->reg) ? exec_demand
                                                         : NAME_ONES);
    }
    for (unsigned each = 0; each < fact->substitute_count; each++) {
        const Substitute *substitute = &liveness->values->substitutes.items[fact->first_substitute + each];
        if (substitute->other != NO_REGISTER)
            demand_registers(liveness, substitute->other, substitute->count,
                             reg_is_vector(substitute->other) ? lanes : NAME_ONES);
    }
}

static void step(Liveness *liveness, uint32_t index) {
    const Inst *inst = &liveness->code->insts[index];
    const Site *site = &liveness->code->sites[index];
    const Slots *slots = liveness->values->slots;
    if (site->flow == FLOW_CALL || site->flow == FLOW_RETURN || (site->flags & SITE_INDEXED) ||
        inst_has(inst, INDEXES_SGPRS)) {
        demand_all(liveness, 0, slots->count);
    } else if (inst->op != OP_none) {
        step_writes(liveness, inst, &liveness->values->facts[index]);
        step_reads(liveness, inst, &liveness->values->facts[index]);
        if (inst_has(inst, INDEXES_VGPRS))
            demand_all(liveness, slots->first_vgpr, slots->count);
    }
}

// A mask that was named inside a loop means other lanes in each turn, so only its bound holds across the back edge.
static Name lasting(const Names *names, Name demand, Name first_in_loop) {
    while (demand > NAME_ONES && demand + names->mask_words > first_in_loop)
        demand = names->info[demand].superset;
    return demand;
}

static Name *entering(const Liveness *liveness, uint32_t block) {
    return liveness->entering + (size_t)block * liveness->values->slots->count;
}

static void follow_edge(Liveness *liveness, const Block *block, uint32_t edge) {
    const Values *values = liveness->values;
    uint32_t next = block->successors[edge];
    const Name *later = entering(liveness, next);
    bool goes_back = liveness->cfg->blocks[next].rank <= block->rank;
    bool skips_arm = liveness->joins_arms && edge == 1 &&
                     inst_opcode(&liveness->code->insts[block->end - 1])->condition == WHEN_EXECZ;
    if (edge == 0 && !goes_back) {
        memcpy(liveness->demand, later, values->slots->count * sizeof(Name));
        return;
    }
    for (unsigned slot = 0; slot < values->slots->count; slot++) {
        Name demand = goes_back ? lasting(&values->names, later[slot], values->first_name[next]) : later[slot];
        if (skips_arm && slot >= values->slots->first_vgpr)
            demand = demand_without(liveness, demand, values->facts[block->end - 1].exec);
        add_demand(&values->names, &liveness->demand[slot], demand);
    }
}

static void sweep_block(Liveness *liveness, uint32_t number, LivenessVisitor visit, void *context) {
    const Block *block = &liveness->cfg->blocks[number];
    memset(liveness->demand, 0, liveness->values->slots->count * sizeof(Name));
    for (uint32_t edge = 0; edge < block->successor_count; edge++)
        follow_edge(liveness, block, edge);
    for (uint32_t index = block->end; index-- > block->first;) {
        if (visit && liveness->code->insts[index].op != OP_none)
            visit(context, liveness, index);
        step(liveness, index);
    }
}

// Returns whether the demand on entering the block grew.
static bool widen_entering(Liveness *liveness, uint32_t number) {
    Name *before = entering(liveness, number);
    bool grew = false;
    for (unsigned slot = 0; slot < liveness->values->slots->count; slot++) {
        Name old = before[slot];
        add_demand(&liveness->values->names, &before[slot], liveness->demand[slot]);
        grew |= before[slot] != old;
    }
    return grew;
}

// Finds the fixed point for the blocks of one outermost loop, which have the ranks from `first` to before `end`.
static void settle_loop(Liveness *liveness, uint32_t first, uint32_t end, bool *is_settled) {
    const Cfg *cfg = liveness->cfg;
    for (uint32_t rank = first; rank < end; rank++)
        memset(entering(liveness, cfg->order[rank]), 0, liveness->values->slots->count * sizeof(Name));
    for (uint32_t resume = end; resume > first;) {
        uint32_t rank = resume;
        for (resume = first; rank-- > first;) {
            const Block *block = &cfg->blocks[cfg->order[rank]];
            if (is_settled[rank])
                continue;
            is_settled[rank] = true;
            sweep_block(liveness, cfg->order[rank], NULL, NULL);
            if (!widen_entering(liveness, cfg->order[rank]))
                continue;
            for (uint32_t edge = 0; edge < block->predecessor_count; edge++) {
                uint32_t earlier = cfg->blocks[block->predecessors[edge]].rank;
                is_settled[earlier] = false;
                resume = earlier >= rank && earlier >= resume ? earlier + 1 : resume;
            }
        }
    }
}

void liveness_sweep(Arena *arena, Liveness *liveness, LivenessVisitor visit, void *context) {
    const Cfg *cfg = liveness->cfg;
    unsigned slot_count = liveness->values->slots->count;
    liveness->demand = NEW_RAW(arena, Name, slot_count);
    liveness->entering = NEW_RAW(arena, Name, (size_t)cfg->count * slot_count);
    bool *is_settled = NEW(arena, bool, cfg->count);
    for (uint32_t end = cfg->reachable_count; end;) {
        uint32_t first = end - 1;
        uint32_t header = cfg->blocks[cfg->order[first]].loop;
        if (header != NO_INDEX) {
            while (cfg->blocks[header].outer != NO_INDEX)
                header = cfg->blocks[header].outer;
            first = cfg->blocks[header].rank;
            settle_loop(liveness, first, end, is_settled);
        }
        for (; end > first; end--) {
            sweep_block(liveness, cfg->order[end - 1], visit, context);
            memcpy(entering(liveness, cfg->order[end - 1]), liveness->demand, slot_count * sizeof(Name));
        }
    }
}
