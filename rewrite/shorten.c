// Gives each instruction its shortest form. This needs no analysis.
#include "rewrite/forms.h"
#include "rewrite/passes.h"

// A quick test that spares most instructions the search.
static bool may_shorten(const Inst *inst) {
    if (inst->size == 4 || (inst_unit(inst) != UNIT_SALU && inst_unit(inst) != UNIT_VALU) || inst->form)
        return false;
    if (inst_has_literal(inst))
        return true;
    for (const Operand *operand = inst->operands; operand < inst->operands + inst->dest_count + inst->source_count;
         operand++)
        if ((operand->type == TYPE_MASK && operand->reg != REG_VCC) || (operand->modifiers & ~MODIFIER_HIGH))
            return false;
    return !inst->control && (inst->source_count < 3 || inst_meaning(inst) != MEANS_OTHER ||
                              (inst_source(inst, 2)->access & ACCESS_TIED));
}

void shorten_encodings(Editor *editor) {
    const Code *code = editor->code;
    for (uint32_t index = 0; index < code->count && editor_runs(editor, PASS_FOLD); index++) {
        const Inst *old = &code->insts[index];
        if (!may_shorten(old))
            continue;
        Change change = {index, *old};
        if (!form_shorten(&code->target, &change.inst) || change.inst.size >= old->size)
            continue;
        Rule rule = RULE_SHORTER_ENCODING;
        if (change.inst.op != old->op &&
            change.inst.op != opcode_variant(&code->target, (OpcodeId)old->op, VARIANT_SWAPPED))
            rule = RULE_SHORTER_OPCODE;
        else if (inst_has_literal(old) && !inst_has_literal(&change.inst))
            rule = RULE_INLINE_LITERAL;
        gate_apply(editor, rule, &change, 1);
    }
}
