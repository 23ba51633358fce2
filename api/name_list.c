#include "api/name_list.h"

#include "base/text.h"

bool name_list_read(Arena *arena, const char *list, const char *(*name_at)(unsigned index), const char *noun,
                    unsigned *bits, Error *error) {
    Text known = {.arena = arena};
    unsigned count = 0;
    for (; name_at(count); count++)
        text_format(&known, "%s, ", name_at(count));
    unsigned all = (1U << count) - 1;
    *bits = list[0] == '-' ? all : 0;
    char *rest = arena_format(arena, "%s", list);
    while (rest) {
        const char *name = strsep(&rest, ",");
        bool takes_out = name[0] == '-';
        name += takes_out;
        unsigned named = strcmp(name, "all") == 0 ? all : 0;
        for (unsigned index = 0; index < count; index++)
            named |= (unsigned)(strcmp(name, name_at(index)) == 0) << index;
        if (!named && strcmp(name, "none") != 0)
            return fail(error, "unknown %s '%s' (known: %sall, none)", noun, name, text_string(&known));
        *bits = takes_out ? *bits & ~named : *bits | named;
    }
    return true;
}
