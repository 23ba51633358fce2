#include "isa/format.h"

#define BIT(at) (UINT64_C(1) << (at))
#define SPAN(high, low) ((2 * BIT((high) - (low)) - 1) << (low))
#define BITS(high, low) {low, (high) - (low) + 1}
#define PREFIX(value, low) .match = (uint64_t)(value) << (low), .mask = SPAN(31, low)
#define OPCODE(space, high, low) .first = SPACE_##space, .opcode = BITS(high, low)
#define FLAG(name, at) .controls[CONTROL_##name] = {at, 1}
#define NUMBER(name, high, low) .controls[CONTROL_##name] = BITS(high, low)

#define PLACE(name, high, low, how, ...)                                                                               \
    .places[FIELD_##name] = {                                                                                          \
        .mask = SPAN((high) % 64, (low) % 64), .bits = BITS(high, low), .coding = CODING_##how, .scale = __VA_ARGS__}
#define SOURCE(name, high, low) PLACE(name, high, low, PLAIN, 0)
#define SGPRS(name, high, low, log_alignment) PLACE(name, high, low, PLAIN, log_alignment)
#define VGPR(name, low) PLACE(name, (low) + 7, low, PLAIN, 0, REG_V0)
#define BANKED(name, low, flag) PLACE(name, (low) + 7, low, BANKED, 0, REG_V0, flag)
#define VGPR_ONLY(name, low, flag) VGPR(name, low)
#define FIXED(name, code) .places[FIELD_##name] = {.coding = CODING_PLAIN, .base = (code)}
#define LITERAL FIXED(LITERAL, CODE_LITERAL)

// Scalar ALU.

static const Format sop2 = {.size = 4,
                            PREFIX(0x2, 30),
                            OPCODE(SOP2, 29, 23),
                            SOURCE(SDST, 22, 16),
                            SOURCE(SRC1, 15, 8),
                            SOURCE(SRC0, 7, 0),
                            .spare = SPAN(22, 16),
                            LITERAL};
static const Format sopk = {.size = 4,
                            PREFIX(0xb, 28),
                            OPCODE(SOPK, 27, 23),
                            SOURCE(SDST, 22, 16),
                            .immediate = BITS(15, 0),
                            .places[FIELD_IMMEDIATE].coding = CODING_IMMEDIATE,
                            .spare = SPAN(22, 16),
                            LITERAL};
// A message or an indexing mode stands in place of a source.
static const Format sop1 = {.size = 4,
                            PREFIX(0x17d, 23),
                            OPCODE(SOP1, 15, 8),
                            SOURCE(SDST, 22, 16),
                            SOURCE(SRC0, 7, 0),
                            .immediate = BITS(7, 0),
                            .spare = SPAN(22, 16) | SPAN(7, 0)};
static const Format sopc = {.size = 4,
                            PREFIX(0x17e, 23),
                            OPCODE(SOPC, 22, 16),
                            SOURCE(SRC1, 15, 8),
                            SOURCE(SRC0, 7, 0),
                            .immediate = BITS(15, 8)};
static const Format sopp = {.size = 4, PREFIX(0x17f, 23), OPCODE(SOPP, 22, 16), .immediate = BITS(15, 0)};

// Vector ALU: the first word, and what follows it.

#define SHORT(prefix, low, code, code_mask)                                                                            \
    .is_short = true, .match = (uint64_t)(prefix) << (low) | (code), .mask = SPAN(31, low) | (code_mask)
#define VOP1(...)                                                                                                      \
    SHORT(0x3f, 25, __VA_ARGS__), .first = SPACE_VALU + 0x180, .first_lower_on_gfx8 = 0x40, .opcode = BITS(15, 9),     \
        VGPR(VDST, 17), SOURCE(SDST, 24, 17)
#define VOP2(...)                                                                                                      \
    SHORT(0, 31, __VA_ARGS__), .first = SPACE_VALU + 0x100, .opcode = BITS(30, 25), VGPR(VDST, 17),                    \
        SOURCE(SDST, 24, 17), SOURCE(LANE, 16, 9), FIXED(CARRY, REG_VCC), FIXED(MASK, REG_VCC)
#define VOPC(...) SHORT(0x3e, 25, __VA_ARGS__), OPCODE(VALU, 24, 17)
#define TO_VCC FIXED(SDST, REG_VCC)
#define VSRC1 VGPR(SRC1, 9)

#define ALONE .size = 4, SOURCE(SRC0, 8, 0), LITERAL
#define DPP_CONTROLS(at)                                                                                               \
    .form = FORM_DPP, VGPR(SRC0, at), NUMBER(DPP, (at) + 16, (at) + 8), FLAG(FETCH_INACTIVE, (at) + 18),               \
    FLAG(BOUND_CTRL, (at) + 19), NUMBER(BANK_MASK, (at) + 27, (at) + 24), NUMBER(ROW_MASK, (at) + 31, (at) + 28)
#define DPP                                                                                                            \
    .size = 8, DPP_CONTROLS(32), .modifiers = {{52, 53}, {54, 55}}, .modifier_mask = SPAN(55, 52), .spare = BIT(49)
// DPP8's two source codes differ in their low bits, which are kept as controls.
#define DPP8_CODE (CODE_DPP8 & ~3)
#define DPP8_CONTROLS(code_at, at)                                                                                     \
    .form = FORM_DPP, VGPR(SRC0, at), FLAG(FETCH_INACTIVE, (code_at) + 1), NUMBER(DPP8_LANES, (at) + 31, (at) + 8)
#define DPP8 .size = 8, DPP8_CONTROLS(0, 32)
#define SDWA                                                                                                           \
    .size = 8, .form = FORM_SDWA, NUMBER(SRC0_SEL, 50, 48), .modifiers = {{52, 53, 51}, {60, 61, 59}},                 \
    .modifier_mask = SPAN(53, 51) | SPAN(61, 59)
#define SDWA_DEST NUMBER(DST_SEL, 42, 40), NUMBER(DST_UNUSED, 44, 43), FLAG(CLAMP, 45)
#define SDWA8 SDWA, VGPR(SRC0, 32)
#define SDWA8_SRC1 VSRC1, NUMBER(SRC1_SEL, 58, 56)
#define SDWA8_SPARE (SPAN(47, 46) | SPAN(55, 54) | SPAN(63, 62))
#define SDWA9 SDWA, PLACE(SRC0, 39, 32, SDWA_SOURCE, 0, .flag = 55)
#define SDWA9_SRC1 PLACE(SRC1, 16, 9, SDWA_SOURCE, 0, .flag = 63), NUMBER(SRC1_SEL, 58, 56)
#define SDWA9_SPARE (BIT(54) | BIT(62))

static const Format vop1 = {VOP1(0, 0), ALONE, .forbidden = BIT(16), .spare = SPAN(24, 17) | SPAN(8, 0)};
static const Format vop2 = {VOP2(0, 0), ALONE, VSRC1};
static const Format vopc = {VOPC(0, 0), ALONE, VSRC1, TO_VCC};
static const Format vop1_dpp = {VOP1(CODE_DPP, 0x1ff), DPP, .forbidden = SPAN(24, 16) | SPAN(39, 32)};
static const Format vop2_dpp = {VOP2(CODE_DPP, 0x1ff), DPP, VSRC1};
static const Format vopc_dpp = {VOPC(CODE_DPP, 0x1ff), DPP, VSRC1, TO_VCC};
static const Format vop1_dpp8 = {VOP1(DPP8_CODE, 0x1fc), DPP8, .forbidden = SPAN(24, 16) | SPAN(39, 32)};
static const Format vop2_dpp8 = {VOP2(DPP8_CODE, 0x1fc), DPP8, VSRC1};
static const Format vopc_dpp8 = {VOPC(DPP8_CODE, 0x1fc), DPP8, VSRC1, TO_VCC};
static const Format vop1_sdwa8 = {VOP1(CODE_SDWA, 0x1ff), SDWA8, SDWA_DEST, .spare = SDWA8_SPARE,
                                  .forbidden = BIT(16) | SPAN(58, 56)};
static const Format vop2_sdwa8 = {VOP2(CODE_SDWA, 0x1ff), SDWA8, SDWA_DEST, SDWA8_SRC1, .spare = SDWA8_SPARE};
static const Format vopc_sdwa8 = {VOPC(CODE_SDWA, 0x1ff), SDWA8,      TO_VCC,
                                  FLAG(CLAMP, 45),        SDWA8_SRC1, .spare = SDWA8_SPARE | SPAN(44, 40)};
static const Format vop1_sdwa9 = {VOP1(CODE_SDWA, 0x1ff),
                                  SDWA9,
                                  SDWA_DEST,
                                  NUMBER(OMOD, 47, 46),
                                  .spare = SDWA9_SPARE,
                                  .forbidden = BIT(16) | SPAN(58, 56) | BIT(63)};
static const Format vop2_sdwa9 = {VOP2(CODE_SDWA, 0x1ff), SDWA9,      SDWA_DEST,
                                  NUMBER(OMOD, 47, 46),   SDWA9_SRC1, .spare = SDWA9_SPARE};
static const Format vopc_sdwa9 = {VOPC(CODE_SDWA, 0x1ff), SDWA9, PLACE(SDST, 46, 40, SDWA_MASK, 0, .flag = 47),
                                  SDWA9_SRC1, .spare = SDWA9_SPARE | SPAN(47, 40)};

#define LONG(prefix, low, code, code_mask)                                                                             \
    .match = (uint64_t)(prefix) << (low) | (uint64_t)(code) << 32,                                                     \
    .mask = SPAN(31, low) | (uint64_t)(code_mask) << 32, VGPR(VDST, 0), SOURCE(SRC1, 49, 41), SOURCE(SRC2, 58, 50)
#define LONG_ALONE .size = 8, SOURCE(SRC0, 40, 32)
#define THIRD_WORD .size = 12, .high_controls = SPAN(31, 8), .rotation = 26
#define UNUSED_OPERANDS (SPAN(7, 0) | SPAN(58, 32))

#define VOP3(prefix, ...)                                                                                              \
    LONG(prefix, 26, __VA_ARGS__), SOURCE(SDST, 7, 0), SOURCE(CARRY, 14, 8), SOURCE(MASK, 58, 50),                     \
        SOURCE(LANE, 49, 41), NUMBER(OMOD, 60, 59)
#define VOP3_MODIFIERS                                                                                                 \
    .modifiers = {{61, 8, 0, 0, 11}, {62, 9, 0, 0, 12}, {63, 10, 0, 0, 13}, {0, 0, 0, 0, 14}},                         \
    .modifier_mask = SPAN(14, 8) | SPAN(63, 61), NUMBER(OP_SEL, 14, 11), NUMBER(NEG, 63, 61), NUMBER(NEG_HIGH, 10, 8), \
    FLAG(CLAMP, 15), OPCODE(VALU, 25, 16)
#define ATTRIBUTE                                                                                                      \
    NUMBER(ATTRIBUTE, 37, 32), NUMBER(CHANNEL, 39, 38), FLAG(HIGH_ATTRIBUTE, 40), NUMBER(PARAMETER, 49, 41)

static const Format vop3_gfx6 = {VOP3(0x34, 0, 0),
                                 LONG_ALONE,
                                 OPCODE(VALU, 25, 17),
                                 FLAG(CLAMP, 11),
                                 .modifiers = {{61, 8}, {62, 9}, {63, 10}},
                                 .modifier_mask = SPAN(10, 8) | SPAN(63, 61),
                                 .spare = UNUSED_OPERANDS | SPAN(16, 12)};
static const Format vop3_gfx8 = {VOP3(0x34, 0, 0), LONG_ALONE, VOP3_MODIFIERS, ATTRIBUTE, .spare = UNUSED_OPERANDS};
static const Format vop3_gfx10 = {VOP3(0x35, 0, 0), LONG_ALONE, VOP3_MODIFIERS, ATTRIBUTE, .spare = UNUSED_OPERANDS};
static const Format vop3_dpp = {VOP3(0x35, CODE_DPP, 0x1ff), THIRD_WORD, DPP_CONTROLS(64), VOP3_MODIFIERS,
                                .spare = UNUSED_OPERANDS};
static const Format vop3_dpp8 = {VOP3(0x35, DPP8_CODE, 0x1fc), THIRD_WORD, DPP8_CONTROLS(32, 64), VOP3_MODIFIERS,
                                 .spare = UNUSED_OPERANDS & ~SPAN(33, 32)};

#define PACKED_CONTROLS(at)                                                                                            \
    NUMBER(NEG_HIGH, (at) + 10, (at) + 8), NUMBER(OP_SEL, (at) + 13, (at) + 11), FLAG(OP_SEL_HIGH_C, (at) + 14),       \
        NUMBER(OP_SEL_HIGH, (at) + 60, (at) + 59), NUMBER(NEG, (at) + 63, (at) + 61)
#define OP_SEL_HIGH (BIT(14) | SPAN(60, 59))
#define PACKED                                                                                                         \
    PACKED_CONTROLS(0), FLAG(CLAMP, 15), .inverted = OP_SEL_HIGH,                                                      \
        .modifiers = {{61, 0, 0, 8, 11, 59}, {62, 0, 0, 9, 12, 60}, {63, 0, 0, 10, 13, 14}},                           \
        .modifier_mask = SPAN(14, 8) | SPAN(63, 59)
#define PACKED_SPARE (UNUSED_OPERANDS | OP_SEL_HIGH)
#define VOP3P(...) LONG(0xcc, 24, __VA_ARGS__), OPCODE(VOP3P, 23, 16), PACKED

static const Format vop3p_gfx9 = {LONG(0x1a7, 23, 0, 0), LONG_ALONE,
                                  OPCODE(VOP3P, 22, 16), PACKED,
                                  .spare = PACKED_SPARE, .otherwise = ENCODING_VOP3};
static const Format vop3p = {VOP3P(0, 0), LONG_ALONE, .spare = PACKED_SPARE, .otherwise = ENCODING_VINTERP};
static const Format vop3p_dpp = {VOP3P(CODE_DPP, 0x1ff), THIRD_WORD, DPP_CONTROLS(64), .spare = PACKED_SPARE};
static const Format vop3p_dpp8 = {VOP3P(DPP8_CODE, 0x1fc), THIRD_WORD, DPP8_CONTROLS(32, 64),
                                  .spare = PACKED_SPARE & ~SPAN(33, 32)};

#define MFMA(at, how)                                                                                                  \
    PLACE(VDST, (at) + 7, at, how, 0, REG_V0, (at) + 15),                                                              \
        PLACE(SRC0, (at) + 40, (at) + 32, BANKED, 0, .flag = (at) + 59),                                               \
        PLACE(SRC1, (at) + 49, (at) + 41, BANKED, 0, .flag = (at) + 60),                                               \
        PLACE(SRC2, (at) + 58, (at) + 50, how, 0, .flag = (at) + 15), NUMBER(CBSZ, (at) + 10, (at) + 8),               \
        NUMBER(ABID, (at) + 14, (at) + 11), NUMBER(BLGP, (at) + 63, (at) + 61)

static const Format mfma_gfx908 = {
    .size = 8, PREFIX(0x1a7, 23), OPCODE(VOP3P, 22, 16), MFMA(0, AGPR), .spare = BIT(15)};
static const Format mfma = {.size = 8, PREFIX(0x1a7, 23), OPCODE(VOP3P, 22, 16), MFMA(0, BANKED)};

// An instruction that loads two scales, and the multiplication that uses them. The opcode's field takes in the prefix
// of the second, so `first` makes up for it.
#define SCALED(first_word, first_number)                                                                               \
    .size = 16, .mask = SPAN(31, 16), .match = (uint64_t)(first_word) << 16,                                           \
    .first = (uint16_t)(SPACE_SCALED + (first_number)), .opcode = BITS(95, 80), SOURCE(SCALE0, 40, 32),                \
    SOURCE(SCALE1, 49, 41), NUMBER(SCALE_NEG_HIGH, 10, 8), NUMBER(SCALE_OP_SEL, 14, 11),                               \
    NUMBER(SCALE_OP_SEL_HIGH, 60, 59), NUMBER(SCALE_NEG, 63, 61), .high_controls = SPAN(14, 8) | SPAN(63, 59),         \
    .rotation = 8
#define SCALED_WMMA                                                                                                    \
    VGPR(VDST, 64), SOURCE(SRC0, 104, 96), SOURCE(SRC1, 113, 105), SOURCE(SRC2, 122, 114), PACKED_CONTROLS(64),        \
        .inverted = BIT(58), .spare = SPAN(7, 0) | SPAN(58, 50),                                                       \
        .forbidden = BIT(10) | BIT(12) | BIT(15) | BIT(60) | BIT(63)

static const Format scaled_mfma = {SCALED(0xd3ac, -0xd380), MFMA(64, BANKED),
                                   .spare = SPAN(10, 0) | SPAN(15, 13) | SPAN(58, 50) | SPAN(63, 61)};
static const Format scaled_wmma = {SCALED(0xcc35, -0xcc00), SCALED_WMMA};
static const Format scaled16_wmma = {SCALED(0xcc3a, 0x100 - 0xcc00), SCALED_WMMA};

#define VINTRP(prefix, number)                                                                                         \
    .size = 4, .is_short = true, PREFIX(prefix, 26), .first = SPACE_VALU + (number), .opcode = BITS(17, 16),           \
    VGPR(VDST, 18), VGPR(SRC1, 0), NUMBER(PARAMETER, 7, 0), NUMBER(CHANNEL, 9, 8), NUMBER(ATTRIBUTE, 15, 10)

static const Format vintrp = {VINTRP(0x32, 0x200)};
static const Format vintrp_gfx8 = {VINTRP(0x35, 0x270)};
static const Format vinterp = {LONG(0xcd, 24, 0, 0),
                               LONG_ALONE,
                               OPCODE(VINTERP, 22, 16),
                               NUMBER(WAIT_EXP, 10, 8),
                               FLAG(CLAMP, 15),
                               .modifiers = {{61, 0, 0, 0, 11}, {62, 0, 0, 0, 12}, {63, 0, 0, 0, 13}, {0, 0, 0, 0, 14}},
                               .modifier_mask = SPAN(14, 11) | SPAN(63, 61),
                               .spare = BIT(23) | SPAN(60, 59),
                               .otherwise = ENCODING_LDS_DIRECT};

#define DUAL .size = 8, .form = FORM_DUAL, .is_short = true, PREFIX(0x32, 26), FIXED(MASK, REG_VCC), LITERAL
#define DUAL3 .size = 12, .form = FORM_DUAL, PREFIX(0xcf, 24), .spare = SPAN(11, 9) | BIT(47)

static const Format dual_x = {DUAL,           .opcode = BITS(25, 22),
                              VGPR(VDST, 56), SOURCE(SRC0, 8, 0),
                              VGPR(SRC1, 9),  .spare = SPAN(16, 9) | SPAN(48, 41)};
static const Format dual_y = {DUAL, .opcode = BITS(21, 17), PLACE(VDST, 55, 49, OTHER_PARITY, 1, REG_V0, 56),
                              SOURCE(SRC0, 40, 32), VGPR(SRC1, 41)};
static const Format dual3_x = {DUAL3,
                               .opcode = BITS(23, 18),
                               VGPR(VDST, 64),
                               SOURCE(SRC0, 8, 0),
                               VGPR(SRC1, 48),
                               VGPR(SRC2, 56),
                               SOURCE(MASK, 63, 56),
                               .modifiers = {{41}, {42}, {43}},
                               .modifier_mask = SPAN(46, 41),
                               .forbidden = SPAN(63, 48),
                               NUMBER(TRUTH_TABLE, 87, 80),
                               .high_controls = SPAN(23, 16)};
static const Format dual3_y = {DUAL3,
                               .opcode = BITS(17, 12),
                               VGPR(VDST, 88),
                               SOURCE(SRC0, 40, 32),
                               VGPR(SRC1, 72),
                               VGPR(SRC2, 80),
                               SOURCE(MASK, 87, 80),
                               .modifiers = {{44}, {45}, {46}},
                               .modifier_mask = SPAN(46, 44)};

// Scalar memory.

#define SMRD(has_offset)                                                                                               \
    .size = 4, .match = 0x18U << 27 | (has_offset) << 8, .mask = SPAN(31, 27) | BIT(8), OPCODE(SMEM, 26, 22),          \
    SOURCE(SDST, 21, 15), SGPRS(BASE, 14, 9, 1)
#define SMEM(prefix, bits, bits_mask)                                                                                  \
    .size = 8, .match = (uint64_t)(prefix) << 26 | (bits), .mask = SPAN(31, 26) | (bits_mask), SOURCE(SDST, 12, 6),    \
    SGPRS(BASE, 5, 0, 1), NUMBER(PROBE, 12, 6)
#define SMEM8(bits, bits_mask) SMEM(0x30, bits, BIT(17) | (bits_mask)), OPCODE(SMEM, 25, 18), FLAG(GLC, 16)
#define SMEM9(has_offset, has_second)                                                                                  \
    SMEM8((has_offset) << 17 | (has_second) << 14, BIT(14)), FLAG(NV, 15), .spare = SPAN(5, 0) | BIT(13) | SPAN(63, 32)
#define SIGNED_OFFSET(high, low) .immediate = BITS(high, low), .is_signed = true
#define SMEM10 SMEM(0x3d, 0, 0), OPCODE(SMEM, 25, 18), SIGNED_OFFSET(52, 32), SOURCE(OFFSET, 63, 57)

static const Format smrd = {SMRD(1), .immediate = BITS(7, 0), .spare = SPAN(21, 9),
                            .otherwise = ENCODING_SMEM_REGISTER};
static const Format smrd_register = {SMRD(0), SOURCE(OFFSET, 7, 0), .spare = SPAN(21, 9) | SPAN(7, 0)};
static const Format smem_gfx8 = {SMEM8(BIT(17), 0), .immediate = BITS(51, 32),
                                 .spare = SPAN(5, 0) | SPAN(15, 13) | SPAN(63, 52),
                                 .otherwise = ENCODING_SMEM_REGISTER};
static const Format smem_gfx8_register = {SMEM8(0, 0), SOURCE(OFFSET, 38, 32),
                                          .spare = SPAN(5, 0) | SPAN(15, 13) | SPAN(63, 32)};
static const Format smem_gfx9 = {SMEM9(1, 0), SIGNED_OFFSET(52, 32), .otherwise = ENCODING_SMEM_REGISTER};
static const Format smem_gfx9_register = {SMEM9(0, 0), SOURCE(OFFSET, 38, 32), .otherwise = ENCODING_SMEM_BOTH};
static const Format smem_gfx9_both = {SMEM9(1, 1), SIGNED_OFFSET(52, 32), SOURCE(OFFSET, 63, 57),
                                      .otherwise = ENCODING_SMEM_SECOND};
static const Format smem_gfx9_second = {SMEM9(0, 1), SOURCE(OFFSET, 63, 57)};
static const Format smem_gfx10 = {SMEM10, FLAG(GLC, 16), FLAG(DLC, 14),
                                  .spare = SPAN(5, 0) | BIT(13) | BIT(15) | BIT(17) | SPAN(63, 53)};
static const Format smem_gfx11 = {SMEM10, FLAG(GLC, 14), FLAG(DLC, 13),
                                  .spare = SPAN(5, 0) | SPAN(17, 15) | SPAN(63, 53)};
static const Format smem_gfx12 = {SMEM(0x3d, 0, 0),
                                  OPCODE(SMEM, 18, 13),
                                  SIGNED_OFFSET(55, 32),
                                  SOURCE(OFFSET, 63, 57),
                                  FLAG(NV, 20),
                                  NUMBER(SCOPE, 22, 21),
                                  NUMBER(TEMPORAL_HINT, 24, 23),
                                  FLAG(SCALE_OFFSET, 56),
                                  .spare = SPAN(5, 0) | BIT(19) | BIT(25) | SPAN(63, 57)};

// LDS.

#define DS(REGISTER)                                                                                                   \
    .size = 8, PREFIX(0x36, 26), .immediate = BITS(15, 0), VGPR(ADDRESS, 32), REGISTER(RESOURCE, 32, 25),              \
    REGISTER(DATA, 40, 25), REGISTER(DATA2, 48, 25), REGISTER(VDST, 56, 25)
#define LDS_DIRECT                                                                                                     \
    .size = 4, PREFIX(0xce, 24), OPCODE(LDS_DIRECT, 21, 20), VGPR(VDST, 0), NUMBER(CHANNEL, 9, 8),                     \
    NUMBER(ATTRIBUTE, 15, 10), NUMBER(WAIT_VDST, 19, 16), .otherwise = ENCODING_DUAL3

static const Format ds = {DS(VGPR_ONLY), OPCODE(DS, 25, 18), FLAG(GDS, 17), .spare = BIT(16) | SPAN(63, 32)};
static const Format ds_gfx8 = {DS(VGPR_ONLY), OPCODE(DS, 24, 17), FLAG(GDS, 16), .spare = BIT(25) | SPAN(63, 32)};
static const Format ds_gfx90a = {DS(BANKED), OPCODE(DS, 24, 17), FLAG(GDS, 16), .spare = BIT(25) | SPAN(63, 32)};
static const Format ds_gfx12 = {DS(VGPR_ONLY), OPCODE(DS, 25, 18), .spare = BIT(16) | SPAN(63, 32),
                                .forbidden = BIT(17)};
static const Format lds_direct = {LDS_DIRECT, .spare = SPAN(23, 22)};
static const Format lds_direct_gfx12 = {LDS_DIRECT, FLAG(WAIT_VSRC, 23), .spare = BIT(22)};

// Vector memory.

#define BUFFER(prefix, REGISTER)                                                                                       \
    .size = 8, PREFIX(prefix, 26), .immediate = BITS(11, 0), VGPR(ADDRESS, 32), REGISTER(VDST, 40, 55),                \
    REGISTER(DATA, 40, 55), SGPRS(RESOURCE, 52, 48, 2), SOURCE(OFFSET, 63, 56), FLAG(GLC, 14)
#define BUFFER_SPARE (SPAN(52, 32) | SPAN(63, 56))
#define MUBUF(REGISTER, high)                                                                                          \
    BUFFER(0x38, REGISTER), OPCODE(BUFFER, high, 18), FLAG(OFFEN, 12), FLAG(IDXEN, 13), FLAG(LDS, 16)
#define TYPED(REGISTER) BUFFER(0x3a, REGISTER), .first = SPACE_BUFFER + 0x100, NUMBER(FORMAT, 25, 19)
#define MTBUF(REGISTER, low) TYPED(REGISTER), .opcode = BITS(18, low), FLAG(OFFEN, 12), FLAG(IDXEN, 13), FLAG(SLC, 54)
#define BUFFER11 FLAG(SLC, 12), FLAG(DLC, 13), FLAG(OFFEN, 54), FLAG(IDXEN, 55)
#define CACHE12 FLAG(NV, 7), NUMBER(SCOPE, 51, 50), NUMBER(TEMPORAL_HINT, 54, 52)

static const Format buffer_gfx6 = {MUBUF(VGPR_ONLY, 24), FLAG(ADDR64, 15), FLAG(SLC, 54), FLAG(TFE, 55),
                                   .spare = BUFFER_SPARE | BIT(17) | BIT(25) | BIT(53)};
static const Format buffer_gfx8 = {MUBUF(VGPR_ONLY, 24), FLAG(SLC, 17), FLAG(TFE, 55),
                                   .spare = BUFFER_SPARE | BIT(15) | BIT(25) | SPAN(54, 53)};
static const Format buffer_gfx90a = {MUBUF(BANKED, 24), FLAG(SCC, 15), FLAG(SLC, 17), .forbidden = BIT(55),
                                     .spare = BUFFER_SPARE | BIT(25) | SPAN(54, 53)};
static const Format buffer_gfx10 = {MUBUF(VGPR_ONLY, 25), FLAG(DLC, 15), FLAG(SLC, 54), FLAG(TFE, 55),
                                    .spare = BUFFER_SPARE | BIT(17) | BIT(53)};
static const Format buffer_gfx11 = {BUFFER(0x38, VGPR_ONLY), OPCODE(BUFFER, 25, 18), BUFFER11, FLAG(TFE, 53),
                                    .spare = BUFFER_SPARE | SPAN(17, 15)};
static const Format buffer_gfx12 = {.size = 12,
                                    PREFIX(0x31, 26),
                                    OPCODE(BUFFER, 21, 14),
                                    SOURCE(OFFSET, 6, 0),
                                    VGPR(VDST, 32),
                                    VGPR(DATA, 32),
                                    SOURCE(RESOURCE, 49, 41),
                                    VGPR(ADDRESS, 64),
                                    .immediate = BITS(94, 72),
                                    CACHE12,
                                    FLAG(TFE, 22),
                                    NUMBER(FORMAT, 61, 55),
                                    FLAG(OFFEN, 62),
                                    FLAG(IDXEN, 63),
                                    .spare = SPAN(13, 8) | SPAN(25, 23) | BIT(40)};
static const Format typed_gfx6 = {MTBUF(VGPR_ONLY, 16), FLAG(ADDR64, 15), .spare = BUFFER_SPARE | BIT(53),
                                  .forbidden = BIT(55)};
static const Format typed_gfx8 = {MTBUF(VGPR_ONLY, 15), .spare = BUFFER_SPARE | BIT(53), .forbidden = BIT(55)};
static const Format typed_gfx90a = {MTBUF(BANKED, 15), FLAG(SCC, 53), .spare = BUFFER_SPARE};
static const Format typed_gfx10 = {MTBUF(VGPR_ONLY, 16), .opcode_high = BITS(53, 53), .high_shift = 3,
                                   FLAG(DLC, 15),        .spare = BUFFER_SPARE,       .forbidden = BIT(55)};
static const Format typed_gfx11 = {TYPED(VGPR_ONLY), .opcode = BITS(18, 15), BUFFER11, .spare = BUFFER_SPARE,
                                   .forbidden = BIT(53)};

// The segment is the high part of the opcode.
#define FLAT(REGISTER)                                                                                                 \
    .size = 8, PREFIX(0x37, 26), OPCODE(FLAT, 24, 18), VGPR(ADDRESS, 32), REGISTER(DATA, 40, 55), REGISTER(VDST, 56, 55)
#define FLAT_SPARE (SPAN(47, 32) | SPAN(63, 56))
#define SEGMENT(low) .opcode_high = BITS((low) + 1, low), .high_shift = 8
#define FLAT9(REGISTER, offset_high)                                                                                   \
    FLAT(REGISTER), SEGMENT(14), PLACE(BASE, 54, 48, FLAT_BASE, 0), SIGNED_OFFSET(offset_high, 0), FLAG(GLC, 16),      \
        FLAG(SLC, 17)

static const Format flat_gfx7 = {FLAT(VGPR_ONLY), FLAG(GLC, 16), FLAG(SLC, 17), .spare = FLAT_SPARE | BIT(25),
                                 .forbidden = SPAN(15, 0) | SPAN(55, 48)};
static const Format flat_gfx9 = {FLAT9(VGPR_ONLY, 12), FLAG(LDS, 13), .forbidden = BIT(55),
                                 .spare = FLAT_SPARE | BIT(25)};
static const Format flat_gfx90a = {FLAT9(BANKED, 12), FLAG(LDS, 13), FLAG(SCC, 25), .spare = FLAT_SPARE | BIT(55)};
static const Format flat_gfx942 = {FLAT9(BANKED, 12), FLAG(VECTOR_ADDRESS, 13), FLAG(SCC, 25),
                                   .spare = FLAT_SPARE | BIT(55)};
// A scratch access with neither address has 0x7f for a base: null and one more bit.
static const Format flat_gfx10 = {
    FLAT9(VGPR_ONLY, 11),          FLAG(DLC, 12),       FLAG(LDS, 13), FLAG(NO_VECTOR_ADDRESS, 49),
    .spare = FLAT_SPARE | BIT(25), .forbidden = BIT(55)};
static const Format flat_gfx11 = {
    FLAT(VGPR_ONLY), SEGMENT(16),   PLACE(BASE, 54, 48, FLAT_BASE, 0), SIGNED_OFFSET(12, 0),         FLAG(DLC, 13),
    FLAG(GLC, 14),   FLAG(SLC, 15), FLAG(VECTOR_ADDRESS, 55),          .spare = FLAT_SPARE | BIT(25)};
static const Format flat_gfx12 = {.size = 12,
                                  PREFIX(0x3b, 26),
                                  OPCODE(FLAT, 21, 14),
                                  SEGMENT(24),
                                  PLACE(BASE, 6, 0, FLAT_BASE, 0),
                                  VGPR(VDST, 32),
                                  VGPR(DATA, 55),
                                  VGPR(ADDRESS, 64),
                                  SIGNED_OFFSET(95, 72),
                                  CACHE12,
                                  FLAG(SCALE_OFFSET, 48),
                                  FLAG(VECTOR_ADDRESS, 49),
                                  .spare = SPAN(6, 0) | SPAN(13, 8) | SPAN(23, 22) | SPAN(47, 32) | SPAN(63, 55)};

#define IMAGE(REGISTER)                                                                                                \
    .size = 8, PREFIX(0x3c, 26), VGPR(ADDRESS, 32), REGISTER(VDST, 40, 16), REGISTER(DATA, 40, 16),                    \
    SGPRS(RESOURCE, 52, 48, 2), NUMBER(DMASK, 11, 8)
#define IMAGE6(REGISTER)                                                                                               \
    IMAGE(REGISTER), OPCODE(IMAGE, 24, 18), .opcode_high = BITS(0, 0), .high_shift = 7, SGPRS(SAMPLER, 57, 53, 2),     \
        FLAG(UNORM, 12), FLAG(GLC, 13), FLAG(LWE, 17), FLAG(SLC, 25)
#define IMAGE_SPARE (SPAN(7, 1) | SPAN(62, 53))
#define IMAGE12(prefix)                                                                                                \
    .size = 12, PREFIX(prefix, 26), OPCODE(IMAGE, 21, 14), VGPR(VDST, 32), VGPR(DATA, 32), SOURCE(RESOURCE, 49, 41),   \
    VGPR(ADDRESS, 64), NUMBER(DIM, 2, 0), FLAG(R128, 4), FLAG(D16, 5), FLAG(A16, 6), NUMBER(DMASK, 25, 22), CACHE12

static const Format image_gfx6 = {IMAGE6(VGPR_ONLY), FLAG(DA, 14), FLAG(R128, 15), FLAG(TFE, 16),
                                  .spare = IMAGE_SPARE | BIT(63)};
static const Format image_gfx8 = {IMAGE6(VGPR_ONLY), FLAG(DA, 14),  FLAG(R128, 15),
                                  FLAG(TFE, 16),     FLAG(D16, 63), .spare = IMAGE_SPARE};
static const Format image_gfx9 = {IMAGE6(VGPR_ONLY), FLAG(DA, 14),  FLAG(A16, 15),
                                  FLAG(TFE, 16),     FLAG(D16, 63), .spare = IMAGE_SPARE};
static const Format image_gfx90a = {IMAGE6(BANKED), FLAG(SCC, 7),  FLAG(DA, 14),
                                    FLAG(A16, 15),  FLAG(D16, 63), .spare = IMAGE_SPARE & ~BIT(7)};
static const Format image_gfx10 = {IMAGE6(VGPR_ONLY), NUMBER(NSA, 2, 1), NUMBER(DIM, 5, 3),
                                   FLAG(DLC, 7),      FLAG(R128, 15),    FLAG(TFE, 16),
                                   FLAG(A16, 62),     FLAG(D16, 63),     .spare = BIT(6) | BIT(14) | SPAN(61, 53)};
static const Format image_gfx11 = {
    IMAGE(VGPR_ONLY), OPCODE(IMAGE, 25, 18), SGPRS(SAMPLER, 62, 58, 2),
    FLAG(NSA, 0),     NUMBER(DIM, 4, 2),     FLAG(UNORM, 7),
    FLAG(SLC, 12),    FLAG(DLC, 13),         FLAG(GLC, 14),
    FLAG(R128, 15),   FLAG(A16, 16),         FLAG(D16, 17),
    FLAG(TFE, 53),    FLAG(LWE, 54),         .spare = BIT(1) | SPAN(6, 5) | SPAN(63, 55)};
static const Format image_gfx12 = {IMAGE12(0x34), .address_fields = 5, FLAG(TFE, 55),
                                   .spare = BIT(3) | SPAN(13, 8) | BIT(40) | SPAN(63, 56)};
static const Format sample_gfx12 = {IMAGE12(0x39),
                                    .address_fields = 4,
                                    SOURCE(SAMPLER, 63, 55),
                                    FLAG(TFE, 3),
                                    FLAG(UNORM, 13),
                                    FLAG(LWE, 40),
                                    .spare = SPAN(12, 8) | SPAN(63, 55)};
static const Format tensor = {.size = 12,
                              .match = UINT64_C(0x7c000000d0400001),
                              .mask = SPAN(31, 22) | SPAN(2, 0) | SPAN(63, 56),
                              OPCODE(IMAGE, 21, 14),
                              SOURCE(SRC0, 71, 64),
                              SOURCE(SRC1, 79, 72),
                              SOURCE(SRC2, 87, 80),
                              SOURCE(SRC3, 95, 88),
                              FLAG(R128, 4),
                              CACHE12,
                              .spare = BIT(3) | SPAN(13, 8) | BIT(40),
                              .forbidden = SPAN(6, 5) | SPAN(39, 32) | SPAN(49, 41) | BIT(55)};

#define EXPORT(prefix)                                                                                                 \
    .size = 8, PREFIX(prefix, 26), .first = SPACE_EXPORT, VGPR(SRC0, 32), VGPR(SRC1, 40), VGPR(SRC2, 48),              \
    VGPR(SRC3, 56), NUMBER(ENABLE, 3, 0), NUMBER(EXPORT_TARGET, 9, 4), FLAG(DONE, 11)
#define EXPORT6(prefix) EXPORT(prefix), FLAG(COMPRESSED, 10), FLAG(VALID_MASK, 12), .spare = SPAN(25, 13) | SPAN(63, 32)

static const Format export_gfx6 = {EXPORT6(0x3e)};
static const Format export_gfx8 = {EXPORT6(0x31)};
static const Format export_gfx11 = {EXPORT(0x3e), FLAG(ROW, 13),
                                    .spare = BIT(10) | BIT(12) | SPAN(25, 14) | SPAN(63, 32)};

// The families.

#define HAS(encoding, format) [ENCODING_##encoding] = &format
#define EXTENDED(encoding, extra, format) [ENCODING_##encoding + WITH_##extra] = &format
#define EVERYWHERE                                                                                                     \
    HAS(SOP2, sop2), HAS(SOPK, sopk), HAS(SOP1, sop1), HAS(SOPC, sopc), HAS(SOPP, sopp), HAS(VOP1, vop1),              \
        HAS(VOP2, vop2), HAS(VOPC, vopc)
#define HAS_DPP16 EXTENDED(VOP1, DPP, vop1_dpp), EXTENDED(VOP2, DPP, vop2_dpp)
#define HAS_DPP8 EXTENDED(VOP1, DPP8, vop1_dpp8), EXTENDED(VOP2, DPP8, vop2_dpp8)
#define HAS_SDWA(version)                                                                                              \
    EXTENDED(VOP1, SDWA, vop1_##version), EXTENDED(VOP2, SDWA, vop2_##version), EXTENDED(VOPC, SDWA, vopc_##version)
#define HAS_BUFFERS(version) HAS(BUFFER, buffer_##version), HAS(TYPED_BUFFER, typed_##version)

#define IN_GFX6                                                                                                        \
    EVERYWHERE, HAS(VOP3, vop3_gfx6), HAS(VINTRP, vintrp), HAS(SMEM, smrd), HAS(SMEM_REGISTER, smrd_register),         \
        HAS(DS, ds), HAS_BUFFERS(gfx6), HAS(IMAGE, image_gfx6), HAS(EXPORT, export_gfx6)
#define IN_GFX8                                                                                                        \
    EVERYWHERE, HAS_DPP16, HAS(VOP3, vop3_gfx8), HAS(VOP3P, vop3p_gfx9), HAS(VINTRP, vintrp_gfx8),                     \
        HAS(EXPORT, export_gfx8)
#define IN_GFX9                                                                                                        \
    IN_GFX8, HAS_SDWA(sdwa9), HAS(SMEM, smem_gfx9), HAS(SMEM_REGISTER, smem_gfx9_register),                            \
        HAS(SMEM_BOTH, smem_gfx9_both), HAS(SMEM_SECOND, smem_gfx9_second)
#define IN_GFX900 IN_GFX9, HAS(DS, ds_gfx8), HAS_BUFFERS(gfx8), HAS(FLAT, flat_gfx9), HAS(IMAGE, image_gfx9)
#define IN_CDNA2 IN_GFX9, HAS(MFMA, mfma), HAS(DS, ds_gfx90a), HAS_BUFFERS(gfx90a)
#define IN_RDNA EVERYWHERE, HAS_DPP16, HAS_DPP8, HAS(VOP3, vop3_gfx10), HAS(VOP3P, vop3p)
#define IN_GFX10                                                                                                       \
    IN_RDNA, HAS_SDWA(sdwa9), HAS(VINTRP, vintrp), HAS(SMEM, smem_gfx10), HAS(DS, ds), HAS_BUFFERS(gfx10),             \
        HAS(FLAT, flat_gfx10), HAS(IMAGE, image_gfx10), HAS(EXPORT, export_gfx6)
#define IN_RDNA3                                                                                                       \
    IN_RDNA, EXTENDED(VOPC, DPP, vopc_dpp), EXTENDED(VOPC, DPP8, vopc_dpp8), EXTENDED(VOP3, DPP, vop3_dpp),            \
        EXTENDED(VOP3, DPP8, vop3_dpp8), EXTENDED(VOP3P, DPP, vop3p_dpp), EXTENDED(VOP3P, DPP8, vop3p_dpp8),           \
        HAS(VINTERP, vinterp), HAS(DUAL, dual_x), HAS(DUAL + 1, dual_y), HAS(EXPORT, export_gfx11)
#define IN_GFX11                                                                                                       \
    IN_RDNA3, HAS(SMEM, smem_gfx11), HAS(DS, ds), HAS(LDS_DIRECT, lds_direct), HAS_BUFFERS(gfx11),                     \
        HAS(FLAT, flat_gfx11), HAS(IMAGE, image_gfx11)
#define IN_GFX12                                                                                                       \
    IN_RDNA3, HAS(SMEM, smem_gfx12), HAS(DS, ds_gfx12), HAS(LDS_DIRECT, lds_direct_gfx12), HAS(BUFFER, buffer_gfx12),  \
        HAS(FLAT, flat_gfx12)

const Format *const formats[FAMILY_COUNT][ENCODING_COUNT] = {
    [GFX6] = {IN_GFX6},
    [GFX7] = {IN_GFX6, HAS(FLAT, flat_gfx7)},
    [GFX8] = {IN_GFX8, HAS_SDWA(sdwa8), HAS(SMEM, smem_gfx8), HAS(SMEM_REGISTER, smem_gfx8_register), HAS(DS, ds_gfx8),
              HAS_BUFFERS(gfx8), HAS(FLAT, flat_gfx7), HAS(IMAGE, image_gfx8)},
    [GFX9] = {IN_GFX900},
    [GFX908] = {IN_GFX900, HAS(MFMA, mfma_gfx908)},
    [GFX90A] = {IN_CDNA2, HAS(FLAT, flat_gfx90a), HAS(IMAGE, image_gfx90a)},
    [GFX942] = {IN_CDNA2, HAS(FLAT, flat_gfx942)},
    [GFX950] = {IN_CDNA2, HAS(FLAT, flat_gfx942), HAS(SCALED, scaled_mfma)},
    [GFX10_1] = {IN_GFX10},
    [GFX10_3] = {IN_GFX10},
    [GFX11] = {IN_GFX11},
    [GFX11_5] = {IN_GFX11},
    [GFX12] = {IN_GFX12, HAS(IMAGE, image_gfx12), HAS(SAMPLE, sample_gfx12)},
    [GFX12_5] = {IN_GFX12, HAS(IMAGE, tensor), HAS(DUAL3, dual3_x), HAS(DUAL3 + 1, dual3_y), HAS(SCALED, scaled_wmma),
                 HAS(SCALED16, scaled16_wmma)},
};

#define AT(prefix, encoding) [(prefix) - 0x30] = ENCODING_##encoding
#define MEMORY AT(0x36, DS), AT(0x37, FLAT), AT(0x38, BUFFER), AT(0x3a, TYPED_BUFFER), AT(0x3c, IMAGE)
#define RDNA AT(0x33, VOP3P), AT(0x35, VOP3), AT(0x3d, SMEM), AT(0x3e, EXPORT)

const uint8_t long_encodings[GENERATION_COUNT][16] = {
    [GENERATION_6] = {MEMORY, AT(0x30, SMEM), AT(0x31, SMEM), AT(0x32, VINTRP), AT(0x34, VOP3), AT(0x3e, EXPORT)},
    [GENERATION_8] = {MEMORY, AT(0x30, SMEM), AT(0x31, EXPORT), AT(0x34, VOP3P), AT(0x35, VINTRP)},
    [GENERATION_10] = {MEMORY, RDNA, AT(0x32, VINTRP)},
    [GENERATION_11] = {MEMORY, RDNA, AT(0x32, DUAL)},
    [GENERATION_12] = {RDNA, AT(0x31, BUFFER), AT(0x32, DUAL), AT(0x34, IMAGE), AT(0x36, DS), AT(0x39, SAMPLE),
                       AT(0x3b, FLAT)},
};
