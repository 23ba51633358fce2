#include "base/store.h"

#include <stdlib.h>
#include <string.h>

struct Shelf {
    Arena arena;
    Shelf *next, *next_idle;
};

Arena *store_borrow(Store *store, Arena *scratch) {
    pthread_mutex_lock(&store->lock);
    Shelf *shelf = store->idle;
    if (shelf) {
        store->idle = shelf->next_idle;
    } else if ((shelf = calloc(1, sizeof *shelf))) {
        shelf->next = store->all;
        store->all = shelf;
    }
    pthread_mutex_unlock(&store->lock);
    if (!shelf)
        longjmp(*scratch->on_exhausted, 1);
    shelf->arena.on_exhausted = scratch->on_exhausted;
    return &shelf->arena;
}

void store_return(Store *store, Arena *arena) {
    Shelf *shelf = (Shelf *)arena;
    pthread_mutex_lock(&store->lock);
    shelf->next_idle = store->idle;
    store->idle = shelf;
    pthread_mutex_unlock(&store->lock);
}

void store_free(Store *store) {
    for (Shelf *shelf = store->all, *next = NULL; shelf; shelf = next) {
        next = shelf->next;
        arena_free(&shelf->arena);
        free(shelf);
    }
    store->all = store->idle = NULL;
}

void chain_join(Chain *chain, const Chain *more) {
    if (!more->first)
        return;
    if (chain->last)
        memcpy(chain->last, &more->first, sizeof more->first);
    else
        chain->first = more->first;
    chain->last = more->last;
    chain->count += more->count;
}

void *chain_add(Chain *chain, void *item) {
    chain_join(chain, &(Chain){item, item, 1});
    return item;
}
