// Reads a code object's symbol tables and relocations.
#include "elf/bytes.h"
#include "elf/kernel.h"
#include "elf/tables.h"

#include <inttypes.h>

enum { NAME_BYTES_PER_BYTE = 16 };

RelocationKind relocation_kind(uint32_t type) {
    static const RelocationKind KINDS[] = {
        [RELOCATION_ABS32_LO] = {.size = 4},
        [RELOCATION_ABS32_HI] = {.size = 4, .high_half = true},
        [RELOCATION_ABS64] = {.size = 8},
        [RELOCATION_REL32] = {.size = 4, .pc_relative = true},
        [RELOCATION_REL64] = {.size = 8, .pc_relative = true},
        [RELOCATION_ABS32] = {.size = 4},
        [RELOCATION_GOTPCREL] = {.size = 4, .pc_relative = true, .through_got = true},
        [RELOCATION_GOTPCREL32_LO] = {.size = 4, .pc_relative = true, .through_got = true},
        [RELOCATION_GOTPCREL32_HI] = {.size = 4, .pc_relative = true, .through_got = true, .high_half = true},
        [RELOCATION_REL32_LO] = {.size = 4, .pc_relative = true},
        [RELOCATION_REL32_HI] = {.size = 4, .pc_relative = true, .high_half = true},
        [RELOCATION_RELATIVE64] = {.size = 8},
        [RELOCATION_REL16] = {.size = 2, .pc_relative = true},
    };
    return type < COUNT_OF(KINDS) ? KINDS[type] : (RelocationKind){0};
}

// The records of a table, as libelf gives them, or NULL.
static Elf_Data *table_data(const ElfFile *file, size_t index, size_t record_size, Error *error) {
    const ElfSection *table = &file->sections[index];
    Elf_Data *data = NULL;
    if (table->header.sh_size % record_size == 0 && !(table->header.sh_flags & SHF_COMPRESSED))
        data = elf_getdata(elf_getscn(file->elf, index), NULL);
    if (!data)
        error_set(error, "damaged table %.100s: it does not hold whole records", table->name);
    return data;
}

static Elf_Data *extended_indices(const ElfFile *file, size_t table) {
    for (size_t index = 1; index < file->section_count; index++)
        if (file->sections[index].header.sh_type == SHT_SYMTAB_SHNDX && file->sections[index].header.sh_link == table)
            return elf_getdata(elf_getscn(file->elf, index), NULL);
    return NULL;
}

static bool place_symbol(const CodeObject *object, SymbolRecord *symbol, Error *error) {
    if (symbol->section >= object->section_count)
        return fail(error, "damaged symbol %.200s: there is no section %u", symbol->name, symbol->section);
    const Section *section = &object->sections[symbol->section];
    if (symbol->type == STT_SECTION)
        symbol->name = section->name;
    if (!object->is_linked)
        symbol->address += section->address;
    if (!section->is_loaded || lies_within(symbol->address - section->address, symbol->size, section->size))
        return true;
    if (symbol->size || symbol->type == STT_FUNC || symbol->type == STT_AMDGPU_HSA_KERNEL)
        return fail(error, "damaged symbol %.200s: it lies outside %.100s", symbol->name, section->name);
    // Linkers tie markers such as _end to any section nearby.
    symbol->section = 0;
    return true;
}

