// The processors, and what one piece of code was built for.
#ifndef ISA_TARGET_H
#define ISA_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// In order of descent; CDNA's families lie between GFX9 and GFX10_1.
typedef enum Family {
    GFX6,
    GFX7,
    GFX8,
    GFX9,
    GFX908,
    GFX90A,
    GFX942, // gfx940, gfx941 and gfx9-4-generic too
    GFX950,
    GFX10_1,
    GFX10_3,
    GFX11,
    GFX11_5,
    GFX12,
    GFX12_5,
    FAMILY_COUNT
} Family;

// Families that number their opcodes alike.
typedef enum Generation {
    GENERATION_6,
    GENERATION_8,
    GENERATION_10,
    GENERATION_11,
    GENERATION_12,
    GENERATION_COUNT
} Generation;

// Processors that have the same opcodes, by the first of them.
#define EACH_INSTRUCTION_SET(X, ...)                                                                                   \
    X(GFX6, 6, __VA_ARGS__)                                                                                            \
    X(GFX7, 6, __VA_ARGS__)                                                                                            \
    X(GFX8, 8, __VA_ARGS__)                                                                                            \
    X(GFX900, 8, __VA_ARGS__)                                                                                          \
    X(GFX904, 8, __VA_ARGS__)                                                                                          \
    X(GFX906, 8, __VA_ARGS__)                                                                                          \
    X(GFX9_GENERIC, 8, __VA_ARGS__)                                                                                    \
    X(GFX908, 8, __VA_ARGS__)                                                                                          \
    X(GFX90A, 8, __VA_ARGS__)                                                                                          \
    X(GFX942, 8, __VA_ARGS__)                                                                                          \
    X(GFX9_4_GENERIC, 8, __VA_ARGS__)                                                                                  \
    X(GFX950, 8, __VA_ARGS__)                                                                                          \
    X(GFX1010, 10, __VA_ARGS__)                                                                                        \
    X(GFX1011, 10, __VA_ARGS__)                                                                                        \
    X(GFX1013, 10, __VA_ARGS__)                                                                                        \
    X(GFX1030, 10, __VA_ARGS__)                                                                                        \
    X(GFX11, 11, __VA_ARGS__)                                                                                          \
    X(GFX11_5, 11, __VA_ARGS__)                                                                                        \
    X(GFX12, 12, __VA_ARGS__)                                                                                          \
    X(GFX12_5, 12, __VA_ARGS__)

typedef enum InstructionSet {
#define NAME_SET(name, ...) SET_##name,
    EACH_INSTRUCTION_SET(NAME_SET, 0)
#undef NAME_SET
        INSTRUCTION_SET_COUNT
} InstructionSet;

// Masks of instruction sets, for tables.
#define ALL ((UINT32_C(1) << INSTRUCTION_SET_COUNT) - 1)
#define ON(set) (UINT32_C(1) << SET_##set)
#define FROM(set) (ALL & ~(ON(set) - 1))
#define UP_TO(set) (2 * ON(set) - 1)

// What differs between the processors of one family.
typedef enum Feature {
    FEATURE_XNACK = 1 << 0,   // can run with XNACK on
    FEATURE_SRAMECC = 1 << 1, // can run with SRAM ECC on
    FEATURE_GENERIC = 1 << 2, // the code runs on several processors, and meets the hazards of them all
    FEATURE_LARGE_VGPR_FILE = 1 << 3,
    FEATURE_UNPACKED_D16 = 1 << 4, // each 16-bit value of a formatted access takes a register
    FEATURE_DOUBLE_DPP = 1 << 5,   // DPP on 64-bit values
} Feature;

typedef struct Processor {
    const char *name;
    uint8_t machine; // EF_AMDGPU_MACH
    Family family;
    InstructionSet set;
    uint32_t features;
} Processor;

typedef struct Target {
    const Processor *processor;
    Family family;
    uint8_t wave_size;       // 32 or 64
    bool xnack;              // may be on
    bool sramecc;            // may be on
    bool lacks_long_windows; // no function that this code can call or be called by has a matrix or LDS-direct
                             // instruction
} Target;

static inline bool target_in(const Target *target, uint32_t sets) { return sets >> target->processor->set & 1; }

static inline Generation target_generation(const Target *target) {
    static const uint8_t generations[FAMILY_COUNT] = {
        [GFX6] = GENERATION_6,     [GFX7] = GENERATION_6,     [GFX8] = GENERATION_8,   [GFX9] = GENERATION_8,
        [GFX908] = GENERATION_8,   [GFX90A] = GENERATION_8,   [GFX942] = GENERATION_8, [GFX950] = GENERATION_8,
        [GFX10_1] = GENERATION_10, [GFX10_3] = GENERATION_10, [GFX11] = GENERATION_11, [GFX11_5] = GENERATION_11,
        [GFX12] = GENERATION_12,   [GFX12_5] = GENERATION_12};
    return (Generation)generations[target->family];
}

// Each is NULL if there is no such processor.
const Processor *processor_at(size_t index);
const Processor *processor_named(const char *name);
const Processor *processor_of_machine(unsigned machine);

// With the processor's default wave size, and XNACK and SRAM ECC "any".
Target target_of(const Processor *processor);
bool target_has_wave_size(const Target *target, unsigned wave_size);

// s_nop 0, on every target. Assemblers align code with it.
#define NOP_WORD 0xbf800000U

// The word that fills unused room after a function: s_code_end where there is one, or else s_nop 0.
uint32_t target_padding_word(const Target *target);

// Whether assemblers or linkers put this word between functions.
static inline bool target_pads_with(const Target *target, uint32_t word) {
    return word == 0 || word == target_padding_word(target) || word == NOP_WORD;
}

#endif
