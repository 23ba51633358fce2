// The operand lists that rows name.
#ifndef ISA_OPCODES_SHAPES_H
#define ISA_OPCODES_SHAPES_H

#include "isa/inst.h"

// Types: the ValueType, the words, whether it takes neg and abs, and what else but a VGPR it may be as a VALU source.
#define VALUE(value_type, words, signed) .type = TYPE_##value_type, .count = (words), .signs = (signed)
#define T_U16 VALUE(U16, 1, false), .sizing = SIZE_HALF
#define T_I16 VALUE(I16, 1, false), .sizing = SIZE_HALF
#define T_F16 VALUE(F16, 1, true), .sizing = SIZE_HALF
#define T_BF16 VALUE(BF16, 1, true), .sizing = SIZE_HALF
#define T_U32 VALUE(U32, 1, false)
#define T_I32 VALUE(I32, 1, false)
#define T_F32 VALUE(F32, 1, true)
#define T_U64 VALUE(U64, 2, false)
#define T_I64 VALUE(I64, 2, false)
#define T_F64 VALUE(F64, 2, true)
#define T_PK_I16 VALUE(PK_I16, 1, false)
#define T_PK_F16 VALUE(PK_F16, 1, true)
#define T_PK_BF16 VALUE(PK_BF16, 1, true)
#define T_PK_F32 VALUE(PK_F32, 2, true)
#define T_SIGNED16 VALUE(U16, 1, true), .sizing = SIZE_HALF
#define T_SIGNED32 VALUE(U32, 1, true)
#define T_CLASSES16 VALUE(U32, 1, false), .sizing = SIZE_HALF_REGISTER
#define T_HALF32 VALUE(U32, 1, false), .sizing = SIZE_HALF_REGISTER
#define T_MASK VALUE(MASK, 2, false), .sizing = SIZE_WAVE
#define T_FLOAT2 VALUE(OTHER, 2, true), .sizing = SIZE_VECTOR
#define T_X2 VALUE(OTHER, 2, false)
#define TUPLE(words) VALUE(OTHER, words, false), .sizing = SIZE_VECTOR
#define T_X1 TUPLE(1)
#define T_VGPR2 TUPLE(2)
#define T_X3 TUPLE(3)
#define T_X4 TUPLE(4)
#define T_X6 TUPLE(6)
#define T_X8 TUPLE(8)
#define T_X16 TUPLE(16)
#define T_X32 TUPLE(32)

enum {
    TAKES_SCALAR = TAKES_SGPR | TAKES_INLINE | TAKES_LITERAL | TAKES_SPECIAL,
    TAKES_ANY = TAKES_VGPR | TAKES_SCALAR,
    TAKES_VECTOR = TAKES_VGPR | TAKES_AGPR,
    TAKES_OFFSET = TAKES_SGPR | TAKES_INLINE | TAKES_SPECIAL,
    TAKES_BARRIER = TAKES_SGPR | TAKES_INLINE,
    TAKES_ACCUMULATOR = TAKES_VECTOR | TAKES_INLINE,
    TAKES_MASK = TAKES_SGPR | TAKES_SPECIAL,
    AS_READ = ACCESS_READ,
    AS_WHOLE = ACCESS_WRITE,
    AS_MERGED = ACCESS_READ | ACCESS_WRITE | ACCESS_PARTIAL,
    AS_UPDATED = ACCESS_READ | ACCESS_WRITE,
    AS_TIED = ACCESS_READ | ACCESS_TIED,
};

#define OPERANDS(dests, sources, ...) .dest_count = (dests), .source_count = (sources), .slots = {__VA_ARGS__}
#define SLOT(where, what, how, ...) {.field = FIELD_##where, .takes = TAKES_##what, .access = AS_##how, __VA_ARGS__}
#define NOTHING .dest_count = 0

