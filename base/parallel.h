// Runs independent tasks on several threads.
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include "base/arena.h"

// `scratch` is the thread's own arena, emptied before each task.
typedef bool (*Task)(void *context, size_t index, Arena *scratch, Error *error);

// Calls `task` for 0 to count - 1 on at most `threads` threads (0: one for each core). After a failure no new task
// starts, and the error is that of the lowest index, so that it does not depend on timing.
bool parallel_for(unsigned threads, size_t count, Task task, void *context, Error *error);

unsigned parallel_core_count(void);

#endif
