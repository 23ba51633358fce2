#include "base/text.h"

#include <stdio.h>

enum { MAX_DEMANGLED_BYTES = 1 << 16 };

// What libsupc++ builds __cxa_demangle on. It allocates nothing, so its sink may jump out of it.
int __gcclibcxx_demangle_callback(const char *symbol, void (*sink)(const char *, size_t, void *), void *context);

void text_grow(Text *text, size_t more) {
    text->capacity = 2 * text->capacity + more + 64;
    char *larger = arena_raw(text->arena, text->capacity, 1);
    text->bytes = text->length ? memcpy(larger, text->bytes, text->length) : larger;
}

void text_format_list(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *end = text_room(text, 0);
    size_t room = text->capacity - text->length;
    size_t length = (size_t)vsnprintf(end, room, format, arguments);
    if (length >= room)
        (void)vsnprintf(text_room(text, length), length + 1, format, again);
    va_end(again);
    text->length += length;
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

// The length of the printable UTF-8 character at `bytes`, or 0 if there is none.
static size_t printable_length(const unsigned char *bytes) {
    static const uint32_t lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x7fU >> length);
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
        character = character << 6 | (bytes[index] & 0x3fU);
    }
    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    return character >= lowest[length] && character <= 0x10ffff && !is_surrogate ? length : 0;
}

const char *printable(Arena *arena, const char *string) {
    Text text = {.arena = arena};
    for (const char *rest = string;; rest++) {
        const char *start = rest;
        for (size_t length = 0; (length = printable_length((const unsigned char *)rest)) != 0;)
            rest += length;
        if (!*rest && start == string)
            return string;
        text_add_bytes(&text, start, (size_t)(rest - start));
        if (!*rest)
            return text_string(&text);
        text_format(&text, "\\x%02x", (unsigned char)*rest);
    }
}

typedef struct Demangling {
    Text text;
    jmp_buf too_long;
} Demangling;

// Back references let a short symbol stand for a name of astronomical length.
static void add_piece(const char *piece, size_t length, void *context) {
    Demangling *demangling = context;
    if (demangling->text.length > MAX_DEMANGLED_BYTES)
        longjmp(demangling->too_long, 1);
    text_add_bytes(&demangling->text, piece, length);
}

static bool demangle(Demangling *demangling, const char *symbol) {
    if (setjmp(demangling->too_long))
        return false;
    return __gcclibcxx_demangle_callback(symbol, add_piece, demangling) == 0;
}

const char *demangled(Arena *arena, const char *symbol) {
    Demangling demangling = {.text = {.arena = arena}};
    // The demangler would read a plain name such as "f" as a type.
    return strncmp(symbol, "_Z", 2) == 0 && demangle(&demangling, symbol) ? text_string(&demangling.text) : symbol;
}
