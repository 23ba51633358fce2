#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

enum { MAX_THREADS = 256 };

typedef struct Pool {
    Task task;
    void *context;
    size_t count;
    atomic_size_t next;
    pthread_mutex_t failure_lock;
    size_t failed_index;
    Error *error;
} Pool;

typedef struct Worker {
    Pool *pool;
    size_t index;
    Arena scratch;
} Worker;

static bool run_task(void *context, Error *error) {
    Worker *worker = context;
    return worker->pool->task(worker->pool->context, worker->index, &worker->scratch, error);
}

static void *work(void *context) {
    Pool *pool = context;
    Worker worker = {.pool = pool};
    while ((worker.index = atomic_fetch_add(&pool->next, 1)) < pool->count) {
        Error error;
        arena_release(&worker.scratch, (ArenaMark){0});
        if (arena_run(&worker.scratch, run_task, &worker, &error))
            continue;
        atomic_store(&pool->next, pool->count);
        pthread_mutex_lock(&pool->failure_lock);
        if (worker.index < pool->failed_index) {
            pool->failed_index = worker.index;
            *pool->error = error;
        }
        pthread_mutex_unlock(&pool->failure_lock);
    }
    arena_free(&worker.scratch);
    return NULL;
}

unsigned parallel_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

bool parallel_for(unsigned threads, size_t count, Task task, void *context, Error *error) {
    Pool pool = {task, context, count, 0, PTHREAD_MUTEX_INITIALIZER, SIZE_MAX, error};
    size_t wanted = threads ? threads : parallel_core_count();
    pthread_t others[MAX_THREADS];
    size_t started = 0;
    // The calling thread works too, so a thread that cannot start only costs time.
    while (started + 1 < wanted && started + 1 < count && started < MAX_THREADS &&
           pthread_create(&others[started], NULL, work, &pool) == 0)
        started++;
    work(&pool);
    while (started)
        pthread_join(others[--started], NULL);
    return pool.failed_index == SIZE_MAX;
}