// Scalar ALU.
#define SD(t, how) SLOT(SDST, SGPR, how, T_##t)
#define SS(n, t) SLOT(SRC##n, SCALAR, READ, T_##t)
#define SK(t) SLOT(IMMEDIATE, IMMEDIATE, READ, T_##t)
#define K(t) SLOT(LITERAL, LITERAL, READ, T_##t)
#define S0(d) OPERANDS(1, 0, SD(d, WHOLE))
#define S1(d, a) OPERANDS(1, 1, SD(d, WHOLE), SS(0, a))
#define S2(d, a, b) OPERANDS(1, 2, SD(d, WHOLE), SS(0, a), SS(1, b))
#define SC(a, b) OPERANDS(0, 2, SS(0, a), SS(1, b))
#define S_FORK OPERANDS(0, 2, SLOT(SRC0, OFFSET, READ, T_U64), SLOT(SRC1, OFFSET, READ, T_U64))
#define S_READ(a) OPERANDS(0, 1, SS(0, a))
#define S_READ_REGISTER(a) OPERANDS(0, 1, SLOT(SRC0, SGPR, READ, T_##a))
#define S_READ_BARRIER OPERANDS(0, 1, SLOT(SRC0, BARRIER, READ, T_U32))
#define S_BARRIER_STATE OPERANDS(1, 1, SD(U32, WHOLE), SLOT(SRC0, BARRIER, READ, T_U32))
#define S_INDEXED(t) OPERANDS(1, 1, SD(t, WHOLE), SLOT(SRC0, SGPR, READ, T_##t))
#define S_MERGE0(d) OPERANDS(1, 0, SD(d, MERGED))
#define S_MERGE1(d, a) OPERANDS(1, 1, SD(d, MERGED), SS(0, a))
#define S_SELECT(t) OPERANDS(1, 2, SD(t, WHOLE), SS(0, t), SD(t, TIED))
#define S_MAC(t) OPERANDS(1, 3, SD(t, WHOLE), SS(0, t), SS(1, t), SD(t, TIED))
#define S_ADDEND(t) OPERANDS(1, 3, SD(t, WHOLE), SS(0, t), SS(1, t), K(t))
#define S_FACTOR(t) OPERANDS(1, 3, SD(t, WHOLE), SS(0, t), K(t), SS(1, t))
#define SK_MOVE OPERANDS(1, 1, SD(I32, WHOLE), SK(I32))
#define SK_SELECT OPERANDS(1, 2, SD(I32, WHOLE), SK(I32), SD(I32, TIED))
#define SK_UPDATE OPERANDS(1, 2, SD(I32, WHOLE), SD(I32, TIED), SK(I32))
#define SK_TEST(t) OPERANDS(0, 2, SD(t, READ), SK(t))
#define SK_READ(t) OPERANDS(0, 1, SD(t, READ))
#define SK_LITERAL OPERANDS(0, 1, K(U32))

