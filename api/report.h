// Turns the rewriter's reports on functions into a GcnrReport.
#ifndef API_REPORT_H
#define API_REPORT_H

#include "api/job.h"
#include "rewrite/rewrite.h"

// Keeps what the options ask for in the step's Part.
void report_object(Step *step, const FunctionReport *reports);

// Fills in the job's result. `kept` is container_rewrite's.
void report_file(const Job *job, const Part *parts, const char *const *kept);

void report_write_json(Stream *stream, const void *result);

#endif
