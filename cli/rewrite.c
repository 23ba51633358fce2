// The main command.
#include "cli/cli.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAMES_FOR_A_REASON = 3 };

static const char *or_nothing(const char *instructions) { return *instructions ? instructions : "(deleted)"; }

static void print_edits(const Palette *palette, const GcnrRewritten *function) {
    printf("%s", palette->bold);
    if (*function->function->object->place)
        printf("%s: ", function->function->object->place);
    printf("%s%s: %" PRIu64 " -> %" PRIu64 " instructions\n", function->function->name, palette->reset,
           function->before.instructions, function->after.instructions);
    for (const GcnrEdit *edit = function->edits; edit; edit = edit->next)
        printf("  0x%" PRIx64 " %s%s%s: %s%s%s => %s%s%s\n", edit->address, palette->cyan, edit->rule, palette->reset,
               palette->red, edit->before, palette->reset, palette->green, or_nothing(edit->after), palette->reset);
}

static void print_measure(const char *name, uint64_t before, uint64_t after) {
    printf("  %-14s%" PRIu64 " -> %" PRIu64, name, before, after);
    if (before && after != before)
        printf(" (%+.2f%%)", 100 * ((double)after - (double)before) / (double)before);
    putchar('\n');
}

static void print_heading(const GcnrReport *report) {
    size_t objects = 0;
    for (const GcnrObjectReport *object = report->objects; object; object = object->next)
        objects++;
    printf("%s: %s", report->file, report->format);
    if (objects == 1)
        printf(" for %s", report->objects->object->target);
    else
        printf(" with %zu code objects", objects);
    puts(report->dry_run ? " (dry run)" : "");
}

static void print_left_alone(const Invocation *invocation, const GcnrReport *report, const GcnrCount *reason) {
    printf("  %12" PRIu64 "  %s\n", reason->count, reason->name);
    uint64_t shown = 0;
    for (const GcnrRewritten *function = report->functions; function; function = function->next) {
        if (!function->reason || strcmp(function->reason, reason->name) != 0)
            continue;
        if (shown == NAMES_FOR_A_REASON && !invocation->verbose)
            break;
        const char *place = function->function->object->place;
        printf("%18s%s%s%s%s%s\n", "", place, *place ? ": " : "", function->function->name,
               function->detail ? ": " : "", function->detail ? function->detail : "");
        shown++;
    }
    if (shown && shown < reason->count)
        printf("%18sand %" PRIu64 " more; -v lists them\n", "", reason->count - shown);
}

static void print_summary(const Invocation *invocation, const GcnrReport *report) {
    const GcnrTotals *totals = report->totals;
    print_heading(report);
    printf("  %-14s%zu: %zu changed and proven, %zu unchanged, %zu left alone, %zu not proven\n", "functions",
           totals->functions, totals->changed,
           totals->functions - totals->changed - totals->left_alone - totals->not_proven, totals->left_alone,
           totals->not_proven);
    print_measure("instructions", totals->before.instructions, totals->after.instructions);
    print_measure("bytes", totals->before.bytes, totals->after.bytes);
    printf("  %-14s%" PRIu64 "\n", "edits", totals->edits);
    for (const GcnrCount *rule = totals->rules; rule; rule = rule->next)
        printf("  %12" PRIu64 "  %s\n", rule->count, rule->name);
    if (totals->reasons)
        puts("  left as they were");
    for (const GcnrCount *reason = totals->reasons; reason; reason = reason->next)
        print_left_alone(invocation, report, reason);
    if (report->passed_through)
        puts("  entries passed through");
    for (const GcnrCount *kind = report->passed_through; kind; kind = kind->next)
        printf("  %12" PRIu64 "  %s\n", kind->count, kind->name);
}

static void print_repairs(FILE *stream, const Palette *palette, const GcnrReport *report) {
    for (const GcnrRewritten *function = report->functions; function; function = function->next)
        for (const GcnrEdit *edit = function->edits; edit; edit = edit->next) {
            if (!edit->is_repair)
                continue;
            print_place(stream, palette, function->function, edit->address);
            fprintf(stream, "%s%s:%s set-inactive overwrote an SCC that is read afterwards [%s]\n", palette->green,
                    report->dry_run ? "would be repaired" : "repaired", palette->reset, edit->rule);
            if (strcmp(edit->before, edit->after) == 0)
                fprintf(stream, "  moved  %s\n", edit->before);
            else
                fprintf(stream, "  was    %s\n  now    %s\n", edit->before, or_nothing(edit->after));
        }
}

static void print_report(const Invocation *invocation, const void *result) {
    const GcnrReport *report = result;
    for (const GcnrRewritten *function = report->functions; function && invocation->verbose; function = function->next)
        if (function->edits)
            print_edits(invocation->out, function);
    print_repairs(stdout, invocation->out, report);
    if (!invocation->quiet)
        print_summary(invocation, report);
}

static Status judge_report(const Invocation *invocation, const void *result) {
    const GcnrReport *report = result;
    const Palette *palette = invocation->err;
    if (invocation->json)
        print_repairs(stderr, palette, report);
    for (const GcnrRewritten *function = report->functions; function; function = function->next)
        for (const GcnrWarning *warning = function->warnings; warning; warning = warning->next) {
            print_place(stderr, palette, function->function, warning->address);
            fprintf(stderr, "%s%s:%s %s\n", warning->needs_repair ? palette->red : palette->yellow,
                    warning->needs_repair ? "error" : "warning", palette->reset, warning->text);
        }
    return report->totals->missed_repairs ? STATUS_FOUND : STATUS_CLEAN;
}

// As /dev/stdout does. A terminal or /dev/null can take both the file and the summary.
static bool leads_to_stdout(const char *path) {
    struct stat file;
    struct stat out;
    return path && stat(path, &file) == 0 && fstat(STDOUT_FILENO, &out) == 0 && !S_ISCHR(out.st_mode) &&
           file.st_dev == out.st_dev && file.st_ino == out.st_ino;
}

Status run_rewrite(Invocation *invocation) {
    GcnrOptions *options = &invocation->options;
    if (options->report_path && strcmp(options->report_path, "-") == 0) {
        options->report_path = NULL;
        invocation->json = true;
    }
    if (invocation->verbose)
        options->detail = GCNR_EDITS;
    else if (invocation->json || options->report_path)
        options->detail = GCNR_FUNCTIONS;
    options->output_path = invocation->operands[1];
    bool stdout_is_taken =
        (!options->dry_run && leads_to_stdout(options->output_path)) || leads_to_stdout(options->report_path);
    GcnrError error;
    const GcnrReport *report = gcnr_rewrite(invocation->files[0], options, &error);
    if (stdout_is_taken && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        invocation->out = invocation->err;
    return conclude(invocation, report, &error, (Printer){print_report, judge_report});
}
