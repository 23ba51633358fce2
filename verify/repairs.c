// Four facts about SCC flow over the CFG, each to its fixed point, and an idiom is judged by those that hold at it.
#include "verify/repairs.h"

// Backwards: what may become of the SCC at a point.
enum {
    READ_AT_ONCE = 1,  // it is read before anything writes it
    READ_LATER = 2,    // it is read if idioms keep it
    READ_AS_VALUE = 4, // and then by something other than an addition or subtraction with carry
};

// Forwards: where it may come from if idioms keep it.
enum { FROM_COMPARE = 8, FROM_CARRY = 16, FROM_OTHER = 32 };

typedef struct Flows {
    const Code *code;
    const Cfg *cfg;
    bool *in_idiom;
    uint8_t *after; // for each instruction, the facts just after it
} Flows;

static bool inverts_exec(const Code *code, const Inst *inst) {
    const Operand *result = inst->operands;
    return inst_meaning(inst) == MEANS_NOT && inst_unit(inst) == UNIT_SALU && operand_writes(result) &&
           result->reg == REG_EXEC && result->count * 32 == code->target.wave_size &&
           operand_reads(inst_source(inst, 0)) && inst_source(inst, 0)->reg == REG_EXEC;
}

static IdiomList find_idioms(Arena *arena, const Code *code, const Cfg *cfg) {
    IdiomList idioms = {0};
    uint32_t open = NO_INDEX;
    bool has_move = false;
    for (uint32_t index = 0; index < code->count; index++) {
        const Inst *inst = code->insts[index];
        if (open != NO_INDEX && cfg->block_of[open] != cfg->block_of[index])
            open = NO_INDEX;
        if (inverts_exec(code, inst)) {
            bool closes = open != NO_INDEX && has_move;
            if (closes)
                *PUSH(arena, &idioms) = (Idiom){open, index};
            open = closes ? NO_INDEX : index;
            has_move = false;
        } else if (inst_is_vector_move(inst)) {
            has_move = true;
        } else if (code->sites[index].flow != FLOW_NEXT ||
                   (inst_meaning(inst) != MEANS_VECTOR_NOP &&
                    (inst_accesses(inst, ACCESS_READ | ACCESS_WRITE, REG_EXEC, 2) ||
                     inst_accesses(inst, ACCESS_READ | ACCESS_WRITE, REG_SCC, 1)))) {
            open = NO_INDEX;
        }
    }
    return idioms;
}

static bool overwrites_scc(const Flows *flows, uint32_t index) {
    return flows->code->sites[index].flow == FLOW_CALL ||
           inst_accesses(flows->code->insts[index], ACCESS_WRITE, REG_SCC, 1);
}

static bool consumes_carry(const Inst *inst) {
    return inst_meaning(inst) == MEANS_ADD_CARRY || inst_meaning(inst) == MEANS_SUB_BORROW;
}

static unsigned fate_before(const Flows *flows, uint32_t index) {
    const Inst *inst = flows->code->insts[index];
    unsigned fate = flows->after[index] & (READ_AT_ONCE | READ_LATER | READ_AS_VALUE);
    if (overwrites_scc(flows, index))
        fate &= flows->in_idiom[index] ? ~(unsigned)READ_AT_ONCE : 0;
    if (inst_accesses(inst, ACCESS_READ, REG_SCC, 1))
        fate |= READ_AT_ONCE | READ_LATER | (consumes_carry(inst) ? 0 : READ_AS_VALUE);
    return fate;
}

static unsigned source_after(const Flows *flows, uint32_t index, unsigned before) {
    const Inst *inst = flows->code->insts[index];
    if (!overwrites_scc(flows, index) || flows->in_idiom[index])
        return before;
    if (inst_unit(inst) != UNIT_SALU || flows->code->sites[index].flow != FLOW_NEXT)
        return FROM_OTHER;
    if (consumes_carry(inst) || inst_meaning(inst) == MEANS_ADD || inst_meaning(inst) == MEANS_SUB)
        return FROM_CARRY;
    bool only_tests = !inst_accesses(inst, ACCESS_WRITE, 0, REG_SCC);
    return only_tests && !(flows->after[index] & READ_AT_ONCE) ? FROM_COMPARE : FROM_OTHER;
}

typedef LIST(uint32_t) IndexList;

static void add_facts(Arena *arena, const Flows *flows, IndexList *pending, uint32_t index, unsigned facts) {
    if (facts & ~(unsigned)flows->after[index]) {
        flows->after[index] |= (uint8_t)facts;
        *PUSH(arena, pending) = index;
    }
}

static void flow_backwards(Arena *arena, const Flows *flows) {
    IndexList pending = {0};
    for (uint32_t index = 0; index < flows->code->count; index++)
        *PUSH(arena, &pending) = index;
    while (pending.count) {
        uint32_t index = pending.items[--pending.count];
        const Block *block = &flows->cfg->blocks[flows->cfg->block_of[index]];
        unsigned fate = fate_before(flows, index);
        if (index > block->first)
            add_facts(arena, flows, &pending, index - 1, fate);
        for (uint32_t edge = 0; index == block->first && edge < block->predecessor_count; edge++)
            add_facts(arena, flows, &pending, flows->cfg->blocks[block->predecessors[edge]].end - 1, fate);
    }
}

static void flow_forwards(Arena *arena, const Flows *flows) {
    const Code *code = flows->code;
    IndexList pending = {0};
    for (uint32_t index = 0; index < code->count; index++)
        if (index == 0 || (code->sites[index].flags & SITE_ENTRY))
            add_facts(arena, flows, &pending, index, source_after(flows, index, FROM_OTHER));
    while (pending.count) {
        uint32_t index = pending.items[--pending.count];
        const Site *site = &code->sites[index];
        unsigned sources = flows->after[index] & (FROM_COMPARE | FROM_CARRY | FROM_OTHER);
        if (flow_continues((Flow)site->flow) && index + 1 < code->count)
            add_facts(arena, flows, &pending, index + 1, source_after(flows, index + 1, sources));
        if (site->target != NO_INDEX)
            add_facts(arena, flows, &pending, site->target, source_after(flows, site->target, sources));
    }
}

static bool is_plainly_meant(unsigned facts) {
    return (facts & READ_LATER) && (facts & (FROM_COMPARE | FROM_CARRY)) && !(facts & FROM_OTHER) &&
           !((facts & FROM_CARRY) && (facts & READ_AS_VALUE));
}

IdiomList repairs_find(Arena *arena, const Code *code, const Cfg *cfg) {
    IdiomList idioms = find_idioms(arena, code, cfg);
    if (!idioms.count)
        return idioms;
    Flows flows = {code, cfg, NEW(arena, bool, code->count), NEW(arena, uint8_t, code->count)};
    for (size_t each = 0; each < idioms.count; each++)
        flows.in_idiom[idioms.items[each].open] = flows.in_idiom[idioms.items[each].close] = true;
    flow_backwards(arena, &flows);
    flow_forwards(arena, &flows);
    size_t kept = 0;
    for (size_t each = 0; each < idioms.count; each++)
        if (is_plainly_meant(flows.after[idioms.items[each].close]))
            idioms.items[kept++] = idioms.items[each];
    idioms.count = kept;
    return idioms;
}
