#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Tells AddressSanitizer where each allocation ends; without it the macros do nothing.
#include <sanitizer/asan_interface.h>

// Chunks start small, since many arenas hold little, and double. Later ones are huge pages, each a single page fault.
enum {
    FIRST_CHUNK_BYTES = 1 << 12,
    LARGEST_SMALL_CHUNK_BYTES = 1 << 17,
    HUGE_PAGE_BYTES = 1 << 21,
    ALIGNMENT = alignof(max_align_t)
};

struct ArenaChunk {
    ArenaChunk *next;
    size_t size;
    alignas(ALIGNMENT) unsigned char bytes[];
};

bool arena_run_both(Arena *first, Arena *second, bool (*work)(void *context, Error *error), void *context,
                    Error *error) {
    jmp_buf exhausted;
    jmp_buf *outer[] = {first->on_exhausted, second->on_exhausted};
    first->on_exhausted = second->on_exhausted = &exhausted;
    volatile bool succeeded = false;
    if (setjmp(exhausted))
        error_set(error, "out of memory");
    else
        succeeded = work(context, error);
    first->on_exhausted = outer[0];
    second->on_exhausted = outer[1];
    return succeeded;
}

bool arena_run(Arena *arena, bool (*work)(void *context, Error *error), void *context, Error *error) {
    return arena_run_both(arena, arena, work, context, error);
}

Arena *arena_twin(Arena *arena) {
    if (!arena->twin && !(arena->twin = calloc(1, sizeof(Arena))))
        longjmp(*arena->on_exhausted, 1);
    arena_release(arena->twin, (ArenaMark){0});
    arena->twin->on_exhausted = arena->on_exhausted;
    return arena->twin;
}

// A long function's tables are looked up at random, and with small pages each lookup would also miss the TLB.
static void *allocate(size_t bytes) {
    if (bytes < HUGE_PAGE_BYTES)
        return malloc(bytes);
    bytes = (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    void *memory = aligned_alloc(HUGE_PAGE_BYTES, bytes);
    if (memory)
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void enter_next_chunk(Arena *arena, size_t bytes) {
    ArenaChunk **link = arena->current ? &arena->current->next : &arena->first;
    // Spare chunks that are too small go, so that the arena stays near its largest use.
    while (*link && (*link)->size < bytes) {
        ArenaChunk *small = *link;
        *link = small->next;
        free(small);
    }
    if (!*link) {
        size_t size = arena->current ? 2 * arena->current->size : FIRST_CHUNK_BYTES;
        size = size > LARGEST_SMALL_CHUNK_BYTES ? HUGE_PAGE_BYTES - sizeof(ArenaChunk) : size;
        size = size < bytes ? bytes : size;
        ArenaChunk *chunk = allocate(sizeof *chunk + size);
        if (!chunk)
            longjmp(*arena->on_exhausted, 1);
        chunk->next = NULL;
        chunk->size = size;
        ASAN_POISON_MEMORY_REGION(chunk->bytes, size);
        *link = chunk;
    }
    arena->current = *link;
    arena->used = 0;
}

void *arena_raw(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        longjmp(*arena->on_exhausted, 1);
    size_t padded = (bytes + ALIGNMENT) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->current || arena->current->size - arena->used < padded)
        enter_next_chunk(arena, padded);
    void *memory = arena->current->bytes + arena->used;
    arena->used += padded;
    ASAN_POISON_MEMORY_REGION(memory, padded);
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_zeroed(Arena *arena, size_t count, size_t size) {
    return memset(arena_raw(arena, count, size), 0, count * size);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_raw(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_raw(arena, size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_enlarge(Arena *arena, const void *items, size_t count, size_t *capacity, size_t size) {
    *capacity = count ? 2 * count : 8;
    void *larger = arena_raw(arena, *capacity, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

ArenaMark arena_mark(const Arena *arena) { return (ArenaMark){arena->current, arena->used}; }

void arena_release(Arena *arena, ArenaMark mark) {
    arena->current = mark.chunk;
    arena->used = mark.used;
}

static void free_chunks(const Arena *arena) {
    for (ArenaChunk *chunk = arena->first, *next = NULL; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
}

void arena_free(Arena *arena) {
    free_chunks(arena);
    for (Arena *twin = arena->twin, *next = NULL; twin; twin = next) {
        next = twin->twin;
        free_chunks(twin);
        free(twin);
    }
    *arena = (Arena){0};
}
