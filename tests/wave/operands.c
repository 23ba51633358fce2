// Registers, constants, and the ways an instruction selects and modifies their bits.
#include "tests/wave/wave.h"

#include <string.h>

void fill_vector(Wave *wave, unsigned index) {
    uint64_t seed = wave->vector_seed;
    Style style = knob_style(&wave->inputs, wave->inputs.registers, REG_V0 + index, &seed);
    uint32_t *words = wave->vectors[index];
    for (unsigned lane = 0; lane < MAX_LANES; lane++)
        words[lane] = ((uint32_t)mix(seed, style.uniform ? 0 : lane) & style.mask) + style.base;
    wave->touched[index / 64] |= UINT64_C(1) << (index % 64);
}

// An index past the file wraps round, which is as good as any other register.
static uint32_t *vector_word(Wave *wave, unsigned reg, uint32_t offset) {
    unsigned file = wave->code->target.family == GFX12_5 ? VECTOR_FILE : 256;
    return wave_vector(wave, reg_is_agpr(reg) ? reg - REG_V0 : (reg - REG_V0 + offset) & (file - 1));
}

static uint32_t *scalar_word(Wave *wave, unsigned reg, uint32_t offset) {
    return &wave->scalars[offset && reg < REG_VCC ? (reg + offset) % REG_VCC : reg];
}

static uint64_t inline_float(const Target *target, const Inst *inst, const Operand *operand) {
    // 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1 / (2 pi)
    static const uint16_t halves[] = {0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118};
    static const uint32_t singles[] = {0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000,
                                       0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983};
    static const uint32_t doubles[] = {0x3fe00000, 0xbfe00000, 0x3ff00000, 0xbff00000, 0x40000000,
                                       0xc0000000, 0x40100000, 0xc0100000, 0x3fc45f30};
    unsigned index = operand->reg - CODE_HALF;
    switch (operand->type) {
    case TYPE_F16:
        return halves[index];
    case TYPE_PK_F16:
        return halves[index] * (inst->op == OP_v_pk_fmac_f16 && target->family >= GFX11 ? 0x10001U : 1U);
    case TYPE_BF16:
    case TYPE_PK_BF16:
        return singles[index] >> 16;
    default:
        if (operand->count != 2 || operand->type == TYPE_PK_F32)
            return singles[index];
        return (uint64_t)doubles[index] << 32 | (index == 8 ? 0x6dc9c882 : 0);
    }
}

static uint64_t literal_value(const Inst *inst, const Operand *operand) {
    if (operand->count != 2 || operand->reg == CODE_WIDE_LITERAL || inst_has(inst, SHORT_ONLY))
        return inst->literal;
    if (operand->type == TYPE_F64)
        return inst->literal << 32;
    return operand->type == TYPE_I64 ? sign_extend(inst->literal, 32) : inst->literal;
}

static uint64_t special_value(const Wave *wave, unsigned code) {
    switch (code) {
    case CODE_VCCZ:
        return !wave_mask(wave, REG_VCC);
    case CODE_EXECZ:
        return !wave_mask(wave, REG_EXEC);
    case CODE_SCC:
        return wave->scalars[REG_SCC];
    default:
        return mix(wave->inputs.seed, code);
    }
}

static uint64_t constant_value(const Wave *wave, const Inst *inst, const Operand *operand) {
    uint64_t value = 0;
    if (operand->kind == OPERAND_INLINE && operand->reg >= CODE_HALF)
        value = inline_float(&wave->code->target, inst, operand);
    else if (operand->kind == OPERAND_INLINE)
        value = operand->reg <= 192 ? operand->reg - UINT64_C(128) : UINT64_C(192) - operand->reg;
    else if (operand->kind == OPERAND_LITERAL)
        value = literal_value(inst, operand);
    else if (operand->kind == OPERAND_IMMEDIATE)
        value = operand->type == TYPE_I32 ? sign_extend((uint32_t)inst->immediate, 16) : (uint16_t)inst->immediate;
    else if (operand->kind == OPERAND_SPECIAL)
        value = special_value(wave, operand->reg);
    // Only the low word of a packed f32 constant is certain, so whatever relies on the other gets a wrong value.
    if (operand->type == TYPE_PK_F32 && operand->kind != OPERAND_NONE && value)
        return (uint32_t)value | scramble(value) << 32;
    return operand->count < 2 ? (uint32_t)value : value;
}

