// The half of job.h that visits code objects.
#include "api/job.h"

#include "base/text.h"

typedef struct Tour {
    Job *job;
    const GcnrFile *file;
    StepVisitor visitor;
    Part *parts;
} Tour;

typedef struct Stop {
    const Tour *tour;
    const Visit *visit;
    Step step;
} Stop;

// `subject` has its arenas and threads already.
static bool open_subject(Subject *subject, const GcnrFile *file, const Entry *entry, const uint8_t *bytes,
                         Error *error) {
    if (!(subject->object = object_open(bytes, entry->size, error)))
        return false;
    GcnrObject *described = NEW(subject->keep, GcnrObject, 1);
    described->file = kept_text(subject->keep, file->path);
    described->entry = entry->index;
    described->target = kept_text(subject->keep, entry->target);
    described->place =
        file->container->is_loose ? "" : arena_format(subject->keep, "entry %zu, %s", entry->index, described->target);
    described->version = subject->object->version;
    subject->described = described;
    subject_select(subject);
    return true;
}

static void close_subject(Subject *subject) {
    source_lines_close(subject->lines);
    if (subject->object)
        object_close((CodeObject *)subject->object);
}

bool step_open_other(Step *step, const Entry *entry, Error *error) {
    const GcnrFile *file = step->job->other;
    const uint8_t *bytes = container_acquire(file->container, entry, error);
    step->other_entry = bytes ? entry : NULL;
    if (bytes && open_subject(&step->other, file, entry, bytes, error)) {
        step->part->selected_count += step->other.selected_count;
        return true;
    }
    step->part->culprit = file;
    return false;
}

static bool take_step(void *context, Error *error) {
    Stop *stop = context;
    const Job *job = stop->tour->job;
    Step *step = &stop->step;
    step->subject = step->other = (Subject){.options = &job->options,
                                            .threads = stop->visit->threads,
                                            .scratch = stop->visit->scratch,
                                            .keep = store_borrow(job->store, stop->visit->scratch),
                                            .store = job->store};
    if (!open_subject(&step->subject, stop->tour->file, step->entry, stop->visit->bytes, error))
        return false;
    step->part->object = step->subject.described;
    step->part->selected_count = step->subject.selected_count;
    return stop->tour->visitor(step, error);
}

static bool visit_entry(void *context, const Visit *visit, Error *error) {
    const Tour *tour = context;
    Part *part = &tour->parts[visit->entry->index];
    Stop stop = {tour, visit, {.job = tour->job, .entry = visit->entry, .image = visit->image, .part = part}};
    Step *step = &stop.step;
    // A run of its own, so that the objects are closed if memory runs out.
    bool succeeded = arena_run(visit->scratch, take_step, &stop, error);
    close_subject(&step->subject);
    close_subject(&step->other);
    if (step->other_entry)
        container_release(tour->job->other->container, step->other_entry);
    if (step->subject.keep)
        store_return(tour->job->store, step->subject.keep);
    if (!succeeded && !part->culprit)
        part->culprit = tour->file;
    return succeeded;
}

static void tell_progress(void *context, uint64_t done, uint64_t total) {
    const GcnrOptions *options = &((const Tour *)context)->job->options;
    options->progress(options->progress_context, done, total);
}

static Walk start_tour(Tour *tour) {
    const GcnrOptions *options = &tour->job->options;
    tour->parts = NEW(tour->job->scratch, Part, tour->file->container->entry_count);
    return (Walk){visit_entry, tour, options->target, options->threads, options->progress ? tell_progress : NULL};
}

static Part *end_tour(const Tour *tour, bool succeeded, Error *error) {
    const GcnrFile *culprit = NULL;
    for (size_t index = 0; index < tour->file->container->entry_count; index++) {
        const Part *part = &tour->parts[index];
        tour->job->object_count += part->object != NULL;
        tour->job->function_count += part->selected_count;
        culprit = culprit ? culprit : part->culprit;
    }
    if (succeeded)
        return tour->parts;
    // An error of the output names its own file.
    const char *output_path = tour->job->options.output_path;
    if (culprit || !output_path || !strstr(error->text, output_path))
        error_prefix(error, "%s", (culprit ? culprit : tour->file)->path);
    return NULL;
}

Part *job_walk(Job *job, const GcnrFile *file, StepVisitor visitor, Error *error) {
    Tour tour = {job, file, visitor, NULL};
    Walk walk = start_tour(&tour);
    return end_tour(&tour, container_walk(file->container, &walk, error), error);
}

Part *job_rewrite(Job *job, StepVisitor visitor, Output *output, const char **kept, Error *error) {
    Tour tour = {job, job->file, visitor, NULL};
    Walk walk = start_tour(&tour);
    return end_tour(&tour, container_rewrite(job->file->container, &walk, output, kept, error), error);
}

void join_parts(const GcnrFile *file, const Part *parts, Chain *items, Chain *gaps) {
    for (size_t index = 0; index < file->container->entry_count; index++) {
        if (items)
            chain_join(items, &parts[index].items);
        if (gaps)
            chain_join(gaps, &parts[index].gaps);
    }
}

void job_count_target(const Job *job, Chain *counts, const Entry *entry) {
    enum { MOST_TARGETS = 256 };
    const char *name = *entry->target ? entry->target : entry_kind_name(entry->kind);
    count_add(job->keep, counts, counts->count < MOST_TARGETS ? kept_text(job->keep, name) : "others", 1);
}

static const GcnrCount *count_targets(const Job *job, EntryKind kind, const char *pattern) {
    const Container *container = job->file->container;
    Chain counts = {0};
    for (const Entry *entry = container->entries; entry < container->entries + container->entry_count; entry++)
        if (entry->kind == kind && entry_matches(entry, pattern))
            job_count_target(job, &counts, entry);
    return counts.first;
}

const GcnrCount *job_unknown_targets(const Job *job) {
    return count_targets(job, ENTRY_UNKNOWN_TARGET, job->options.target);
}

static const char *target_names(const Job *job, const GcnrCount *counts) {
    Text names = {.arena = job->scratch};
    for (; counts; counts = counts->next)
        text_format(&names, "%s%s", counts->name, counts->next ? ", " : "");
    return names.length ? text_string(&names) : "none";
}

static bool fail_for_no_object(const Job *job, Error *error) {
    const char *path = job->file->path;
    const GcnrCount *unknown = job_unknown_targets(job);
    if (unknown)
        return fail_for_file(error, path, "unsupported target: %s", target_names(job, unknown));
    if (!job->options.target)
        return fail_for_file(error, path, "this %s holds no AMDGPU code object", job->file->container->format);
    return fail_for_file(error, path, "no code object matches the target '%s' (it has: %s)", job->options.target,
                         target_names(job, count_targets(job, ENTRY_CODE_OBJECT, NULL)));
}

bool job_check_selection(const Job *job, Error *error) {
    if (job->options.target && !job->object_count)
        return fail_for_no_object(job, error);
    if (job->options.kernel && !job->function_count)
        return fail_for_file(error, job->file->path, "no function matches '%s'", job->options.kernel);
    return true;
}

bool job_check_audited(const Job *job, Error *error) {
    return job->object_count ? job_check_selection(job, error) : fail_for_no_object(job, error);
}

bool job_audit(Job *job, StepVisitor visitor, Chain *items, Chain *gaps, Error *error) {
    const Part *parts = job_walk(job, job->file, visitor, error);
    if (!parts)
        return false;
    join_parts(job->file, parts, items, gaps);
    return job_check_audited(job, error);
}
