// Reads the metadata note, MessagePack or in version 2 YAML, into flat lists of properties.
#include "base/text.h"
#include "elf/bytes.h"
#include "elf/kernel.h"
#include "elf/tables.h"

#include <inttypes.h>
#include <msgpack.h>

enum { MAX_KEY_BYTES = 512, MAX_YAML_DEPTH = 16, KEY_BYTES_PER_BYTE = 32 };

typedef LIST(Property) PropertyList;

// Collects leaves. Those under the list of kernels go to the last of `kernels`, with keys that start there.
typedef struct Flattener {
    Arena *arena;
    const Note *note;
    msgpack_unpacked unpacked;
    PropertyList shared;
    LIST(PropertyList) kernels;
    const char *kernels_key;
    size_t kernel_index;
    char key[MAX_KEY_BYTES];
    size_t key_length;
    size_t key_budget; // each leaf holds its whole path, so a note could otherwise grow a few hundred times
} Flattener;

static bool extend_key(Flattener *flat, const char *text, size_t length, Error *error) {
    if (length >= sizeof flat->key - flat->key_length)
        return fail(error, "damaged metadata note: a key's path is past the limit of %d bytes", MAX_KEY_BYTES);
    if (flat->key_length + length > flat->key_budget)
        return fail(error, "damaged metadata note: its keys' paths are past the limit of %d times its size",
                    KEY_BYTES_PER_BYTE);
    flat->key_budget -= flat->key_length + length;
    memcpy(flat->key + flat->key_length, text, length);
    flat->key_length += length;
    flat->key[flat->key_length] = '\0';
    return true;
}

static bool extend_key_by_index(Flattener *flat, size_t index, Error *error) {
    char text[24];
    return extend_key(flat, text, (size_t)snprintf(text, sizeof text, "[%zu]", index), error);
}

