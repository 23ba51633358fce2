// Bump allocation for work that is thrown away as a whole, such as the analysis of one function.
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/error.h"

#include <setjmp.h>
#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

// A zeroed Arena is empty and ready. One thread uses it at a time.
typedef struct Arena {
    ArenaChunk *first, *current;
    size_t used;
    jmp_buf *on_exhausted;
    struct Arena *twin;
} Arena;

typedef struct ArenaMark {
    ArenaChunk *chunk;
    size_t used;
} ArenaMark;

// Runs `work`, and fails with "out of memory" if an allocation from `arena` does. Allocations are only valid inside
// such a call, and so never return NULL. `work` must hold nothing but arena memory while it allocates.
bool arena_run(Arena *arena, bool (*work)(void *context, Error *error), void *context, Error *error);

// The same for work that allocates from two arenas.
bool arena_run_both(Arena *first, Arena *second, bool (*work)(void *context, Error *error), void *context,
                    Error *error);

// An empty second arena, for allocations with another lifetime. It is inside the same arena_run, is reused by the next
// call and is freed with `arena`.
Arena *arena_twin(Arena *arena);

__attribute__((returns_nonnull)) void *arena_raw(Arena *arena, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_zeroed(Arena *arena, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
__attribute__((format(printf, 2, 3), returns_nonnull)) char *arena_format(Arena *arena, const char *format, ...);

// A copy of the `count` items with room for more.
__attribute__((returns_nonnull)) void *arena_enlarge(Arena *arena, const void *items, size_t count, size_t *capacity,
                                                     size_t size);

// Returns `items`, moved to a larger place if `count` has reached `*capacity`.
__attribute__((returns_nonnull)) static inline void *arena_grow(Arena *arena, void *items, size_t count,
                                                                size_t *capacity, size_t size) {
    return count < *capacity ? items : arena_enlarge(arena, items, count, capacity, size);
}

// Frees everything allocated since the mark, keeping the memory for reuse.
ArenaMark arena_mark(const Arena *arena);
void arena_release(Arena *arena, ArenaMark mark);
void arena_free(Arena *arena);

#define NEW(arena, type, count) ((type *)arena_zeroed((arena), (count), sizeof(type)))
#define NEW_RAW(arena, type, count) ((type *)arena_raw((arena), (count), sizeof(type)))

#define LIST(type)                                                                                                     \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

// The address of a new, uninitialized last item of a LIST.
#define PUSH(arena, list)                                                                                              \
    ((list)->items = arena_grow((arena), (list)->items, (list)->count, &(list)->capacity, sizeof *(list)->items),      \
     &(list)->items[(list)->count++])

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
