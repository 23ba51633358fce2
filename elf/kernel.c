#include "elf/kernel.h"

#include "elf/bytes.h"
#include "elf/tables.h"

#include <inttypes.h>

// Byte offsets in a descriptor, and in a version 2 header. Both have rsrc1, rsrc2 and the code properties at one place.
enum {
    LDS_BYTES = 0,
    SCRATCH_BYTES = 4,
    KERNARG_BYTES = 8,
    RSRC3 = 44,
    RSRC1 = 48,
    RSRC2 = 52,
    CODE_PROPERTIES = 56,
    PRELOAD = 58,
    V2_SCRATCH_BYTES = 60,
    V2_LDS_BYTES = 64,
    V2_KERNARG_BYTES = 72,
    V2_WAVE_SIZE_LOG2 = 103,
};

static uint32_t bits(uint32_t word, unsigned low, unsigned count) { return word >> low & ((1U << count) - 1); }

static void decode_registers(Kernel *kernel, Family family) {
    bool shares_file = family >= GFX90A && family <= GFX950;
    uint32_t granule = shares_file || kernel->wave_size == 32 ? 8 : 4;
    if (family == GFX12_5)
        granule = 16;
    kernel->vgprs = kernel->vector_registers = (bits(kernel->rsrc1, 0, 6) + 1) * granule;
    if (family == GFX908)
        kernel->agprs = kernel->vgprs;
    if (shares_file) {
        uint32_t first_agpr = (bits(kernel->rsrc3, 0, 6) + 1) * 4;
        kernel->vgprs = first_agpr < kernel->vector_registers ? first_agpr : kernel->vector_registers;
        kernel->agprs = kernel->vector_registers - kernel->vgprs;
    }
    kernel->sgprs = family < GFX10_1 ? (bits(kernel->rsrc1, 6, 4) + 1) * 8 : 0;
    kernel->user_sgprs = bits(kernel->rsrc2, 1, family == GFX12_5 ? 6 : 5);
}

void kernel_decode(Kernel *kernel, const Target *target, const uint8_t *descriptor, uint32_t size) {
    bool is_header = size == KERNEL_V2_HEADER_BYTES;
    uint32_t properties = load32(descriptor + CODE_PROPERTIES);
    *kernel = (Kernel){.descriptor = descriptor,
                       .descriptor_size = size,
                       .rsrc1 = load32(descriptor + RSRC1),
                       .rsrc2 = load32(descriptor + RSRC2),
                       .rsrc3 = is_header ? 0 : load32(descriptor + RSRC3),
                       .lds_bytes = load32(descriptor + (is_header ? V2_LDS_BYTES : LDS_BYTES)),
                       .scratch_bytes = load32(descriptor + (is_header ? V2_SCRATCH_BYTES : SCRATCH_BYTES)),
                       .kernarg_bytes = load32(descriptor + (is_header ? V2_KERNARG_BYTES : KERNARG_BYTES)),
                       .preloaded_sgprs = is_header ? 0 : (uint8_t)bits(descriptor[PRELOAD], 0, 7),
                       .uses_dynamic_stack = bits(properties, is_header ? 20 : 11, 1)};
    bool says_wave32 = is_header ? descriptor[V2_WAVE_SIZE_LOG2] == 5 : bits(properties, 10, 1);
    kernel->wave_size = says_wave32 ? 32 : 64;
    if (!target_has_wave_size(target, kernel->wave_size))
        kernel->wave_size = target->wave_size;
    kernel->wgp_mode = target->family >= GFX10_1 && bits(kernel->rsrc1, 29, 1);
    decode_registers(kernel, target->family);
}

static int by_key(const void *left, const void *right) {
    return strcmp(((const Property *)left)->key, ((const Property *)right)->key);
}

Properties properties_sorted(Property *items, size_t count) {
    sort_items(items, count, sizeof *items, by_key);
    return (Properties){items, count};
}

const char *property_value(Properties properties, const char *key) {
    const Property *found =
        properties.count ? bsearch(&(Property){key, NULL}, properties.items, properties.count, sizeof *found, by_key)
                         : NULL;
    return found ? found->value : NULL;
}

// The name of the word at an offset; "" if it is reported in another form or not at all, NULL if it has no name.
static const char *word_name(const Kernel *kernel, uint32_t offset) {
    bool is_header = kernel->descriptor_size == KERNEL_V2_HEADER_BYTES;
    switch (offset) {
    case KERNEL_ENTRY_FIELD:
    case KERNEL_ENTRY_FIELD + 4:
        return "";
    case RSRC1:
        return "rsrc1";
    case RSRC2:
        return "rsrc2";
    case CODE_PROPERTIES:
        return "code_properties";
    case RSRC3:
        return is_header ? NULL : "rsrc3";
    case LDS_BYTES:
    case SCRATCH_BYTES:
    case KERNARG_BYTES:
        return is_header ? NULL : "";
    case V2_SCRATCH_BYTES:
    case V2_LDS_BYTES:
    case V2_KERNARG_BYTES:
        return is_header ? "" : NULL;
    default:
        return NULL;
    }
}

Properties kernel_properties(Arena *arena, const Kernel *kernel) {
    const struct {
        const char *key;
        uint32_t value;
    } decoded[] = {
        {"lds_bytes", kernel->lds_bytes},
        {"scratch_bytes", kernel->scratch_bytes},
        {"kernarg_bytes", kernel->kernarg_bytes},
        {"vgprs", kernel->vgprs},
        {"agprs", kernel->agprs},
        {"sgprs", kernel->sgprs},
        {"user_sgprs", kernel->user_sgprs},
        {"wave_size", kernel->wave_size},
        {"preloaded_sgprs", kernel->preloaded_sgprs},
    };
    LIST(Property) list = {0};
    for (size_t index = 0; index < COUNT_OF(decoded); index++)
        *PUSH(arena, &list) = (Property){decoded[index].key, arena_format(arena, "%" PRIu32, decoded[index].value)};
    for (uint32_t offset = 0; offset < kernel->descriptor_size; offset += 4) {
        const char *name = word_name(kernel, offset);
        uint32_t word = load32(kernel->descriptor + offset);
        if (!name && word)
            name = arena_format(arena, "word_at_%" PRIu32, offset);
        if (name && *name)
            *PUSH(arena, &list) = (Property){name, arena_format(arena, "0x%08" PRIx32, word)};
    }
    return properties_sorted(list.items, list.count);
}
