#include "audit/names.h"

#include "base/text.h"

#include <fnmatch.h>

// Offsets into a qualified name, such as `ns::axpy[abi:v2]<float>`. A lambda goes by the function around it.
typedef struct NameParts {
    size_t name, name_end, arguments_end;
} NameParts;

// How much of a part of a name is to be taken whole, though it has brackets.
static size_t word_length(const char *part) {
    static const char *const words[] = {"(anonymous namespace)", "operator()", "operator[]", "operator->", "operator"};
    for (size_t index = 0; index < COUNT_OF(words); index++) {
        size_t length = strlen(words[index]);
        if (strncmp(part, words[index], length) == 0)
            return words[index][length - 1] == 'r' ? length + strspn(part + length, "<=>") : length;
    }
    return 0;
}

static NameParts split_name(const char *text) {
    NameParts parts = {0};
    size_t at = word_length(text);
    for (unsigned depth = 0; text[at] && (depth || text[at] != '('); at++) {
        if (strchr("<[{", text[at])) {
            if (depth++ == 0 && parts.name_end <= parts.name)
                parts.name_end = at;
        } else if (strchr(">]}", text[at])) {
            depth -= depth > 0;
        } else if (depth == 0 && text[at] == ':') {
            parts.name = at + 1;
            at += word_length(text + parts.name);
        }
    }
    parts.arguments_end = at;
    if (parts.name_end <= parts.name)
        parts.name_end = at;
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
    // A return type can hold any expression, so the demangler is asked where it ends.
    const char *qualified = qualified_name(arena, symbol);
    const char *signature = strstr(name, arena_format(arena, "%s(", qualified));
    char *cut = arena_format(arena, "%s", signature ? signature : qualified);
    NameParts parts = split_name(qualified);
    const size_t ends[] = {strlen(cut), parts.arguments_end, parts.name_end};
    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        cut[ends[end]] = '\0';
        if (text_matches(pattern, cut) || text_matches(pattern, cut + parts.name))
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
