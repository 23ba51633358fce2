// Instruction to bytes.
#ifndef ENCODE_ENCODE_H
#define ENCODE_ENCODE_H

#include "isa/inst.h"

// Writes inst->size bytes. The instruction comes from decode_inst or inst_fit; since then only `immediate` and the
// value of `literal` may have changed.
void encode_inst(const Target *target, const Inst *inst, uint8_t *bytes);

#endif
