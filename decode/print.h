// Instruction to text, in llvm-objdump 22's syntax.
#ifndef DECODE_PRINT_H
#define DECODE_PRINT_H

#include "isa/inst.h"

enum { MAX_INST_TEXT = 512 };

// Returns the length. `label`, unless NULL, stands for a branch's offset; it is at most 64 characters long.
size_t print_inst(const Target *target, const Inst *inst, const char *label, char text[MAX_INST_TEXT]);

// The same on gfx12.5 after an s_set_vgpr_msb whose immediate is `banks`: "v1 /*v257*/".
size_t print_banked_inst(const Target *target, const Inst *inst, const char *label, unsigned banks,
                         char text[MAX_INST_TEXT]);

// "s4", "v[2:3]", "vcc_lo", "scc".
size_t print_registers(unsigned reg, unsigned count, char text[MAX_INST_TEXT]);

#endif
