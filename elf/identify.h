// Tells what a file is, and which GPU a code object is for.
#ifndef ELF_IDENTIFY_H
#define ELF_IDENTIFY_H

#include "elf/elf_file.h"
#include "isa/target.h"

bool is_elf(const uint8_t *bytes, size_t size);
unsigned machine_of(const uint8_t *bytes, size_t size); // EM_NONE if it is not an ELF file
bool is_amdgpu_elf(const uint8_t *bytes, size_t size);
bool is_bitcode(const uint8_t *bytes, size_t size);
bool is_spirv(const uint8_t *bytes, size_t size);

// For a file that holds no AMDGPU code: "an NVIDIA cubin", "text, such as assembly or source code".
const char *describe_foreign(const uint8_t *bytes, size_t size);

typedef struct Identity {
    Target target;
    unsigned version; // 0 outside the HSA ABI
    char target_id[64];
} Identity;

enum { NOTE_METADATA = 32, NOTE_V2_METADATA = 10 }; // of the owners "AMDGPU" and "AMD"

// For an AMDGPU file. Fails, naming it, on a processor, ABI or version that we do not know.
bool identify(const ElfFile *file, Identity *identity, Error *error);

#endif
