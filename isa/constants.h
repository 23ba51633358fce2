// What constants mean in an operand of each type.
#ifndef ISA_CONSTANTS_H
#define ISA_CONSTANTS_H

#include "isa/inst.h"

// What an inline constant's code stands for in this type. Integers are sign-extended to 64 bits.
uint64_t inline_bits(unsigned code, ValueType type);

// The code that stands for the low `width` bits in this type, or 0.
unsigned inline_code(uint64_t bits, ValueType type, unsigned width);

// The bits that a register (or pair) would have to hold to act as this constant source does, before its modifiers.
// A 16-bit type gives the low 16 bits only. False for a register, and where the hardware's reading is not certain.
bool source_constant(const Target *target, const Inst *inst, unsigned source, uint64_t *bits);

// The reverse: makes the source a constant that acts as registers holding `bits` would under its modifiers, which may
// change (op_sel for a packed splat). Prefers an inline constant. False, with `inst` unchanged, if no constant
// certainly does, or it would need a second literal. Whether the result is legal is for inst_fit to say.
bool source_set_constant(const Target *target, Inst *inst, unsigned source, uint64_t bits);

#endif
