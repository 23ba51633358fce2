// A 64-bit little-endian ELF file, of the GPU or of the host, whose section table has been checked.
#ifndef ELF_ELF_FILE_H
#define ELF_ELF_FILE_H

#include "base/arena.h"

#include <gelf.h>

typedef struct ElfSection {
    Elf64_Shdr header;
    const char *name;
    const uint8_t *bytes; // NULL if the file holds none
} ElfSection;

typedef struct ElfFile {
    Elf *elf;
    Arena *arena;
    Elf64_Ehdr header;
    ElfSection *sections; // they lie inside the file, and overlap neither each other nor a header
    size_t section_count;
} ElfFile;

// libelf's handle on memory that it only reads, or NULL.
Elf *elf_of_memory(const uint8_t *bytes, size_t size);

// Call inside arena_run, on a zeroed `file`, and elf_file_close after arena_run, whatever the result. All but `elf`
// outlives that.
bool elf_file_open(ElfFile *file, Arena *arena, const uint8_t *bytes, size_t size, Error *error);
void elf_file_close(ElfFile *file);

// NULL if section `table` is not a string table, or has no such string.
const char *elf_file_string(const ElfFile *file, size_t table, uint64_t offset);

bool is_compressed(const ElfSection *section);

typedef struct Note {
    const uint8_t *bytes;
    size_t size;
} Note;

typedef LIST(Note) Notes;

// Finds the notes of an owner and type. Fails if any note is damaged.
bool elf_file_notes(const ElfFile *file, const char *owner, uint32_t type, Notes *notes, Error *error);

#endif
