// gcnr_write_graph.
#include "audit/graph.h"
#include "api/job.h"

static bool graph_step(Step *step, Error *error) {
    Stream *stream = step->job->context;
    Subject *subject = &step->subject;
    if (subject->selected_count)
        subject_find_wave_sizes(subject);
    for (size_t index = 0; index < subject->object->function_count && !stream->failure; index++) {
        if (!subject->selected[index])
            continue;
        ArenaMark mark = arena_mark(subject->scratch);
        Text dot = {.arena = subject->scratch};
        graph_add_function(&dot, subject, &subject->object->functions[index], &step->part->gaps);
        stream_write(stream, dot.bytes, dot.length);
        arena_release(subject->scratch, mark);
    }
    return !stream->failure || stream_finish(stream, error);
}

static bool write_graph(Job *job, Error *error) {
    Stream *stream = job->context;
    if (!stream->sink)
        return fail(error, "no sink was given");
    job->options.threads = 1;
    Chain gaps = {0};
    stream_write(stream, GRAPH_OPENING, strlen(GRAPH_OPENING));
    if (!job_audit(job, graph_step, NULL, &gaps, error))
        return false;
    stream_write(stream, GRAPH_CLOSING, strlen(GRAPH_CLOSING));
    *(GcnrCoverage *)job->result = (GcnrCoverage){gaps.first, job_unknown_targets(job)};
    return stream_finish(stream, error);
}

const GcnrCoverage *gcnr_write_graph(const GcnrFile *file, const GcnrOptions *options, GcnrSink sink, void *context,
                                     GcnrError *error) {
    static const Operation operation = {sizeof(GcnrCoverage), write_graph, NULL};
    Stream stream = {.sink = sink, .context = context};
    return job_run(&operation, (Job){.file = file, .context = &stream}, options, error);
}
