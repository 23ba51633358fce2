// Options that are lists of names, such as "fold,exec" or "all,-waits".
#ifndef API_NAME_LIST_H
#define API_NAME_LIST_H

#include "base/arena.h"

// Sets a bit for each name that `name_at` gives. Besides those it reads "all", "none", and "-name" to take one out; a
// list that starts so starts from all. `noun` is for the error: "pass".
bool name_list_read(Arena *arena, const char *list, const char *(*name_at)(unsigned index), const char *noun,
                    unsigned *bits, Error *error);

#endif