static uint64_t scalar_value(Wave *wave, const Inst *inst, const Operand *operand, uint32_t offset) {
    if (operand->kind != OPERAND_REGISTER)
        return constant_value(wave, inst, operand);
    uint64_t value = *scalar_word(wave, operand->reg, offset);
    if (operand->count == 2)
        return value | (uint64_t)*scalar_word(wave, operand->reg + 1U, offset) << 32;
    for (unsigned word = 1; word < operand->count; word++)
        value = mix(value, *scalar_word(wave, operand->reg + word, offset));
    return value;
}

void read_operand(Wave *wave, const Inst *inst, const Operand *operand, uint32_t offset, unsigned lanes, Lanes out) {
    if (operand->kind != OPERAND_REGISTER || !reg_is_vector(operand->reg)) {
        uint64_t value = scalar_value(wave, inst, operand, lanes == 1 ? offset : 0);
        if (operand->type == TYPE_MASK && lanes > 1)
            for (uint64_t lane = 0; lane < lanes; lane++)
                out[lane] = value >> lane & 1;
        else
            for (unsigned lane = 0; lane < lanes; lane++)
                out[lane] = value;
        return;
    }
    const uint32_t *words = vector_word(wave, operand->reg, offset);
    for (unsigned lane = 0; lane < lanes; lane++)
        out[lane] = words[lane];
    for (unsigned word = 1; word < operand->count; word++) {
        words = vector_word(wave, operand->reg + word, offset);
        if (operand->count == 2)
            for (unsigned lane = 0; lane < lanes; lane++)
                out[lane] |= (uint64_t)words[lane] << 32;
        else
            for (unsigned lane = 0; lane < lanes; lane++)
                out[lane] = mix(out[lane], words[lane]);
    }
}

// The lane that DPP16 reads for `lane`, or -1.
static int dpp_lane(unsigned control, int lane, int lanes) {
    int row = lane & ~15, column = lane & 15, amount = (int)control & 15;
    if (control < 0x100)
        return (lane & ~3) | ((int)control >> (lane & 3) * 2 & 3);
    switch (control >> 4) {
    case 0x10:
        return column + amount < 16 ? lane + amount : -1;
    case 0x11:
        return column >= amount ? lane - amount : -1;
    case 0x12:
        return row | ((column - amount) & 15);
    case 0x15:
        return row | amount;
    case 0x16:
        return lane ^ amount;
    default:
        break;
    }
    switch (control) {
    case 0x130:
        return lane + 1 < lanes ? lane + 1 : -1;
    case 0x134:
        return (lane + 1) % lanes;
    case 0x138:
        return lane - 1;
    case 0x13c:
        return (lane + lanes - 1) % lanes;
    case 0x140:
        return lane ^ 15;
    case 0x141:
        return lane ^ 7;
    case 0x142:
        return row - 1;
    case 0x143:
        return lane >= 32 ? 31 : -1;
    default:
        return -1;
    }
}

static void apply_dpp(const Wave *wave, const Inst *inst, uint64_t *enabled, Lanes values) {
    const Target *target = &wave->code->target;
    bool eights = inst_control(target, inst, CONTROL_DPP8);
    bool reads_zero = eights || inst_control(target, inst, CONTROL_BOUND_CTRL);
    unsigned control = inst_control(target, inst, eights ? CONTROL_DPP8_LANES : CONTROL_DPP);
    unsigned rows = eights ? 15 : inst_control(target, inst, CONTROL_ROW_MASK);
    unsigned banks = eights ? 15 : inst_control(target, inst, CONTROL_BANK_MASK);
    uint64_t readable = inst_control(target, inst, CONTROL_FETCH_INACTIVE) ? UINT64_MAX : wave_mask(wave, REG_EXEC);
    Lanes before;
    memcpy(before, values, wave->lanes * sizeof *values);
    for (int lane = 0; lane < (int)wave->lanes; lane++) {
        int from =
            eights ? (lane & ~7) | ((int)control >> (lane & 7) * 3 & 7) : dpp_lane(control, lane, (int)wave->lanes);
        bool valid = from >= 0 && (readable >> from & 1);
        values[lane] = valid ? before[from] : 0;
        if (!(valid || reads_zero) || !(rows >> lane / 16 & 1) || !(banks >> (lane / 4 & 3) & 1))
            *enabled &= ~(UINT64_C(1) << lane);
    }
}

static void apply_sdwa(unsigned selector, bool extends, unsigned lanes, Lanes values) {
    if (selector >= SDWA_DWORD)
        return;
    unsigned bits = selector < 4 ? 8 : 16, shift = (selector & 3) * bits;
    for (unsigned lane = 0; lane < lanes; lane++)
        values[lane] =
            extends ? (uint32_t)sign_extend(values[lane] >> shift, bits) : values[lane] >> shift & low_bits(bits);
}

