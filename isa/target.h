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

// What differs between the processors of one family.
typedef enum Feature {
    FEATURE_XNACK = 1 << 0,   // can run with XNACK on
    FEATURE_SRAMECC = 1 << 1, // can run with SRAM ECC on
    FEATURE_GENERIC = 1 << 2, // the code runs on several processors, and meets the hazards of them all
    FEATURE_LARGE_VGPR_FILE = 1 << 3,
} Feature;

typedef struct Processor {
    const char *name;
    uint8_t machine; // EF_AMDGPU_MACH
    Family family;
    uint32_t features;
} Processor;

typedef struct Target {
    const Processor *processor;
    Family family;
    uint8_t wave_size; // 32 or 64
    bool xnack;        // may be on
    bool sramecc;      // may be on
} Target;

// Each is NULL if there is no such processor.
const Processor *processor_at(size_t index);
const Processor *processor_named(const char *name);
const Processor *processor_of_machine(unsigned machine);

// With the processor's default wave size, and XNACK and SRAM ECC "any".
Target target_of(const Processor *processor);
bool target_has_wave_size(const Target *target, unsigned wave_size);

// The word that fills unused room after a function: s_code_end where there is one, or else s_nop 0.
uint32_t target_padding_word(const Target *target);

#endif
