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
    LARGEST_SMALL_CHUNK_BYTES = 1 << 16,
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

// Huge pages spare a long function's tables a TLB miss at each lookup. They come from the kernel directly: malloc
// would keep them, scattered among small blocks, long after they are freed. `size` is a multiple of theirs.
static void *map_huge_pages(size_t size) {
    char *mapped = mmap(NULL, size + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)mapped % HUGE_PAGE_BYTES;
    if (before)
        (void)munmap(mapped, before);
    (void)munmap(mapped + before + size, HUGE_PAGE_BYTES - before);
    (void)madvise(mapped + before, size, MADV_HUGEPAGE);
    return mapped + before;
}

static bool is_huge(size_t size) { return size > LARGEST_SMALL_CHUNK_BYTES; }

// With room for at least `size` bytes, or NULL.
static ArenaChunk *new_chunk(size_t size) {
    if (is_huge(size))
        size += -(sizeof(ArenaChunk) + size) % HUGE_PAGE_BYTES;
    ArenaChunk *chunk = is_huge(size) ? map_huge_pages(sizeof *chunk + size) : malloc(sizeof *chunk + size);
    if (!chunk)
        return NULL;
    *chunk = (ArenaChunk){.size = size};
    ASAN_POISON_MEMORY_REGION(chunk->bytes, size);
    return chunk;
}

static void free_chunk(ArenaChunk *chunk) {
    ASAN_UNPOISON_MEMORY_REGION(chunk->bytes, chunk->size);
    if (is_huge(chunk->size))
        (void)munmap(chunk, sizeof *chunk + chunk->size);
    else
        free(chunk);
}

static void enter_next_chunk(Arena *arena, size_t bytes) {
    ArenaChunk **link = arena->current ? &arena->current->next : &arena->first;
    // Spare chunks that are too small go, so that the arena stays near its largest use.
    while (*link && (*link)->size < bytes) {
        ArenaChunk *small = *link;
        *link = small->next;
        free_chunk(small);
    }
    if (!*link) {
        size_t size = arena->current ? 2 * arena->current->size : FIRST_CHUNK_BYTES;
        size = is_huge(size) ? HUGE_PAGE_BYTES - sizeof(ArenaChunk) : size;
        if (!(*link = new_chunk(size < bytes ? bytes : size)))
            longjmp(*arena->on_exhausted, 1);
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
        free_chunk(chunk);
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