static const char *copy_text(Arena *arena, const char *text, size_t length) {
    char *copy = arena_raw(arena, length + 1, 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

static void add_leaf(Flattener *flat, const char *value) {
    PropertyList *list = &flat->shared;
    const char *key = flat->key;
    size_t prefix = strlen(flat->kernels_key);
    if (strncmp(key, flat->kernels_key, prefix) == 0) {
        char *end = NULL;
        size_t index = strtoul(key + prefix, &end, 10);
        if (flat->kernels.count == 0 || index != flat->kernel_index)
            *PUSH(flat->arena, &flat->kernels) = (PropertyList){0};
        flat->kernel_index = index;
        list = &flat->kernels.items[flat->kernels.count - 1];
        key = end + (*end == ']');
    }
    *PUSH(flat->arena, list) = (Property){copy_text(flat->arena, key, strlen(key)), value};
}

static const char *scalar_text(Arena *arena, const msgpack_object *value) {
    Text text = {.arena = arena};
    switch (value->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return value->via.boolean ? "true" : "false";
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return arena_format(arena, "%" PRIu64, value->via.u64);
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return arena_format(arena, "%" PRId64, value->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return arena_format(arena, "%.17g", value->via.f64);
    case MSGPACK_OBJECT_STR:
        return copy_text(arena, value->via.str.ptr, value->via.str.size);
    case MSGPACK_OBJECT_BIN:
        for (uint32_t index = 0; index < value->via.bin.size; index++)
            text_format(&text, "%02x", (uint8_t)value->via.bin.ptr[index]);
        return text_string(&text);
    default:
        return "null";
    }
}

// The depth is bounded by msgpack-c, which refuses more than 32 levels.
static bool flatten_value(Flattener *flat, const msgpack_object *value, Error *error) {
    size_t length = flat->key_length;
    if (value->type == MSGPACK_OBJECT_ARRAY) {
        for (uint32_t index = 0; index < value->via.array.size; index++, flat->key_length = length)
            if (!extend_key_by_index(flat, index, error) || !flatten_value(flat, &value->via.array.ptr[index], error))
                return false;
    } else if (value->type == MSGPACK_OBJECT_MAP) {
        for (uint32_t index = 0; index < value->via.map.size; index++, flat->key_length = length) {
            const msgpack_object_kv *pair = &value->via.map.ptr[index];
            const char *key = scalar_text(flat->arena, &pair->key);
            if (!extend_key(flat, ".", length && *key != '.', error) || !extend_key(flat, key, strlen(key), error) ||
                !flatten_value(flat, &pair->val, error))
                return false;
        }
    } else {
        add_leaf(flat, scalar_text(flat->arena, value));
    }
    return true;
}

// msgpack-c allocates for the number of items that a list claims before it reads them. This walks the headers first, so
// that a few bytes cannot claim gigabytes.
static bool counts_fit(const uint8_t *bytes, size_t size) {
    enum { FIRST_TAG = 0xc0, ARRAY16 = 0xdc, MAP16 = 0xde, MAP32 = 0xdf };
    // For each tag from 0xc0: the bytes of its length or count, and the fixed bytes after those.
    static const uint8_t COUNT_BYTES[32] = {[4] = 1, 2, 4, 1, 2, 4, [25] = 1, 2, 4, 2, 4, 2, 4};
    static const uint8_t FIXED_BYTES[32] = {[7] = 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17};
    size_t at = 0;
    for (uint64_t pending = 1; pending; pending--) {
        if (at > size || pending > size - at)
            return false;
        unsigned tag = bytes[at++];
        if (tag >= 0x80 && tag < 0xa0)
            pending += tag < 0x90 ? 2 * (tag & 15) : tag & 15;
        else if (tag >= 0xa0 && tag < FIRST_TAG)
            at += tag & 31;
        if (tag < FIRST_TAG || tag > MAP32)
            continue;
        uint64_t count = 0;
        for (unsigned index = 0; index < COUNT_BYTES[tag - FIRST_TAG] && at < size; index++)
            count = count << 8 | bytes[at++];
        if (tag >= ARRAY16)
            pending += tag >= MAP16 ? 2 * count : count;
        else
            at += count + FIXED_BYTES[tag - FIRST_TAG];
    }
    return at <= size;
}

static bool flatten_message(void *context, Error *error) {
    Flattener *flat = context;
    size_t offset = 0;
    if (!counts_fit(flat->note->bytes, flat->note->size) ||
        msgpack_unpack_next(&flat->unpacked, (const char *)flat->note->bytes, flat->note->size, &offset) !=
            MSGPACK_UNPACK_SUCCESS ||
        flat->unpacked.data.type != MSGPACK_OBJECT_MAP)
        return fail(error, "damaged metadata note: it is not a MessagePack map");
    return flatten_value(flat, &flat->unpacked.data, error);
}

// Version 2's YAML as LLVM writes it: nested "Key: value" and "- " lines, and "[ a, b ]" for short lists.
typedef struct YamlLevel {
    size_t indent, key_length, next_index;
    bool is_item;
} YamlLevel;

typedef struct Yaml {
    YamlLevel levels[MAX_YAML_DEPTH];
    size_t depth;
} Yaml;

static bool enter_level(Flattener *flat, Yaml *yaml, size_t indent, const char *key, size_t length, Error *error) {
    bool is_item = key == NULL;
    // An item may stand at its key's own indent.
    while (yaml->depth &&
           (yaml->levels[yaml->depth].indent > indent ||
            (yaml->levels[yaml->depth].indent == indent && (!is_item || yaml->levels[yaml->depth].is_item))))
        yaml->depth--;
    if (yaml->depth + 1 == MAX_YAML_DEPTH)
        return fail(error, "damaged metadata note: it nests past the limit of %d levels", MAX_YAML_DEPTH);
    YamlLevel *parent = &yaml->levels[yaml->depth];
    flat->key_length = parent->key_length;
    if (is_item ? !extend_key_by_index(flat, parent->next_index++, error)
                : !extend_key(flat, ".", yaml->depth > 0, error) || !extend_key(flat, key, length, error))
        return false;
    yaml->levels[++yaml->depth] = (YamlLevel){indent, flat->key_length, 0, is_item};
    return true;
}

static bool add_yaml_value(Flattener *flat, char *value, Error *error) {
    size_t length = strlen(value);
    if (length >= 2 && (*value == '\'' || *value == '"'))
        add_leaf(flat, copy_text(flat->arena, value + 1, length - 2));
    else if (length && *value != '[')
        add_leaf(flat, value);
    size_t key_length = flat->key_length;
    char *rest = NULL;
    size_t index = 0;
    for (char *item = *value == '[' ? strtok_r(value, "[], ", &rest) : NULL; item;
         item = strtok_r(NULL, "[], ", &rest)) {
        flat->key_length = key_length;
        if (!extend_key_by_index(flat, index++, error))
            return false;
        add_leaf(flat, item);
    }
    return true;
}

static bool flatten_yaml(Flattener *flat, Error *error) {
    Yaml yaml = {0};
    char *text = (char *)copy_text(flat->arena, (const char *)flat->note->bytes, flat->note->size);
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (strcmp(line, "---") == 0 || strcmp(line, "...") == 0)
            continue;
        char *at = line + strspn(line, " ");
        for (; at[0] == '-' && at[1] == ' '; at += 1 + strspn(at + 1, " "))
            if (!enter_level(flat, &yaml, (size_t)(at - line), NULL, 0, error))
                return false;
        char *colon = *at == '\'' || *at == '"' ? NULL : strchr(at, ':');
        if (colon && !enter_level(flat, &yaml, (size_t)(at - line), at, (size_t)(colon - at), error))
            return false;
        if (!add_yaml_value(flat, colon ? colon + 1 + strspn(colon + 1, " ") : at, error))
            return false;
    }
    return true;
}

typedef struct Vocabulary {
    const char *kernels, *name, *symbol, *vgprs, *agprs, *sgprs, *vgpr_spills, *sgpr_spills, *max_size, *required_size;
    const char *arguments, *type_name, *kind, *address_space, *size;
} Vocabulary;

static const Vocabulary MESSAGE_WORDS = {"amdhsa.kernels[",
                                         ".name",
                                         ".symbol",
                                         ".vgpr_count",
                                         ".agpr_count",
                                         ".sgpr_count",
                                         ".vgpr_spill_count",
                                         ".sgpr_spill_count",
                                         ".max_flat_workgroup_size",
                                         ".reqd_workgroup_size",
                                         ".args",
                                         ".type_name",
                                         ".value_kind",
                                         ".address_space",
                                         ".size"};

static const Vocabulary YAML_WORDS = {"Kernels[",
                                      ".Name",
                                      ".SymbolName",
                                      ".CodeProps.NumVGPRs",
                                      ".CodeProps.NumAGPRs",
                                      ".CodeProps.NumSGPRs",
                                      ".CodeProps.NumSpilledVGPRs",
                                      ".CodeProps.NumSpilledSGPRs",
                                      ".CodeProps.MaxFlatWorkGroupSize",
                                      ".Attrs.ReqdWorkGroupSize",
                                      ".Args",
                                      ".TypeName",
                                      ".ValueKind",
                                      ".AddrSpaceQual",
                                      ".Size"};

static const char *item_text(Properties properties, const char *list, size_t index, const char *field) {
    char key[64];
    (void)snprintf(key, sizeof key, "%s[%zu]%s", list, index, field);
    const char *value = property_value(properties, key);
    return value ? value : "";
}

static uint32_t number(const char *text) { return text ? (uint32_t)strtoul(text, NULL, 10) : 0; }

static void read_arguments(Arena *arena, const Vocabulary *words, KernelMetadata *kernel) {
    Properties all = kernel->properties;
    LIST(KernelArgument) arguments = {0};
    uint32_t end = 0;
    for (size_t index = 0; *item_text(all, words->arguments, index, words->size); index++) {
        // Version 2 gives alignments instead of offsets.
        const char *offset = item_text(all, words->arguments, index, ".offset");
        uint32_t alignment = number(item_text(all, words->arguments, index, ".Align"));
        KernelArgument *argument = PUSH(arena, &arguments);
        *argument = (KernelArgument){item_text(all, words->arguments, index, words->name),
                                     item_text(all, words->arguments, index, words->type_name),
                                     item_text(all, words->arguments, index, words->kind),
                                     item_text(all, words->arguments, index, words->address_space),
                                     alignment ? (end + alignment - 1) / alignment * alignment : number(offset),
                                     number(item_text(all, words->arguments, index, words->size))};
        end = argument->offset + argument->size;
    }
    kernel->arguments = arguments.items;
    kernel->argument_count = arguments.count;
}

static KernelMetadata read_kernel(Arena *arena, const Vocabulary *words, Properties all) {
    KernelMetadata kernel = {.present = true,
                             .vgprs = number(property_value(all, words->vgprs)),
                             .agprs = number(property_value(all, words->agprs)),
                             .sgprs = number(property_value(all, words->sgprs)),
                             .vgpr_spills = number(property_value(all, words->vgpr_spills)),
                             .sgpr_spills = number(property_value(all, words->sgpr_spills)),
                             .max_workgroup_size = number(property_value(all, words->max_size)),
                             .properties = all};
    for (size_t axis = 0; axis < COUNT_OF(kernel.required_workgroup_size); axis++)
        kernel.required_workgroup_size[axis] = number(item_text(all, words->required_size, axis, ""));
    read_arguments(arena, words, &kernel);
    return kernel;
}

// Takes the kernel's names out of the list. Returns that of its descriptor, or in version 2 its own.
static const char *take_names(const Vocabulary *words, PropertyList *list) {
    const char *identifier = words == &YAML_WORDS ? words->name : words->symbol;
    const char *name = "";
    size_t kept = 0;
    for (size_t index = 0; index < list->count; index++) {
        Property property = list->items[index];
        if (strcmp(property.key, identifier) == 0)
            name = property.value;
        if (strcmp(property.key, words->name) != 0 && strcmp(property.key, words->symbol) != 0)
            list->items[kept++] = property;
    }
    list->count = kept;
    return name;
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const Property *)left)->key, ((const Property *)right)->key);
}

