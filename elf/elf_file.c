#include "elf/elf_file.h"

#include "elf/bytes.h"

#include <inttypes.h>
#include <pthread.h>

enum { MAX_SECTIONS = 1 << 20 };

static void start_libelf(void) { (void)elf_version(EV_CURRENT); }

Elf *elf_of_memory(const uint8_t *bytes, size_t size) {
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    (void)pthread_once(&started, start_libelf);
    return elf_memory((char *)bytes, size);
}

// libelf takes a file with a damaged section table for one without sections, so the causes are told apart here.
static bool count_sections(ElfFile *file, const uint8_t *bytes, size_t size, Error *error) {
    const Elf64_Ehdr *header = &file->header;
    if (header->e_shoff == 0)
        return fail(error, "the ELF file has no section table");
    if (header->e_shentsize != sizeof(Elf64_Shdr))
        return fail(error, "damaged ELF header: section headers of %u bytes", header->e_shentsize);
    uint64_t count = header->e_shnum;
    if (count == 0 && lies_within(header->e_shoff, sizeof(Elf64_Shdr), size))
        count = load64(bytes + header->e_shoff + offsetof(Elf64_Shdr, sh_size));
    if (count > MAX_SECTIONS)
        return fail(error, "the ELF file claims %" PRIu64 " sections; the limit is %d", count, MAX_SECTIONS);
    if (count == 0 || !lies_within(header->e_shoff, count * sizeof(Elf64_Shdr), size))
        return fail(error, "truncated ELF file: the section table at 0x%" PRIx64 " does not fit in its %zu bytes",
                    header->e_shoff, size);
    if (header->e_phnum && !lies_within(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), size))
        return fail(error, "damaged ELF header: the program headers lie outside the file");
    file->section_count = count;
    return true;
}

static bool read_sections(ElfFile *file, const uint8_t *bytes, size_t size, Error *error) {
    file->sections[0].name = "";
    for (size_t index = 1; index < file->section_count; index++) {
        ElfSection *section = &file->sections[index];
        if (!gelf_getshdr(elf_getscn(file->elf, index), &section->header))
            return fail(error, "damaged header of section %zu: %s", index, elf_errmsg(-1));
        if (section->header.sh_type == SHT_NOBITS || section->header.sh_type == SHT_NULL)
            continue;
        if (!lies_within(section->header.sh_offset, section->header.sh_size, size))
            return fail(error, "truncated or damaged ELF file: section %zu lies outside its %zu bytes", index, size);
        section->bytes = bytes + section->header.sh_offset;
    }
    size_t names = 0;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return fail(error, "damaged ELF header: %s", elf_errmsg(-1));
    for (size_t index = 1; index < file->section_count; index++)
        if (!(file->sections[index].name = elf_file_string(file, names, file->sections[index].header.sh_name)))
            return fail(error, "damaged ELF file: the name of section %zu is not in a string table", index);
    return true;
}

typedef struct Extent {
    uint64_t offset, size;
    const char *name;
} Extent;

static int by_offset(const void *left, const void *right) {
    return order_of(((const Extent *)left)->offset, ((const Extent *)right)->offset);
}

// Otherwise a write to one part could change another.
static bool check_no_overlap(const ElfFile *file, Arena *arena, Error *error) {
    ArenaMark mark = arena_mark(arena);
    const Elf64_Ehdr *header = &file->header;
    Extent *extents = NEW_RAW(arena, Extent, file->section_count + 3);
    size_t count = 0;
    extents[count++] = (Extent){0, sizeof *header, "the ELF header"};
    extents[count++] = (Extent){header->e_shoff, file->section_count * sizeof(Elf64_Shdr), "the section table"};
    if (header->e_phnum)
        extents[count++] = (Extent){header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), "the program headers"};
    for (const ElfSection *each = file->sections; each < file->sections + file->section_count; each++)
        if (each->bytes && each->header.sh_size)
            extents[count++] = (Extent){each->header.sh_offset, each->header.sh_size, each->name};
    sort_items(extents, count, sizeof *extents, by_offset);
    for (const Extent *each = extents; each + 1 < extents + count; each++)
        if (each->offset + each->size > each[1].offset)
            return fail(error, "damaged ELF file: %.100s overlaps %.100s", each->name, each[1].name);
    arena_release(arena, mark);
    return true;
}

bool elf_file_open(ElfFile *file, Arena *arena, const uint8_t *bytes, size_t size, Error *error) {
    if (size < sizeof file->header)
        return fail(error, "truncated ELF file: %zu bytes cannot hold its header", size);
    memcpy(&file->header, bytes, sizeof file->header);
    if (bytes[EI_CLASS] != ELFCLASS64 || bytes[EI_DATA] != ELFDATA2LSB)
        return fail(error, "not a 64-bit little-endian ELF file");
    if (!count_sections(file, bytes, size, error))
        return false;
    file->arena = arena;
    file->sections = NEW(arena, ElfSection, file->section_count);
    file->elf = elf_of_memory(bytes, size);
    if (!file->elf)
        return fail(error, "damaged ELF file: %s", elf_errmsg(-1));
    if (elf_kind(file->elf) != ELF_K_ELF)
        return fail(error, "damaged ELF header: unknown ELF version %u", bytes[EI_VERSION]);
    return read_sections(file, bytes, size, error) && check_no_overlap(file, arena, error);
}

void elf_file_close(ElfFile *file) {
    (void)elf_end(file->elf);
    file->elf = NULL;
}

const char *elf_file_string(const ElfFile *file, size_t table, uint64_t offset) {
    if (table >= file->section_count)
        return NULL;
    const ElfSection *section = &file->sections[table];
    uint64_t size = section->header.sh_size;
    bool is_whole = section->header.sh_type == SHT_STRTAB && offset < size && section->bytes[size - 1] == '\0';
    return is_whole ? (const char *)section->bytes + offset : NULL;
}

bool is_compressed(const ElfSection *section) {
    return (section->header.sh_flags & SHF_COMPRESSED) || strncmp(section->name, ".zdebug", strlen(".zdebug")) == 0;
}

bool elf_file_notes(const ElfFile *file, const char *owner, uint32_t type, Notes *notes, Error *error) {
    *notes = (Notes){0};
    for (size_t index = 1; index < file->section_count; index++) {
        const ElfSection *section = &file->sections[index];
        if (section->header.sh_type != SHT_NOTE)
            continue;
        Elf_Data *data = elf_getdata(elf_getscn(file->elf, index), NULL);
        for (size_t offset = 0; offset < section->header.sh_size;) {
            GElf_Nhdr header;
            size_t name = 0;
            size_t contents = 0;
            size_t next = gelf_getnote(data, offset, &header, &name, &contents);
            if (next == 0)
                return fail(error, "damaged note at 0x%zx in %.100s", offset, section->name);
            if (header.n_type == type && header.n_namesz == strlen(owner) + 1 &&
                memcmp(section->bytes + name, owner, header.n_namesz) == 0)
                *PUSH(file->arena, notes) = (Note){section->bytes + contents, header.n_descsz};
            offset = next;
        }
    }
    return true;
}
