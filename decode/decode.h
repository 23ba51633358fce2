// Bytes to instruction.
#ifndef DECODE_DECODE_H
#define DECODE_DECODE_H

#include "isa/inst.h"

typedef enum DecodeStatus {
    DECODE_OK,
    DECODE_TRUNCATED,
    DECODE_UNKNOWN,     // no such format or opcode on this target
    DECODE_BAD_OPERAND, // a field holds a value that means nothing here
} DecodeStatus;

// Whatever is accepted, encode_inst gives back exactly. Operands that are merely illegal are accepted: see
// inst_illegality. Operands past `operand_count` mean nothing.
DecodeStatus decode_inst(const Target *target, const uint8_t *bytes, size_t available, Inst *inst);

// A quick guess from an instruction's first word, which is right for nearly all of 4 or 8 bytes on every target.
static inline unsigned decode_likely_size(uint32_t word) {
    return 4 + 4 * (unsigned)((word >> 30 == 3) | ((word & 0x1ff) == CODE_LITERAL));
}

#endif