static void assign_kernels(Flattener *flat, const CodeObject *object, const Vocabulary *words,
                           KernelMetadata *kernels) {
    typedef struct Named {
        Property name; // first, for by_name
        PropertyList *list;
    } Named;
    Named *named = NEW_RAW(flat->arena, Named, flat->kernels.count);
    for (size_t index = 0; index < flat->kernels.count; index++)
        named[index] = (Named){{take_names(words, &flat->kernels.items[index]), NULL}, &flat->kernels.items[index]};
    sort_items(named, flat->kernels.count, sizeof *named, by_name);
    for (size_t index = 0; index < object->function_count; index++) {
        const Function *function = &object->functions[index];
        if (!function->kernel)
            continue;
        Property key = {words == &YAML_WORDS ? function->name : arena_format(flat->arena, "%s.kd", function->name),
                        NULL};
        Named *found = bsearch(&key, named, flat->kernels.count, sizeof *named, by_name);
        if (found && found->list) {
            kernels[index] = read_kernel(flat->arena, words, properties_sorted(found->list->items, found->list->count));
            found->list = NULL;
        }
    }
}

bool metadata_read(Arena *arena, const CodeObject *object, Metadata *metadata, Error *error) {
    const Vocabulary *words = object->version == 2 ? &YAML_WORDS : &MESSAGE_WORDS;
    KernelMetadata *kernels = NEW(arena, KernelMetadata, object->function_count);
    *metadata = (Metadata){.kernels = kernels};
    Flattener flat = {.arena = arena, .kernels_key = words->kernels};
    // Objects that are linked together each bring their own note.
    for (size_t index = 0; index < object->tables->metadata.count; index++) {
        flat.note = &object->tables->metadata.items[index];
        flat.kernel_index = SIZE_MAX;
        flat.key_length = 0;
        flat.key_budget = KEY_BYTES_PER_BYTE * flat.note->size;
        size_t shared_count = flat.shared.count;
        msgpack_unpacked_init(&flat.unpacked);
        bool succeeded =
            words == &YAML_WORDS ? flatten_yaml(&flat, error) : arena_run(arena, flatten_message, &flat, error);
        msgpack_unpacked_destroy(&flat.unpacked);
        if (!succeeded)
            return false;
        if (index > 0)
            flat.shared.count = shared_count;
    }
    assign_kernels(&flat, object, words, kernels);
    metadata->properties = properties_sorted(flat.shared.items, flat.shared.count);
    return true;
}