static bool read_symbol_table(CodeObject *object, size_t table, Error *error) {
    ObjectTables *tables = object->tables;
    const ElfSection *section = &tables->file.sections[table];
    Elf_Data *data = table_data(&tables->file, table, sizeof(Elf64_Sym), error);
    if (!data)
        return false;
    Elf_Data *extended = extended_indices(&tables->file, table);
    size_t name_bytes = 0;
    for (size_t index = 0; index < section->header.sh_size / sizeof(Elf64_Sym); index++) {
        GElf_Sym raw;
        Elf32_Word large_index = 0;
        if (!gelf_getsymshndx(data, extended, (int)index, &raw, &large_index))
            return fail(error, "damaged symbol %zu of %.100s: %s", index, section->name, elf_errmsg(-1));
        SymbolRecord *symbol = PUSH(&tables->arena, &tables->symbols);
        *symbol = (SymbolRecord){.name = elf_file_string(&tables->file, section->header.sh_link, raw.st_name),
                                 .file_offset = section->header.sh_offset + index * sizeof(Elf64_Sym),
                                 .address = raw.st_value,
                                 .size = raw.st_size,
                                 .section = raw.st_shndx < SHN_LORESERVE ? raw.st_shndx : 0,
                                 .type = GELF_ST_TYPE(raw.st_info),
                                 .is_global = GELF_ST_BIND(raw.st_info) != STB_LOCAL};
        if (raw.st_shndx == SHN_XINDEX)
            symbol->section = large_index;
        if (!symbol->name)
            return fail(error, "damaged symbol %zu of %.100s: its name is not in a string table", index, section->name);
        if (!place_symbol(object, symbol, error))
            return false;
        // Names can share their bytes, and each is read several times.
        name_bytes += strlen(symbol->name);
        if (name_bytes > NAME_BYTES_PER_BYTE * object->size)
            return fail(error, "the names in %.100s are past the limit of %d times the file's size", section->name,
                        NAME_BYTES_PER_BYTE);
    }
    return true;
}

static SymbolKind kind_of(const SymbolRecord *symbol, const Section *section) {
    size_t length = strlen(symbol->name);
    bool is_code = section->kind == SECTION_CODE;
    if (is_code && (symbol->type == STT_FUNC || symbol->type == STT_AMDGPU_HSA_KERNEL))
        return SYMBOL_FUNCTION;
    if (length > 3 && strcmp(symbol->name + length - 3, ".kd") == 0 && section->bytes &&
        (symbol->size == KERNEL_DESCRIPTOR_BYTES || symbol->size == 0))
        return SYMBOL_DESCRIPTOR;
    return is_code && symbol->type == STT_NOTYPE ? SYMBOL_LABEL : SYMBOL_DATA;
}

// At one address the most telling name comes first, and the same one whether or not the file is stripped.
static int by_address_and_rank(const void *left, const void *right) {
    const Symbol *a = left;
    const Symbol *b = right;
    if (a->address != b->address)
        return order_of(a->address, b->address);
    if (a->kind != b->kind)
        return order_of(a->kind, b->kind);
    if (a->is_global != b->is_global)
        return order_of(b->is_global, a->is_global);
    int names = strcmp(a->name, b->name);
    return names ? names : order_of(b->size, a->size);
}

static void merge_symbols(CodeObject *object) {
    ObjectTables *tables = object->tables;
    Symbol *symbols = NEW_RAW(&tables->arena, Symbol, tables->symbols.count);
    size_t count = 0;
    for (size_t index = 0; index < tables->symbols.count; index++) {
        const SymbolRecord *record = &tables->symbols.items[index];
        const Section *section = &object->sections[record->section];
        bool says_nothing = !*record->name && record->type == STT_NOTYPE && !record->is_global;
        if (!section->is_loaded || record->type == STT_SECTION || says_nothing)
            continue;
        symbols[count++] =
            (Symbol){.name = record->name,
                     .kind = kind_of(record, section),
                     .is_global = record->is_global,
                     .has_header = record->type == STT_AMDGPU_HSA_KERNEL,
                     .address = record->address,
                     .size = record->size,
                     .section = section,
                     .bytes = section->bytes ? section->bytes + (record->address - section->address) : NULL};
    }
    sort_items(symbols, count, sizeof *symbols, by_address_and_rank);
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        if (kept && by_address_and_rank(&symbols[kept - 1], &symbols[index]) == 0)
            continue;
        symbols[kept] = symbols[index];
        size_t sized = tables->sized_symbols.count;
        if (symbols[kept].size && (!sized || tables->sized_symbols.items[sized - 1].address != symbols[kept].address))
            *PUSH(&tables->arena, &tables->sized_symbols) = (AddressIndex){symbols[kept].address, kept};
        kept++;
    }
    object->symbols = symbols;
    object->symbol_count = kept;
}

