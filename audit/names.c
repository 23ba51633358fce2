#include "audit/names.h"

#include "base/text.h"

#include <fnmatch.h>

// Offsets into a demangled name.
typedef struct NameParts {
    size_t scope, name, template_arguments, parameters;
} NameParts;

static NameParts split_name(const char *text) {
    static const char anonymous[] = "(anonymous namespace)";
    NameParts parts = {0};
    size_t at = 0;
    for (int depth = 0; text[at]; at++) {
        if (depth == 0 && strncmp(text + at, anonymous, sizeof anonymous - 1) == 0) {
            at += sizeof anonymous - 2;
        } else if (depth == 0 && text[at] == '(') {
            break;
        } else if (text[at] == '<') {
            if (depth++ == 0)
                parts.template_arguments = at;
        } else if (text[at] == '>') {
            depth -= depth > 0;
        } else if (depth == 0 && text[at] == ' ') {
            parts.scope = parts.name = at + 1;
        } else if (depth == 0 && text[at] == ':') {
            parts.name = at + 1;
        }
    }
    parts.parameters = at;
    if (parts.template_arguments <= parts.name)
        parts.template_arguments = at;
    return parts;
}

// A name such as `f(int*, float (&) [4])` is not a pattern for itself.
static bool text_matches(const char *pattern, const char *text) {
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

bool name_matches(Arena *arena, const char *pattern, const char *symbol) {
    if (text_matches(pattern, symbol))
        return true;
    const char *name = demangled(arena, symbol);
    if (name == symbol)
        return false;
    if (text_matches(pattern, name))
        return true;
    NameParts parts = split_name(name);
    char *cut = arena_copy(arena, name, strlen(name) + 1, 1);
    const size_t ends[] = {strlen(name), parts.parameters, parts.template_arguments};
    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        cut[ends[end]] = '\0';
        if (text_matches(pattern, cut + parts.scope) || text_matches(pattern, cut + parts.name))
            return true;
    }
    return false;
}

// How much of `rest` is a marker and the hash after it, or 0.
static size_t suffix_length(const char *rest) {
    static const char *const markers[] = {".static.",   ".intern.",   ".anon.", ".llvm.",          ".__uniq.",
                                          "__static__", "__intern__", "_cuid_", "_gpubin_handle_", "."};
    if (*rest != '.' && *rest != '_')
        return 0;
    for (size_t index = 0; index < COUNT_OF(markers); index++) {
        size_t length = strlen(markers[index]);
        if (strncmp(rest, markers[index], length) != 0)
            continue;
        size_t digits = strspn(rest + length, "0123456789abcdef");
        char after = rest[length + digits];
        // Letters alone, as in "kernel.add", are a word.
        bool is_number = strcspn(rest + length, "0123456789") < digits;
        if (digits && (is_number || length > 1) && (after == '\0' || after == '.'))
            return length + digits;
    }
    return 0;
}

const char *name_stem(Arena *arena, const char *symbol) {
    char *stem = arena_raw(arena, strlen(symbol) + 1, 1);
    char *end = stem;
    for (const char *rest = symbol; *rest;) {
        size_t length = suffix_length(rest);
        if (length)
            rest += length;
        else
            *end++ = *rest++;
    }
    *end = '\0';
    return stem;
}

bool names_agree(Arena *arena, const char *a, const char *b) {
    return strcmp(a, b) == 0 || strcmp(name_stem(arena, a), name_stem(arena, b)) == 0;
}