// Vector ALU.
#define VD(t, how) SLOT(VDST, VGPR, how, T_##t)
#define VS(n, t) SLOT(SRC##n, ANY, READ, T_##t)
#define VR(n, t) SLOT(SRC##n, VGPR, READ, T_##t)
#define CARRY_OUT SLOT(CARRY, SGPR, WHOLE, T_MASK)
#define MASK_IN SLOT(MASK, MASK, READ, T_MASK)
#define LANE SLOT(LANE, OFFSET, READ, T_U32, .role = ROLE_LANE_SELECT)
#define V0(d) OPERANDS(1, 0, VD(d, WHOLE))
#define V1(d, a) OPERANDS(1, 1, VD(d, WHOLE), VS(0, a))
#define V2(d, a, b) OPERANDS(1, 2, VD(d, WHOLE), VS(0, a), VS(1, b))
#define V3(d, a, b, c) OPERANDS(1, 3, VD(d, WHOLE), VS(0, a), VS(1, b), VS(2, c))
#define V_MERGE1(d, a) OPERANDS(1, 1, VD(d, MERGED), VS(0, a))
#define V_MERGE2(d, a, b) OPERANDS(1, 2, VD(d, MERGED), VS(0, a), VS(1, b))
#define V_MERGE3(d, a, b, c) OPERANDS(1, 3, VD(d, MERGED), VS(0, a), VS(1, b), VS(2, c))
#define V_REGISTERS3(d, a, b, c) OPERANDS(1, 3, VD(d, WHOLE), VR(0, a), VR(1, b), VR(2, c))
#define V_MAC(d, t) OPERANDS(1, 3, VD(d, WHOLE), VS(0, t), VS(1, t), VD(d, TIED))
#define V_ADDEND(t) OPERANDS(1, 3, VD(t, WHOLE), VS(0, t), VS(1, t), K(t))
#define V_FACTOR(t) OPERANDS(1, 3, VD(t, WHOLE), VS(0, t), K(t), VS(1, t))
#define V_COMPARE(a, b) OPERANDS(1, 2, SD(MASK, WHOLE), VS(0, a), VS(1, b))
#define V_SELECT(d, t) OPERANDS(1, 3, VD(d, WHOLE), VS(0, t), VS(1, t), MASK_IN)
#define V_CARRY2(d, a, b) OPERANDS(2, 2, VD(d, WHOLE), CARRY_OUT, VS(0, a), VS(1, b))
#define V_CARRY3(d, a, b, c) OPERANDS(2, 3, VD(d, WHOLE), CARRY_OUT, VS(0, a), VS(1, b), VS(2, c))
#define V_WITH_CARRY OPERANDS(2, 3, VD(U32, WHOLE), CARRY_OUT, VS(0, U32), VS(1, U32), MASK_IN)
#define V_SCALAR(t) OPERANDS(1, 1, SD(t, WHOLE), SS(0, t))
#define V_SWAP(t) OPERANDS(2, 0, VD(t, UPDATED), SLOT(SRC0, VGPR, UPDATED, T_##t))
#define V_INDEXED OPERANDS(1, 1, VD(U32, MERGED), VR(0, U32))
#define V_MOVE_BANK(to, from) OPERANDS(1, 1, SLOT(VDST, to, WHOLE, T_U32), SLOT(SRC0, from, READ, T_U32))
#define V_READ_FIRST_LANE OPERANDS(1, 1, SD(U32, WHOLE), VR(0, U32))
#define V_READ_LANE OPERANDS(1, 2, SD(U32, WHOLE), VR(0, U32), LANE)
#define V_WRITE_LANE OPERANDS(1, 2, VD(U32, MERGED), SS(0, U32), LANE)
#define V_PERMUTE1 OPERANDS(1, 1, VD(U32, MERGED), VR(0, U32))
#define V_PERMUTE2 OPERANDS(1, 2, VD(U32, MERGED), VR(0, U32), SS(1, U32))
#define V_PERMUTE3 OPERANDS(1, 3, VD(U32, MERGED), VR(0, U32), SS(1, U32), SS(2, U32))
#define V_PERMUTE_VARIABLE OPERANDS(1, 2, VD(U32, MERGED), VR(0, U32), VR(1, U32))
#define V_INTERPOLATE(d, how) OPERANDS(1, 1, VD(d, how), VR(1, F32))
#define V_INTERPOLATE2(d, c) OPERANDS(1, 2, VD(d, WHOLE), VR(1, F32), VR(2, c))

// Matrices.
#define MATRIX(where, what, how, words, size) SLOT(where, what, how, .count = (words), .sizing = SIZE_##size)
#define MATRIX_D(words, how) MATRIX(VDST, VECTOR, how, words, HALVED)
#define MATRIX_C(words) MATRIX(SRC2, ACCUMULATOR, READ, words, HALVED)
#define FACTORS(a, size_a, b, size_b) MATRIX(SRC0, VECTOR, READ, a, size_a), MATRIX(SRC1, VECTOR, READ, b, size_b)
#define SCALE(n, words) SLOT(SCALE##n, ANY, READ, .count = (words))
#define V_MATRIX(d, a, b, c) OPERANDS(1, 3, MATRIX_D(d, WHOLE), FACTORS(a, HALVED, b, HALVED), MATRIX_C(c))
#define V_WMMA_GFX11(ab) OPERANDS(1, 3, MATRIX_D(8, MERGED), FACTORS(ab, FIXED, ab, FIXED), MATRIX_C(8))
#define V_SPARSE(d, a, b, index)                                                                                       \
    OPERANDS(1, 3, MATRIX_D(d, UPDATED), FACTORS(a, HALVED, b, HALVED), MATRIX(SRC2, VGPR, READ, index, FIXED))
#define V_MIXED_MATRIX(d, ab) OPERANDS(1, 3, MATRIX_D(d, WHOLE), FACTORS(ab, FORMAT_A, ab, FORMAT_B), MATRIX_C(d))
#define V_SCALED(d, ab, scale)                                                                                         \
    OPERANDS(1, 5, MATRIX_D(d, WHOLE), FACTORS(ab, FORMAT_A, ab, FORMAT_B), MATRIX_C(d), SCALE(0, scale),              \
             SCALE(1, scale))