static unsigned select_packed(const Operand *operand, unsigned modifiers, unsigned lanes, Lanes values) {
    unsigned bits = operand->type == TYPE_PK_F32 ? 32 : 16;
    unsigned low = modifiers & MODIFIER_HIGH ? bits : 0, high = modifiers & MODIFIER_HIGH_FROM_LOW ? 0 : bits;
    uint64_t half = low_bits(bits), signs = 0;
    modifiers &= ~(unsigned)(MODIFIER_HIGH | MODIFIER_HIGH_FROM_LOW);
    if (operand->type != TYPE_PK_I16) {
        signs = (uint64_t)!!(modifiers & MODIFIER_NEG) << (bits - 1);
        signs |= (uint64_t)!!(modifiers & MODIFIER_NEG_HIGH) << (2 * bits - 1);
        modifiers &= ~(unsigned)(MODIFIER_NEG | MODIFIER_NEG_HIGH);
    }
    for (unsigned lane = 0; lane < lanes; lane++)
        values[lane] = ((values[lane] >> low & half) | (values[lane] >> high & half) << bits) ^ signs;
    return modifiers;
}

static unsigned apply_signs(const Inst *inst, const Operand *operand, unsigned modifiers, unsigned lanes,
                            Lanes values) {
    unsigned type = operand->type;
    bool has_sign = type == TYPE_F16 || type == TYPE_BF16 || type == TYPE_F32 || type == TYPE_F64;
    if (!has_sign && inst_meaning(inst) != MEANS_SELECT_LANE)
        return modifiers;
    uint64_t sign = UINT64_C(1) << (type_is_16_bit(type) ? 15 : type == TYPE_F64 ? 63 : 31);
    uint64_t keep = modifiers & MODIFIER_ABS ? ~sign : UINT64_MAX, flip = modifiers & MODIFIER_NEG ? sign : 0;
    for (unsigned lane = 0; lane < lanes; lane++)
        values[lane] = (values[lane] & keep) ^ flip;
    return modifiers & ~(unsigned)(MODIFIER_ABS | MODIFIER_NEG);
}

unsigned read_source(Wave *wave, const Inst *inst, unsigned index, unsigned lanes, uint64_t *enabled, Lanes out) {
    const Operand *operand = inst_source(inst, index);
    unsigned slot = operand->access & ACCESS_TIED ? SLOT_DEST : index < SLOT_DEST ? index : 0;
    unsigned modifiers = operand->modifiers;
    read_operand(wave, inst, operand, wave->offsets[slot], lanes, out);
    if ((inst->form & FORM_DPP) && index == 0)
        apply_dpp(wave, inst, enabled, out);
    if ((inst->form & FORM_SDWA) && index < 2) {
        unsigned selector = inst_control(&wave->code->target, inst, index ? CONTROL_SRC1_SEL : CONTROL_SRC0_SEL);
        apply_sdwa(selector, modifiers & MODIFIER_SEXT, lanes, out);
        modifiers &= ~(unsigned)MODIFIER_SEXT;
    }
    if (operand->type >= TYPE_PK_I16 && operand->type <= TYPE_PK_F32)
        return select_packed(operand, modifiers, lanes, out);
    if (type_is_16_bit(operand->type)) {
        unsigned shift = modifiers & MODIFIER_HIGH ? 16 : 0;
        for (unsigned lane = 0; lane < lanes; lane++)
            out[lane] = out[lane] >> shift & 0xffff;
        modifiers &= ~(unsigned)MODIFIER_HIGH;
    }
    return modifiers ? apply_signs(inst, operand, modifiers, lanes, out) : 0;
}

void write_word(Wave *wave, unsigned reg, uint32_t offset, uint64_t enabled, uint32_t field, const Lanes value) {
    if (!reg_is_vector(reg)) {
        uint32_t *word = scalar_word(wave, reg, offset);
        *word = reg == REG_SCC ? value[0] & 1 : (*word & ~field) | ((uint32_t)value[0] & field);
        return;
    }
    uint32_t *words = vector_word(wave, reg, offset);
    for (unsigned first = 0; first < wave->lanes; first += 32) {
        uint32_t active = (uint32_t)(enabled >> first);
        for (uint32_t lane = 0; lane < 32; lane++) {
            uint32_t changed = field & -(active >> lane & 1), old = words[(size_t)first + lane];
            words[(size_t)first + lane] = (old & ~changed) | ((uint32_t)value[(size_t)first + lane] & changed);
        }
    }
}
