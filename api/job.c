#include "api/job.h"

#include "base/text.h"

#include <stdalign.h>
#include <stdlib.h>

typedef struct Result {
    const Operation *operation;
    Store store;
    uint8_t *output;
    alignas(max_align_t) unsigned char payload[];
} Result;

static Result *result_of(const void *payload) { return (Result *)((const char *)payload - offsetof(Result, payload)); }

const char *gcnr_version(void) { return GCNR_VERSION; }

typedef struct Publication {
    Arena arena;
    const Error *error;
    GcnrError *published;
} Publication;

static bool publish_text(void *context, Error *error) {
    (void)error;
    Publication *publication = context;
    GcnrError *published = publication->published;
    copy_shortened(published->text, sizeof published->text, printable(&publication->arena, publication->error->text));
    return true;
}

static void publish(const Error *error, GcnrError *published) {
    Publication publication = {.error = error, .published = published};
    if (published && !arena_run(&publication.arena, publish_text, &publication, &(Error){0}))
        *published = (GcnrError){"out of memory"};
    arena_free(&publication.arena);
}

static GcnrFile *open_input(Input input, bool owns_input, const char *path, GcnrError *published) {
    Error error = {"out of memory"};
    size_t path_size = strlen(path) + 1;
    GcnrFile *file = malloc(sizeof *file + path_size);
    Container *container = file ? container_open(&input, &error) : NULL;
    if (!container) {
        error_prefix(&error, "%s", path);
        publish(&error, published);
        if (owns_input)
            input_close(&input);
        free(file);
        return NULL;
    }
    *file = (GcnrFile){input, owns_input, container};
    memcpy(file->path, path, path_size);
    return file;
}

GcnrFile *gcnr_open(const char *path, GcnrError *error) {
    Error cause = {"no path was given"};
    Input input;
    if (path && input_open(&input, path, &cause))
        return open_input(input, true, path, error);
    publish(&cause, error);
    return NULL;
}

GcnrFile *gcnr_open_memory(const void *bytes, size_t size, GcnrError *error) {
    return open_input((Input){.bytes = bytes, .size = bytes ? size : 0, .permissions = DEFAULT_PERMISSIONS}, false,
                      "buffer", error);
}

void gcnr_close(GcnrFile *file) {
    if (!file)
        return;
    container_close(file->container);
    if (file->owns_input)
        input_close(&file->input);
    free(file);
}

static void free_result(Result *result) {
    store_free(&result->store);
    free(result->output);
    free(result);
}

void gcnr_free(const void *result) {
    if (result)
        free_result(result_of(result));
}

bool gcnr_write_json(const void *result, GcnrSink sink, void *context, GcnrError *error) {
    Error cause = {"there is no result with a JSON form, or no sink"};
    if (result && sink && result_of(result)->operation->write_json) {
        Stream stream = {.sink = sink, .context = context};
        result_of(result)->operation->write_json(&stream, result);
        if (stream_finish(&stream, &cause))
            return true;
    }
    publish(&cause, error);
    return false;
}

bool read_sized(const char *name, const void *given, void *own, size_t own_size, Error *error) {
    enum { LARGEST = 4096 };
    memset(own, 0, own_size);
    if (!given)
        return true;
    size_t size = *(const size_t *)given;
    if (size < sizeof size || size > LARGEST)
        return fail(error, "%s.size must be set to the size of the struct", name);
    for (size_t index = own_size; index < size; index++)
        if (((const uint8_t *)given)[index])
            return fail(error, "%s has a field set that version " GCNR_VERSION " does not know", name);
    memcpy(own, given, size < own_size ? size : own_size);
    return true;
}

typedef struct Start {
    const Operation *operation;
    Job *job;
    const GcnrOptions *options;
} Start;

static bool start_job(void *context, Error *error) {
    const Start *start = context;
    Job *job = start->job;
    if (!job->file)
        return fail(error, "no file was given");
    if (!read_sized("GcnrOptions", start->options, &job->options, sizeof job->options, error))
        return false;
    unsigned wave_size = job->options.wave_size;
    if (wave_size && wave_size != 32 && wave_size != 64)
        return fail(error, "the wave size must be 32 or 64, not %u", wave_size);
    job->keep = store_borrow(job->store, job->scratch);
    return start->operation->run(job, error);
}

const void *job_run(const Operation *operation, Job job, const GcnrOptions *options, GcnrError *error) {
    Error cause = {"out of memory"};
    Result *result = calloc(1, sizeof *result + operation->result_size);
    if (!result) {
        publish(&cause, error);
        return NULL;
    }
    *result = (Result){.operation = operation, .store = EMPTY_STORE};
    Arena scratch = {0};
    job.result = result->payload;
    job.output = &result->output;
    job.store = &result->store;
    job.scratch = &scratch;
    bool succeeded = arena_run(&scratch, start_job, &(Start){operation, &job, options}, &cause);
    arena_free(&scratch);
    if (succeeded)
        return result->payload;
    publish(&cause, error);
    free_result(result);
    return NULL;
}
