#include "decode/decode.h"
#include "decode/print.h"
#include "tests/support/support.h"

const char *disassemble_bytes(const Target *target, const uint8_t *bytes, size_t size) {
    Text listing = test_text();
    Inst inst;
    for (size_t offset = 0; offset < size; offset += inst.size) {
        if (decode_inst(target, bytes + offset, size - offset, &inst) != DECODE_OK) {
            uint32_t word = 0;
            memcpy(&word, bytes + offset, size - offset < sizeof word ? size - offset : sizeof word);
            text_format(&listing, ".long 0x%08x\n", word);
            inst.size = sizeof word;
            continue;
        }
        char text[MAX_INST_TEXT];
        print_inst(target, &inst, NULL, text);
        text_format(&listing, "%s\n", text);
    }
    return text_string(&listing);
}

const char *disassemble_code(const Code *code) {
    bool *is_target = NEW(test_arena(), bool, code->count + 1);
    for (uint32_t index = 0; index < code->count; index++)
        if (code->sites[index].target != NO_INDEX)
            is_target[code->sites[index].target] = true;
    Text listing = test_text();
    for (uint32_t index = 0; index < code->count; index++) {
        if (is_target[index])
            text_format(&listing, ".L%u:\n", index);
        const Inst *inst = code->insts[index];
        if (inst->op == OP_none)
            continue;
        uint32_t target = code->sites[index].target;
        bool has_label = target != NO_INDEX && inst_meaning(inst) == MEANS_BRANCH;
        char text[MAX_INST_TEXT];
        print_inst(&code->target, inst, has_label ? test_format(".L%u", target) : NULL, text);
        text_format(&listing, "%s\n", text);
    }
    return text_string(&listing);
}
