// An AMDGPU code object in memory: its target and its functions.
#ifndef ELF_OBJECT_H
#define ELF_OBJECT_H

#include "base/error.h"
#include "elf/function.h"

typedef struct CodeObject {
    const uint8_t *bytes;
    size_t size;
    Target target;
    unsigned version; // of the code object format, 2 to 6
    bool is_linked;
    Function *functions; // in address order; symbols that share an address are one function
    size_t function_count;
} CodeObject;

// `bytes` is only read, and must outlive the object. NULL on failure.
CodeObject *object_open(const uint8_t *bytes, size_t size, Error *error);
void object_close(CodeObject *object);

// Writes the patches, one for each function, into `image` (a copy of the object's bytes; NULL for a dry run), with the
// symbols, relocations and debug information that must follow them. Where that cannot be done for a function, nothing
// of it is written and `refusals[index]` says why, in a fixed phrase; the others are set to NULL.
bool object_patch(const CodeObject *object, const FunctionPatch *patches, unsigned threads, uint8_t *image,
                  const char **refusals, Error *error);

#endif
