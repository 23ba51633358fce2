// Rules for instructions that write EXEC. Its copies are substituted like any others, in unneeded.c.
#include "isa/build.h"
#include "rewrite/forms.h"
#include "rewrite/passes.h"

static bool is_whole_exec(const Code *code, const Operand *operand) {
    return operand->kind == OPERAND_REGISTER && operand->reg == REG_EXEC &&
           operand->count == code->target.wave_size / 32;
}

static bool is_exec_save(const Code *code, const Inst *inst) {
    return inst_meaning(inst) == MEANS_MOVE && inst_unit(inst) == UNIT_SALU &&
           is_whole_exec(code, inst_source(inst, 0)) && operand_writes(inst->operands) &&
           reg_is_plain_scalar(inst->operands[0].reg);
}

// `exec |= inner` only adds lanes, so it can go if the next reader of EXEC would take any narrower mask.
static bool remove_inner_restore(Editor *editor, const Liveness *liveness, uint32_t index) {
    const Code *code = editor->code;
    const Inst *inst = &code->insts[index];
    if (inst_meaning(inst) != MEANS_OR ||
        (!is_whole_exec(code, inst_source(inst, 0)) && !is_whole_exec(code, inst_source(inst, 1))) ||
        liveness_demand(liveness, REG_SCC))
        return false;
    for (unsigned word = 0; word < inst->operands[0].count; word++)
        if (liveness_demand(liveness, REG_EXEC + word) > NAME_ZERO)
            return false;
    return gate_delete(editor, RULE_INNER_RESTORE, index);
}

// A saveexec whose new mask nobody uses is only a save.
static bool reduce_to_save(Editor *editor, const Liveness *liveness, uint32_t index) {
    const Code *code = editor->code;
    const Inst *inst = &code->insts[index];
    for (unsigned position = 1; position < inst->operand_count; position++)
        if (!result_is_unneeded(editor, liveness, index, position))
            return false;
    Change change = {.index = index};
    if (!operand_writes(inst->operands) ||
        !inst_start(&code->target, inst->operands[0].count == 1 ? OP_s_mov_b32 : OP_s_mov_b64, &change.inst))
        return false;
    operand_set_register(&change.inst.operands[0], inst->operands[0].reg);
    operand_set_register(&change.inst.operands[1], REG_EXEC);
    return gate_apply(editor, RULE_IDLE_RESTORE, &change, 1);
}

// The saveexec that computes what `inst` does when its source `side` is the old EXEC.
static OpcodeId saveexec_for(const Target *target, const Inst *inst, unsigned side) {
    bool is_wide = inst->operands[0].count == 2;
    if (side == 1 || opcode_variant(target, (OpcodeId)inst->op, VARIANT_SWAPPED) == inst->op)
        return opcode_variant(target, (OpcodeId)inst->op, VARIANT_SAVEEXEC);
    if (inst_meaning(inst) == MEANS_ANDN2)
        return is_wide ? OP_s_andn1_saveexec_b64 : OP_s_andn1_saveexec_b32;
    if (inst_meaning(inst) == MEANS_ORN2)
        return is_wide ? OP_s_orn1_saveexec_b64 : OP_s_orn1_saveexec_b32;
    return OP_none;
}

// The nearest `s_mov x, exec` since EXEC was last written, whose x nothing has touched since.
static uint32_t find_save(const Editor *editor, uint32_t index) {
    const Code *code = editor->code;
    uint32_t first = editor->cfg.blocks[editor->cfg.block_of[index]].first;
    unsigned seen = 0;
    for (uint32_t save = index; save-- > first && seen < LOOK_BACK;) {
        const Inst *inst = &code->insts[save];
        if (inst_accesses(inst, ACCESS_WRITE, REG_EXEC, 2))
            break;
        if (is_exec_save(code, inst) && !accessed_between(editor, save, index, ACCESS_READ | ACCESS_WRITE,
                                                          inst->operands[0].reg, inst->operands[0].count))
            return save;
        seen += inst->op != OP_none;
    }
    return NO_INDEX;
}

// `s_mov x, exec; s_op exec, x, y` is `s_op_saveexec x, y`.
static bool form_saveexec(Editor *editor, uint32_t index) {
    const Code *code = editor->code;
    const Inst *inst = &code->insts[index];
    uint32_t save = find_save(editor, index);
    if (save == NO_INDEX)
        return false;
    const Operand *saved = code->insts[save].operands;
    for (unsigned side = 0; side < 2; side++) {
        const Operand *mask = inst_source(inst, side);
        const Operand *other = inst_source(inst, 1 - side);
        OpcodeId op = saveexec_for(&code->target, inst, side);
        Change changes[] = {deletion(save), {.index = index}};
        Inst *fused = &changes[1].inst;
        if ((!is_whole_exec(code, mask) && (!operand_reads(mask) || mask->reg != saved->reg)) ||
            operand_overlaps(other, saved->reg, saved->count) || other->kind == OPERAND_SPECIAL || op == OP_none ||
            !inst_start(&code->target, op, fused))
            continue;
        operand_set_register(&fused->operands[0], saved->reg);
        fused->operands[1].kind = other->kind;
        fused->operands[1].reg = other->reg;
        fused->literal = inst->literal;
        if (!gate_apply(editor, RULE_FORM_SAVEEXEC, changes, COUNT_OF(changes)))
            return false;
        hand_over_dependents(editor, save, index);
        return true;
    }
    return false;
}

bool simplify_exec_write(Editor *editor, const Liveness *liveness, uint32_t index) {
    const Inst *inst = &editor->code->insts[index];
    if (inst_has(inst, IS_SAVEEXEC))
        return reduce_to_save(editor, liveness, index);
    return inst->dest_count && inst->source_count == 2 && is_whole_exec(editor->code, inst->operands) &&
           (remove_inner_restore(editor, liveness, index) || form_saveexec(editor, index));
}