#define V_SCALED_F4(scale)                                                                                             \
    OPERANDS(1, 5, MATRIX_D(16, WHOLE), FACTORS(16, FIXED, 8, FIXED), MATRIX_C(16), SCALE(0, scale), SCALE(1, scale))
#define V_LOAD_SCALE(t) OPERANDS(0, 2, VS(0, t), VS(1, t))

// Memory. Where an atomic returns into its data, a compare-and-swap may keep the second half.
#define PART(where, what, how, purpose, words, size)                                                                   \
    SLOT(where, what, how, .role = ROLE_##purpose, .count = (words), .sizing = SIZE_##size)
#define RESULT(how, words, size) PART(VDST, VECTOR, how, DATA, words, size)
#define DATA(words, size) PART(DATA, VECTOR, READ, DATA, words, size)
#define DATA2(words) PART(DATA2, VECTOR, READ, DATA, words, FIXED)
#define ADDRESS(words, size) PART(ADDRESS, VGPR, READ, ADDRESS, words, size)
#define BASE(words) PART(BASE, SGPR, READ, ADDRESS, words, FIXED)
#define OFFSET(what) PART(OFFSET, what, READ, OFFSET, 1, FIXED)
#define DESCRIPTOR(where, words) PART(where, SGPR, READ, DESCRIPTOR, words, FIXED)

#define SM_DATA(how, words) PART(SDST, SGPR, how, DATA, words, FIXED)
#define SM_AT(base)                                                                                                    \
    SLOT(BASE, SGPR, READ, .role = (base) == 4 ? ROLE_DESCRIPTOR : ROLE_ADDRESS, .count = (base)), OFFSET(SGPR)
#define SM_LOAD(words, base) OPERANDS(1, 2, SM_DATA(WHOLE, words), SM_AT(base))
#define SM_STORE(words, base) OPERANDS(0, 3, SM_DATA(READ, words), SM_AT(base))
#define SM_ATOMIC(words, values, base)                                                                                 \
    OPERANDS(1, 3, SM_DATA(MERGED, (words) * (values)), SM_DATA(READ, (words) * (values)), SM_AT(base))
#define SM_RESULT(words) OPERANDS(1, 0, SM_DATA(WHOLE, words))
#define SM_ADDRESS(base) OPERANDS(0, 2, SM_AT(base))
#define SM_OFFSET OPERANDS(0, 1, OFFSET(SGPR))

#define DS_AT ADDRESS(1, FIXED)
#define DS_ADDRESS OPERANDS(0, 1, DS_AT)
#define DS_READ(words) OPERANDS(1, 1, RESULT(WHOLE, words, FIXED), DS_AT)
#define DS_READ_HALF OPERANDS(1, 1, RESULT(MERGED, 1, FIXED), DS_AT)
#define DS_WRITE(words) OPERANDS(0, 2, DS_AT, DATA(words, FIXED))
#define DS_WRITE2(words) OPERANDS(0, 3, DS_AT, DATA(words, FIXED), DATA2(words))
#define DS_RETURN(result, words) OPERANDS(1, 2, RESULT(WHOLE, result, FIXED), DS_AT, DATA(words, FIXED))
#define DS_RETURN2(result, words) OPERANDS(1, 3, RESULT(WHOLE, result, FIXED), DS_AT, DATA(words, FIXED), DATA2(words))
#define DS_RESULT OPERANDS(1, 0, RESULT(WHOLE, 1, FIXED))
#define DS_DATA OPERANDS(0, 1, DATA(1, FIXED))
#define DS_NO_ADDRESS OPERANDS(1, 1, RESULT(WHOLE, 2, FIXED), DATA(1, FIXED))
#define DS_SWIZZLE OPERANDS(1, 1, RESULT(WHOLE, 1, FIXED), PART(ADDRESS, VGPR, READ, DATA, 1, FIXED))
#define DS_RESOURCE OPERANDS(0, 1, PART(RESOURCE, VECTOR, READ, DATA, 1, FIXED))
#define DS_STACK(result, words)                                                                                        \
    OPERANDS(2, 2, RESULT(WHOLE, result, FIXED), PART(ADDRESS, VGPR, UPDATED, ADDRESS, 1, FIXED), DATA(1, FIXED),      \
             DATA2(words))

#define BUFFER_AT ADDRESS(0, BUFFER_ADDRESS), DESCRIPTOR(RESOURCE, 4), OFFSET(OFFSET)
#define BUFFER_LOAD(words) OPERANDS(1, 3, RESULT(WHOLE, words, BUFFER_DATA), BUFFER_AT)
#define BUFFER_LOAD_HALF(halves) OPERANDS(1, 3, RESULT(MERGED, halves, BUFFER_HALVES), BUFFER_AT)
#define BUFFER_STORE(words) OPERANDS(0, 4, DATA(words, BUFFER_DATA), BUFFER_AT)
#define BUFFER_STORE_HALF(halves) OPERANDS(0, 4, DATA(halves, BUFFER_HALVES), BUFFER_AT)
#define BUFFER_ATOMIC(words, values)                                                                                   \
    OPERANDS(1, 4, RESULT(MERGED, (words) * (values), FIXED), DATA((words) * (values), FIXED), BUFFER_AT)
#define BUFFER_RESOURCE OPERANDS(0, 2, DESCRIPTOR(RESOURCE, 4), OFFSET(OFFSET))

#define FLAT_AT ADDRESS(0, FLAT_ADDRESS)
#define FLAT_LOAD(words, base) OPERANDS(1, 2, RESULT(WHOLE, words, FIXED), FLAT_AT, BASE(base))
#define FLAT_LOAD_HALF(words, base) OPERANDS(1, 2, RESULT(MERGED, words, FIXED), FLAT_AT, BASE(base))
#define FLAT_LOAD_MATRIX(words) OPERANDS(1, 2, RESULT(WHOLE, words, HALVED), FLAT_AT, BASE(2))
#define FLAT_STORE(words, base) OPERANDS(0, 3, FLAT_AT, DATA(words, FIXED), BASE(base))
#define FLAT_ATOMIC(words, values)                                                                                     \
    OPERANDS(1, 3, RESULT(WHOLE, words, FIXED), FLAT_AT, DATA((words) * (values), FIXED), BASE(2))
#define FLAT_ADDRESS(base) OPERANDS(0, 2, FLAT_AT, BASE(base))
#define FLAT_BASE OPERANDS(0, 1, BASE(2))
#define FLAT_TO_LDS OPERANDS(0, 3, PART(VDST, VGPR, READ, ADDRESS, 1, FIXED), FLAT_AT, BASE(2))
#define FLAT_FROM_LDS OPERANDS(0, 3, FLAT_AT, PART(DATA, VGPR, READ, ADDRESS, 1, FIXED), BASE(2))
#define FLAT_LOAD_BY_LANE OPERANDS(1, 1, RESULT(WHOLE, 1, FIXED), BASE(2))
#define FLAT_STORE_BY_LANE OPERANDS(0, 2, DATA(1, FIXED), BASE(2))

#define IMAGE_AT ADDRESS(0, IMAGE_ADDRESS), DESCRIPTOR(RESOURCE, 8)
#define IMAGE_LOAD OPERANDS(1, 2, RESULT(WHOLE, 1, IMAGE_DATA), IMAGE_AT)
#define IMAGE_SAMPLE OPERANDS(1, 3, RESULT(WHOLE, 1, IMAGE_DATA), IMAGE_AT, DESCRIPTOR(SAMPLER, 4))
#define IMAGE_STORE OPERANDS(0, 3, DATA(1, IMAGE_DATA), IMAGE_AT)
#define IMAGE_UPDATE(values) OPERANDS(1, 3, RESULT(MERGED, values, IMAGE_DATA), DATA(1, IMAGE_DATA), IMAGE_AT)
#define IMAGE_RAY(result, first, second, last, how)                                                                    \
    OPERANDS(1, 2, RESULT(WHOLE, result, FIXED), PART(ADDRESS, VGPR, how, ADDRESS, 0, IMAGE_ADDRESS),                  \
             DESCRIPTOR(RESOURCE, 4)),                                                                                 \
        .ray = {first, second, 3, 3, last}
#define TENSOR OPERANDS(0, 4, DESCRIPTOR(SRC0, 4), DESCRIPTOR(SRC1, 8), DESCRIPTOR(SRC2, 4), DESCRIPTOR(SRC3, 4))

#define CHANNEL(n) PART(SRC##n, VGPR, READ, DATA, n, EXPORTED)
#define EXPORTED OPERANDS(0, 4, CHANNEL(0), CHANNEL(1), CHANNEL(2), CHANNEL(3))

#endif
