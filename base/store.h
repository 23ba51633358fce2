// Memory that outlasts the tasks that fill it, and lists that they can build apart and join in order.
#ifndef BASE_STORE_H
#define BASE_STORE_H

#include "base/arena.h"

#include <pthread.h>

typedef struct Shelf Shelf;

// Lends arenas to threads, so that there are only as many as are in use at once.
typedef struct Store {
    pthread_mutex_t lock;
    Shelf *all, *idle;
} Store;

#define EMPTY_STORE ((Store){.lock = PTHREAD_MUTEX_INITIALIZER})

// `scratch` must be inside arena_run, which also fails if an allocation from the borrowed arena does.
Arena *store_borrow(Store *store, Arena *scratch);
void store_return(Store *store, Arena *arena);
void store_free(Store *store);

// A list of structs whose first member points to the next. A zeroed Chain is empty.
typedef struct Chain {
    void *first, *last;
    size_t count;
} Chain;

// Returns `item`, whose link must be NULL.
void *chain_add(Chain *chain, void *item);
void chain_join(Chain *chain, const Chain *more);

// A new zeroed last item.
#define APPEND(arena, chain, type) ((type *)chain_add((chain), NEW((arena), type, 1)))

#endif
