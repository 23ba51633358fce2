// gcnrewrite list and gcnrewrite extract
#include "cli/cli.h"

#include <string.h>

static void print_contents(const Invocation *invocation, const void *result) {
    const GcnrContents *contents = result;
    int width = (int)strlen("target");
    for (const GcnrEntry *entry = contents->entries; entry; entry = entry->next)
        if ((int)strlen(entry->target) > width)
            width = (int)strlen(entry->target);
    printf("%s: %s\n%sentry bundle  %-14s  %-*s %10s kernels functions  packed  id%s\n", contents->file,
           contents->format, invocation->out->bold, "kind", width, "target", "bytes", invocation->out->reset);
    for (const GcnrEntry *entry = contents->entries; entry; entry = entry->next) {
        printf("%5zu %6zu  %-14s  %-*s %10" PRIu64, entry->index, entry->bundle, entry->kind, width,
               *entry->target ? entry->target : "-", entry->size);
        if (entry->is_code)
            printf(" %7zu %9zu", entry->kernel_count, entry->function_count);
        else
            printf(" %7s %9s", "-", "-");
        printf("  %-6s  %s\n", entry->compression, *entry->id ? entry->id : "-");
    }
}

static void print_paths(const Invocation *invocation, const void *result) {
    (void)invocation;
    for (const GcnrEntry *entry = ((const GcnrContents *)result)->entries; entry; entry = entry->next)
        if (entry->path)
            puts(entry->path);
}

Status run_list(Invocation *invocation) {
    GcnrError error;
    const GcnrContents *contents = gcnr_list(invocation->files[0], &invocation->options, &error);
    return conclude(invocation, contents, &error, (Printer){print_contents, NULL});
}

Status run_extract(Invocation *invocation) {
    GcnrError error;
    const GcnrContents *contents =
        gcnr_extract(invocation->files[0], invocation->operands[1], &invocation->options, &error);
    return conclude(invocation, contents, &error, (Printer){print_paths, NULL});
}
