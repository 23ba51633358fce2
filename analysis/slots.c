#include "analysis/slots.h"

#include <string.h>

void slots_assign(const Code *code, Slots *slots) {
    uint8_t accesses[REG_COUNT] = {0};
    for (uint32_t index = 0; index < code->count; index++) {
        const Inst *inst = &code->insts[index];
        for (const Operand *operand = inst->operands; operand < inst->operands + inst->operand_count; operand++)
            for (unsigned word = 0; operand->kind == OPERAND_REGISTER && word < operand->count; word++)
                accesses[operand->reg + word] |= operand->access;
    }
    static const uint16_t always[] = {REG_EXEC, REG_EXEC_HI, REG_VCC, REG_VCC_HI, REG_SCC};
    for (size_t each = 0; each < sizeof always / sizeof *always; each++)
        accesses[always[each]] |= ACCESS_READ;
    memset(slots, 0, sizeof *slots);
    slots->count = 1;
    for (unsigned reg = 0; reg < REG_COUNT; reg++) {
        if (reg == REG_V0)
            slots->first_vgpr = slots->count;
        if (reg == REG_A0)
            slots->first_agpr = slots->count;
        if (!accesses[reg])
            continue;
        slots->of[reg] = slots->count++;
        regset_add(&slots->named, reg);
        if (accesses[reg] & ACCESS_WRITE)
            regset_add(&slots->written, reg);
    }
}
