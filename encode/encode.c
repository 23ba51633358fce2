#include "encode/encode.h"

#include <string.h>

#include "isa/dual.h"

enum { CHUNKS = 3 };

static inline void put(uint64_t bits[CHUNKS], Bits field, unsigned value) {
    bits[field.at / 64] |= (uint64_t)value << field.at % 64 & bits_mask(field);
}

static void put_flag(uint64_t bits[CHUNKS], unsigned at, bool value) { put(bits, (Bits){(uint8_t)at, 1}, value); }

static inline unsigned source_code(const Target *target, const Operand *operand) {
    if (operand->kind == OPERAND_NONE)
        return null_code(target);
    if (operand->kind != OPERAND_REGISTER || operand->reg < PLAIN_SGPRS || operand->reg == REG_VCC)
        return operand->reg;
    return reg_is_vector(operand->reg) ? REG_V0 + operand->reg % 256U : scalar_code(target, operand->reg);
}

static inline void put_operand(const Target *target, const Inst *inst, Place place, const Operand *operand,
                               uint64_t bits[CHUNKS]) {
    if (!operand->count)
        return;
    unsigned code = source_code(target, operand);
    if (place.coding == CODING_BANKED)
        put_flag(bits, place.flag, reg_is_agpr(operand->reg));
    else if (place.coding == CODING_SDWA_SOURCE)
        put_flag(bits, place.flag, code < REG_V0);
    else if (place.coding == CODING_SDWA_MASK && code == REG_VCC)
        return;
    else if (place.coding == CODING_SDWA_MASK)
        put_flag(bits, place.flag, true);
    else if (place.coding == CODING_FLAT_BASE && operand->kind == OPERAND_NONE)
        code = flat_no_base(target, inst_unit(inst));
    put(bits, place.bits, (code - place.base) >> place.scale);
}

static void put_modifiers(const Format *format, const Slot *slot, const Operand *operand, uint64_t bits[CHUNKS]) {
    for (unsigned rest = operand->modifiers; rest; rest &= rest - 1) {
        unsigned bit = (unsigned)__builtin_ctz(rest);
        bool is_half = format->is_short && 1U << bit == MODIFIER_HIGH;
        put_flag(bits, is_half ? format->places[slot->field].bits.at + 7U : format->modifiers[slot_modified(slot)][bit],
                 true);
    }
}

static inline void put_operands(const Target *target, const Format *format, const Inst *inst, uint64_t bits[CHUNKS]) {
    const Slot *slots = inst_slots(inst);
    bool is_image = inst_unit(inst) == UNIT_IMAGE;
    for (unsigned index = 0; index < inst->dest_count + inst->source_count; index++) {
        const Operand *operand = &inst->operands[index];
        put_operand(target, inst, is_image ? image_place(format, inst, index) : format->places[slots[index].field],
                    operand, bits);
        if (operand->modifiers)
            put_modifiers(format, &slots[index], operand, bits);
    }
}

static void put_dual(const Target *target, const Inst *pair, uint64_t bits[CHUNKS]) {
    for (unsigned half = 0; half < 2; half++) {
        Inst inst;
        dual_half(pair, half, &inst);
        const Format *format = inst_format(target, &inst);
        put(bits, format->opcode, dual_number(target, (Encoding)pair->encoding, half, (OpcodeId)inst.op));
        put_operands(target, format, &inst, bits);
    }
}

static void put_single(const Target *target, const Format *format, const Inst *inst, uint64_t bits[CHUNKS]) {
    const Opcode *opcode = inst_opcode(inst);
    unsigned number = (uint16_t)(opcode->space + opcode_number(target, opcode) - format_first(target, format));
    put(bits, format->opcode, number);
    put(bits, format->opcode_high, number >> format->high_shift);
    put_operands(target, format, inst, bits);
    if (opcode_has_immediate(opcode))
        put(bits, format->immediate, (unsigned)inst->immediate);
    bits[0] ^= usual_bits(target, format, inst);
}

__attribute__((noinline)) static void encode_any(const Target *target, const Format *format, const Inst *inst,
                                                 uint8_t *bytes) {
    uint64_t moved = rotate_left(format->high_controls, format->rotation);
    uint64_t bits[CHUNKS] = {format->match | inst->spare | (inst->control & ~moved),
                             rotate_left(inst->control & moved, 64U - format->rotation)};
    if (inst->form & FORM_DUAL)
        put_dual(target, inst, bits);
    else
        put_single(target, format, inst, bits);

    uint32_t words[2 * CHUNKS];
    memcpy(words, bits, sizeof words);
    if (inst->size > format->size && !(inst->form & FORM_NSA))
        memcpy(&words[format->size / 4], &inst->literal, sizeof inst->literal);
    for (unsigned word = 0; word < inst->size / 4U; word++)
        memcpy(bytes + 4 * (size_t)word, &words[word], 4);
}

// The short way, for 64 bits and a literal whose operands are all in their codes. False if there is more to it.
static inline bool encode_common(const Target *target, const Format *format, const Inst *inst, uint8_t *bytes) {
    const Opcode *opcode = inst_opcode(inst);
    if (format->size > 8 || inst->size > format->size + 4 || inst->form & ~FORM_SCALAR_BASE || format->inverted ||
        opcode->unit == UNIT_IMAGE || !(opcode->source_count || opcode->unit == UNIT_CONTROL) ||
        inst->dest_count != opcode->dest_count)
        return false;
    uint64_t number = opcode->space + opcode_number(target, opcode) - format_first(target, format);
    uint64_t bits =
        format->match | inst->spare | inst->control | (number << format->opcode.at & bits_mask(format->opcode));
    if (format->high_shift)
        bits |= number >> format->high_shift << format->opcode_high.at;
    for (unsigned index = 0; index < inst->dest_count + inst->source_count; index++) {
        const Place *place = &format->places[opcode->slots[index].field];
        const Operand *operand = &inst->operands[index];
        unsigned code = operand->reg;
        if (operand->modifiers || code >= REG_A0 || !operand->count)
            return false;
        if (operand->kind == OPERAND_NONE)
            code = place->coding == CODING_FLAT_BASE ? flat_no_base(target, inst_unit(inst)) : null_code(target);
        else if (code >= PLAIN_SGPRS && code < REG_V0)
            code = source_code(target, operand);
        bits |= (uint64_t)(code - place->base) >> place->scale << place->bits.at & place->mask;
    }
    if (inst->immediate && opcode_has_immediate(opcode))
        bits |= (uint64_t)(uint32_t)inst->immediate << format->immediate.at & bits_mask(format->immediate);
    if (inst->size > format->size)
        memcpy(bytes + format->size, &inst->literal, 4);
    memcpy(bytes, &bits, 4);
    if (format->size == 8)
        memcpy(bytes, &bits, 8);
    return true;
}

void encode_inst(const Target *target, const Inst *inst, uint8_t *bytes) {
    const Format *format = inst_format(target, inst);
    if (inst->op != OP_none && !encode_common(target, format, inst, bytes))
        encode_any(target, format, inst, bytes);
}
