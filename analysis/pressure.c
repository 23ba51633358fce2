// Counts live registers. One that nothing has written yet holds no value, even if some lanes of it are read later.
#include "analysis/liveness.h"

// A kernel starts with its arguments in low SGPRs and the work-item's place in up to three VGPRs.
enum { KERNEL_INPUT_VGPRS = 3 };

typedef struct Census {
    RegSet *written; // before each instruction
    Pressure *pressure;
} Census;

static void add_writes(const Code *code, uint32_t index, RegSet *written) {
    const Inst *inst = code->insts[index];
    if (code->sites[index].flow == FLOW_CALL || (code->sites[index].flags & SITE_INDEXED) ||
        inst_has(inst, INDEXES_VGPRS))
        regset_add_range(written, 0, REG_COUNT);
    for (const Operand *operand = inst->operands; operand < inst->operands + inst->operand_count; operand++)
        if (operand_writes(operand))
            regset_add_range(written, operand->reg, operand->count);
}

static RegSet *find_written(Arena *arena, const Code *code, const Cfg *cfg) {
    RegSet *written = NEW(arena, RegSet, code->count);
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t rank = 0; rank < cfg->reachable_count; rank++) {
            const Block *block = &cfg->blocks[cfg->order[rank]];
            RegSet state = written[block->first];
            if (block->is_entry)
                regset_add_range(&state, 0, code->is_kernel ? REG_V0 + KERNEL_INPUT_VGPRS : REG_COUNT);
            for (uint32_t index = block->first; index < block->end; index++) {
                written[index] = state;
                add_writes(code, index, &state);
            }
            for (uint32_t edge = 0; edge < block->successor_count; edge++) {
                const Block *next = &cfg->blocks[block->successors[edge]];
                grew |= regset_merge(&written[next->first], &state) && next->rank <= rank;
            }
        }
    }
    return written;
}

static Pressure count_live(const Footprints *footprints, const Name *demand, const RegSet *written) {
    Pressure live = {0};
    for (unsigned reg = regset_next(&footprints->named, 0); reg < REG_COUNT;
         reg = regset_next(&footprints->named, reg + 1)) {
        if (!demand[footprints->slot[reg]] || !regset_has(written, reg))
            continue;
        if (reg_is_agpr(reg))
            live.agprs++;
        else if (reg_is_vector(reg))
            live.vgprs++;
        else if (reg_is_plain_scalar(reg))
            live.sgprs++;
    }
    return live;
}

static void count_after(void *context, const Liveness *liveness, uint32_t index) {
    Census *census = context;
    if (index + 1 < liveness->cfg->blocks[liveness->cfg->block_of[index]].end)
        census->pressure[index + 1] =
            count_live(liveness->values->footprints, liveness->demand, &census->written[index + 1]);
}

Pressure *liveness_pressure(Arena *arena, const Code *code, const Cfg *cfg) {
    Pressure *pressure = NEW(arena, Pressure, code->count);
    ArenaMark mark = arena_mark(arena);
    Census census = {.written = find_written(arena, code, cfg), .pressure = pressure};
    Footprints footprints;
    Values values;
    footprints_find(arena, code, &footprints);
    values_find(arena, code, cfg, &footprints, 0, &values);
    Liveness liveness = {.code = code, .cfg = cfg, .values = &values, .is_optimistic = true};
    liveness_sweep(arena, &liveness, count_after, &census);
    for (uint32_t rank = 0; rank < cfg->reachable_count; rank++) {
        uint32_t first = cfg->blocks[cfg->order[rank]].first;
        pressure[first] = count_live(&footprints, liveness.entering + (size_t)cfg->order[rank] * footprints.slot_count,
                                     &census.written[first]);
    }
    arena_release(arena, mark);
    return pressure;
}