bool read_symbols(CodeObject *object, Error *error) {
    const ElfFile *file = &object->tables->file;
    bool has_dynsym = false;
    for (size_t index = 1; index < file->section_count; index++) {
        uint32_t type = file->sections[index].header.sh_type;
        if (type != SHT_SYMTAB && type != SHT_DYNSYM)
            continue;
        bool *seen = type == SHT_SYMTAB ? &object->tables->has_symtab : &has_dynsym;
        if (*seen)
            return fail(error, "damaged ELF file: %.100s is a second symbol table", file->sections[index].name);
        *seen = true;
        if (!read_symbol_table(object, index, error))
            return false;
    }
    merge_symbols(object);
    return true;
}

static const SymbolRecord *symbol_of(const ObjectTables *tables, size_t table, uint64_t index) {
    static const SymbolRecord NONE = {.name = ""};
    if (index == 0)
        return &NONE;
    if (table >= tables->file.section_count)
        return NULL;
    const Elf64_Shdr *header = &tables->file.sections[table].header;
    if ((header->sh_type != SHT_SYMTAB && header->sh_type != SHT_DYNSYM) ||
        index >= header->sh_size / sizeof(Elf64_Sym))
        return NULL;
    // There are at most two tables, so this one's records come either first or last.
    size_t count = header->sh_size / sizeof(Elf64_Sym);
    size_t first = tables->symbols.items[0].file_offset == header->sh_offset ? 0 : tables->symbols.count - count;
    return &tables->symbols.items[first + index];
}

static bool place_relocation(const CodeObject *object, const Elf64_Shdr *table, RelocationRecord *record) {
    bool is_dynamic = object->is_linked && (table->sh_flags & SHF_ALLOC);
    const Section *section = table->sh_info < object->section_count ? &object->sections[table->sh_info] : NULL;
    if (is_dynamic)
        section = object_section_at(object, record->place);
    if (!section || !section->bytes)
        return false;
    if (!object->is_linked)
        record->place += section->address;
    uint64_t offset = record->place - section->address;
    size_t size = relocation_kind(record->type).size;
    record->section = (uint32_t)(section - object->sections);
    record->position = (uint64_t)(section->bytes - object->bytes) + offset;
    record->is_applied = object->is_linked && !is_dynamic;
    if (!lies_within(offset, size ? size : 1, section->size))
        return false;
    if (!record->holds_addend && size)
        record->addend = (int64_t)sign_extended(load_le(section->bytes + offset, size), size);
    return true;
}

static bool read_relocation_table(CodeObject *object, size_t table, Error *error) {
    ObjectTables *tables = object->tables;
    const ElfSection *section = &tables->file.sections[table];
    bool holds_addend = section->header.sh_type == SHT_RELA;
    size_t record_size = holds_addend ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    Elf_Data *data = table_data(&tables->file, table, record_size, error);
    if (!data)
        return false;
    for (size_t index = 0; index < section->header.sh_size / record_size; index++) {
        GElf_Rela raw = {0};
        memcpy(&raw, (const uint8_t *)data->d_buf + index * record_size, record_size);
        RelocationRecord record = {.place = raw.r_offset,
                                   .file_offset = section->header.sh_offset + index * record_size,
                                   .addend = raw.r_addend,
                                   .symbol = symbol_of(tables, section->header.sh_link, GELF_R_SYM(raw.r_info)),
                                   .type = (uint32_t)GELF_R_TYPE(raw.r_info),
                                   .holds_addend = holds_addend};
        if (record.type == RELOCATION_NONE)
            continue;
        if (!record.symbol)
            return fail(error, "damaged relocation %zu of %.100s: there is no such symbol", index, section->name);
        if (!place_relocation(object, &section->header, &record))
            return fail(error, "damaged relocation %zu of %.100s: 0x%" PRIx64 " is outside its section", index,
                        section->name, raw.r_offset);
        *PUSH(&tables->arena, &tables->relocations) = record;
    }
    return true;
}

