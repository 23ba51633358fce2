// What a code object says about a kernel: its descriptor and its metadata.
#ifndef ELF_KERNEL_H
#define ELF_KERNEL_H

#include "base/arena.h"
#include "elf/function.h"

// Before gfx10, VCC, FLAT_SCRATCH and XNACK_MASK may take this many at the top of a kernel's SGPRs.
enum { RESERVED_SGPRS = 6 };

typedef struct CodeObject CodeObject;

enum { KERNEL_DESCRIPTOR_BYTES = 64, KERNEL_V2_HEADER_BYTES = 256, KERNEL_PRELOAD_ENTRY = 256 };

// Where a descriptor, or a version 2 header, has the distance to the kernel's code.
enum { KERNEL_ENTRY_FIELD = 16 };

struct Kernel {
    const uint8_t *descriptor; // in version 2, the header before the code
    uint32_t descriptor_size;
    uint64_t descriptor_address;
    uint32_t rsrc1, rsrc2, rsrc3;
    // What the hardware allocates, in whole granules. Where VGPRs and AGPRs share one file, `vgprs` ends where the
    // AGPRs begin and `vector_registers` is the sum; on gfx908 all three are equal; elsewhere `agprs` is 0.
    uint32_t vgprs, agprs, vector_registers;
    uint32_t sgprs; // with VCC, FLAT_SCRATCH and XNACK_MASK; 0 from gfx10 on, where every wave has them all
    uint32_t user_sgprs;
    uint32_t lds_bytes, scratch_bytes, kernarg_bytes;
    uint8_t wave_size;
    uint8_t preloaded_sgprs; // of kernel arguments
    bool wgp_mode;
    bool uses_dynamic_stack;
};

// A named value, as text. Keys are paths: ".args[2].size", "amdhsa.version[0]", "rsrc1".
typedef struct Property {
    const char *key, *value;
} Property;

typedef struct Properties {
    const Property *items; // sorted by key
    size_t count;
} Properties;

// Every field of the descriptor but the entry's offset, which is layout.
Properties kernel_properties(Arena *arena, const Kernel *kernel);

typedef struct KernelArgument {
    const char *name, *type_name, *kind, *address_space; // "" if not given
    uint32_t offset, size;
} KernelArgument;

// What the compiler counted. A number that is not given is 0.
typedef struct KernelMetadata {
    bool present;
    uint32_t vgprs, agprs, sgprs;
    uint32_t vgpr_spills, sgpr_spills;
    uint32_t max_workgroup_size;
    uint32_t required_workgroup_size[3];
    const KernelArgument *arguments;
    size_t argument_count;
    Properties properties; // all of it but the kernel's names
} KernelMetadata;

typedef struct Metadata {
    const KernelMetadata *kernels; // one for each of the object's functions
    Properties properties;         // what belongs to no kernel
} Metadata;

// Rewriting does not need the metadata note, so it is only parsed here. Call it inside arena_run.
bool metadata_read(Arena *arena, const CodeObject *object, Metadata *metadata, Error *error);

// Sorts the items where they are.
Properties properties_sorted(Property *items, size_t count);

// NULL if there is no such key.
const char *property_value(Properties properties, const char *key);

#endif