static int by_position(const void *left, const void *right) {
    const RelocationRecord *a = left;
    const RelocationRecord *b = right;
    return a->position != b->position ? order_of(a->position, b->position) : order_of(a->file_offset, b->file_offset);
}

static int by_place(const void *left, const void *right) {
    return order_of(((const Pointer *)left)->place, ((const Pointer *)right)->place);
}

static void collect_pointers(CodeObject *object) {
    ObjectTables *tables = object->tables;
    LIST(Pointer) pointers = {0};
    for (size_t index = 0; index < tables->relocations.count; index++) {
        const RelocationRecord *record = &tables->relocations.items[index];
        const Section *section = &object->sections[record->section];
        if (record->is_applied || (section->kind != SECTION_DATA && section->kind != SECTION_GOT))
            continue;
        bool is_relative = record->type == RELOCATION_RELATIVE64;
        *PUSH(&tables->arena, &pointers) =
            (Pointer){.place = record->place,
                      .type = record->type,
                      .size = relocation_kind(record->type).size,
                      .is_defined = is_relative || object->sections[record->symbol->section].is_loaded,
                      .target = (is_relative ? 0 : record->symbol->address) + (uint64_t)record->addend,
                      .symbol = record->symbol->name,
                      .addend = record->addend};
    }
    sort_items(pointers.items, pointers.count, sizeof(Pointer), by_place);
    object->pointers = pointers.items;
    object->pointer_count = pointers.count;
}

// Their offsets count in the unpacked bytes.
static bool applies_to_compressed_section(const ElfFile *file, const Elf64_Shdr *table) {
    if (table->sh_info >= file->section_count)
        return false;
    const ElfSection *section = &file->sections[table->sh_info];
    return !(section->header.sh_flags & SHF_ALLOC) && is_compressed(section);
}

bool read_relocations(CodeObject *object, Error *error) {
    enum { SHT_CREL = 0x40000014, SHT_ANDROID_REL = 0x60000001, SHT_ANDROID_RELA = 0x60000002 };
    ObjectTables *tables = object->tables;
    for (size_t index = 1; index < object->section_count; index++) {
        const Elf64_Shdr *header = &tables->file.sections[index].header;
        uint32_t type = header->sh_type;
        if (type == SHT_CREL && !object->is_linked)
            return fail(error, "compact relocations (CREL) are not supported: link the object first");
        if (type == SHT_RELR || type == SHT_ANDROID_REL || type == SHT_ANDROID_RELA)
            tables->has_packed_relocations = true;
        if (type != SHT_RELA && type != SHT_REL)
            continue;
        if (applies_to_compressed_section(&tables->file, header))
            tables->has_compressed_relocated_section = true;
        else if (!read_relocation_table(object, index, error))
            return false;
    }
    sort_items(tables->relocations.items, tables->relocations.count, sizeof(RelocationRecord), by_position);
    collect_pointers(object);
    return true;
}

RelocationSpan relocations_within(const CodeObject *object, const uint8_t *bytes, uint64_t size) {
    const RelocationRecord *records = object->tables->relocations.items;
    size_t count = object->tables->relocations.count;
    if (!count || !bytes)
        return (RelocationSpan){0};
    uint64_t position = (uint64_t)(bytes - object->bytes);
    return (RelocationSpan){records + COUNT_BELOW(records, count, position, position),
                            records + COUNT_BELOW(records, count, position, position + size)};
}

void relocate_section(const CodeObject *object, const Section *section, uint64_t bias, uint8_t *copy) {
    RelocationSpan span = relocations_within(object, section->bytes, section->size);
    for (const RelocationRecord *record = span.first; record != span.end; record++) {
        RelocationKind kind = relocation_kind(record->type);
        uint64_t value = record->symbol->address + (uint64_t)record->addend;
        if (object->sections[record->symbol->section].is_loaded)
            value += bias;
        if (kind.pc_relative)
            value -= record->place + bias;
        if (!record->is_applied)
            store_le(copy + (record->place - section->address), kind.size, kind.high_half ? value >> 32 : value);
    }
}
