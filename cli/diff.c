// gcnrewrite diff
#include "cli/cli.h"

#include <assert.h>
#include <string.h>

enum { MOST_MEASURES = 32, CELL_BYTES = 48, TEXT_COLUMNS = 58 };

static void print_values(const Palette *palette, const GcnrValue *values) {
    for (const GcnrValue *value = values; value; value = value->next)
        printf("  %s: %s%s%s -> %s%s%s\n", value->key, palette->red, value->a ? value->a : "(absent)", palette->reset,
               palette->green, value->b ? value->b : "(absent)", palette->reset);
}

static void print_line(const Palette *palette, const GcnrLine *line) {
    if (line->sign == '@') {
        printf("%s@@ %s @@%s\n", palette->cyan, line->text, palette->reset);
        return;
    }
    const char *colour = line->sign == '-' ? palette->red : line->sign == '+' ? palette->green : "";
    const char *reset = *colour ? palette->reset : "";
    if (line->is_label) {
        printf("%s%c%s:%s\n", colour, line->sign, line->text, reset);
    } else if (line->source.file) {
        const char *slash = strrchr(line->source.file, '/');
        printf("%s%c   %-*s%s %s// %s:%u%s\n", colour, line->sign, TEXT_COLUMNS, line->text, reset, palette->dim,
               slash ? slash + 1 : line->source.file, line->source.line, palette->reset);
    } else {
        printf("%s%c   %s%s\n", colour, line->sign, line->text, reset);
    }
}

static void print_name(FILE *stream, const GcnrFunctionDiff *diff) {
    const GcnrFunction *function = diff->change == GCNR_REMOVED ? diff->a : diff->b;
    if (diff->is_renamed)
        fprintf(stream, "%s, renamed to ", diff->a->name);
    fputs(function->name, stream);
    if (*function->object->place)
        fprintf(stream, " (%s)", function->object->place);
}

static void print_function(const Palette *palette, const GcnrFunctionDiff *diff, bool in_full) {
    printf("%s%s: ", palette->bold,
           diff->change == GCNR_IDENTICAL && diff->values ? "same code" : gcnr_change_name(diff->change));
    print_name(stdout, diff);
    printf("%s\n", palette->reset);
    if (!in_full)
        return;
    print_values(palette, diff->values);
    for (const GcnrLine *line = diff->lines; line; line = line->next)
        print_line(palette, line);
}

static void print_object_name(FILE *stream, const GcnrObjectDiff *diff) {
    const GcnrObject *object = diff->b ? diff->b : diff->a;
    assert(object);
    fprintf(stream, "code object (%s)", *object->place ? object->place : object->target);
}

static void print_object_diff(const Palette *palette, const GcnrObjectDiff *diff) {
    printf("%s%s: ", palette->bold, diff->values ? "data or metadata changed" : diff->b ? "added" : "removed");
    print_object_name(stdout, diff);
    printf("%s\n", palette->reset);
    print_values(palette, diff->values);
}

static unsigned measure_index(const GcnrMove *move) {
    unsigned index = 0;
    while (strcmp(gcnr_gate_name(index), move->measure) != 0)
        index++;
    return index;
}

static int format_move(const GcnrMove *move, char cell[CELL_BYTES]) {
    return snprintf(cell, CELL_BYTES, "%" PRIu64 " -> %" PRIu64, move->a, move->b);
}

// A measure that moved nowhere has width 0, and no column.
static void measure_columns(const GcnrDiff *diff, int widths[MOST_MEASURES]) {
    for (const GcnrFunctionDiff *function = diff->worst; function; function = function->next_worst)
        for (const GcnrMove *move = function->moves; move; move = move->next) {
            char cell[CELL_BYTES];
            int *width = &widths[measure_index(move)];
            int needed = format_move(move, cell);
            if (!*width)
                *width = (int)strlen(move->measure);
            if (needed > *width)
                *width = needed;
        }
}

static void print_stat_row(const Palette *palette, const GcnrFunctionDiff *function, const int widths[MOST_MEASURES]) {
    const GcnrMove *move = function->moves;
    for (unsigned index = 0; gcnr_gate_name(index); index++) {
        char cell[CELL_BYTES];
        if (move && measure_index(move) == index) {
            format_move(move, cell);
            printf("%s%*s%s  ", move->is_worse ? palette->red : palette->green, widths[index], cell, palette->reset);
            move = move->next;
        } else if (widths[index]) {
            printf("%*s  ", widths[index], ".");
        }
    }
    print_name(stdout, function);
    putchar('\n');
}

static void print_stat(const Palette *palette, const GcnrDiff *diff) {
    int widths[MOST_MEASURES] = {0};
    measure_columns(diff, widths);
    fputs(palette->bold, stdout);
    for (unsigned index = 0; gcnr_gate_name(index); index++)
        if (widths[index])
            printf("%*s  ", widths[index], gcnr_gate_name(index));
    printf("function%s\n", palette->reset);
    for (const GcnrFunctionDiff *function = diff->worst; function; function = function->next_worst)
        print_stat_row(palette, function, widths);
}

static void print_diff(const Invocation *invocation, const void *result) {
    const GcnrDiff *diff = result;
    const Palette *palette = invocation->out;
    if (!diff->differs && !invocation->verbose)
        return;
    if (invocation->stat && diff->worst)
        print_stat(palette, diff);
    for (const GcnrObjectDiff *object = diff->objects; object; object = object->next)
        print_object_diff(palette, object);
    for (const GcnrFunctionDiff *function = diff->functions; function; function = function->next)
        if (!invocation->stat || !function->moves)
            print_function(palette, function, !invocation->stat);
    fputs("functions:", stdout);
    const char *separator = " ";
    for (const GcnrCount *count = diff->counts; count; count = count->next)
        if (count->count) {
            printf("%s%" PRIu64 " %s", separator, count->count, count->name);
            separator = ", ";
        }
    puts(*separator == ' ' ? " none" : "");
}

static void report_failures(const Palette *palette, const GcnrDiff *diff) {
    for (const GcnrObjectDiff *object = diff->objects; object; object = object->next)
        if (object->failed_gate) {
            fprintf(stderr, "gcnrewrite: %sfails on %s:%s ", palette->red, object->failed_gate, palette->reset);
            print_object_name(stderr, object);
            fputc('\n', stderr);
        }
    for (const GcnrFunctionDiff *function = diff->functions; function; function = function->next)
        if (function->failed_gate) {
            fprintf(stderr, "gcnrewrite: %sfails on %s:%s ", palette->red, function->failed_gate, palette->reset);
            print_name(stderr, function);
            fputc('\n', stderr);
        }
}

static Status judge_diff(const Invocation *invocation, const void *result) {
    const GcnrDiff *diff = result;
    report_failures(invocation->err, diff);
    Status status = report_gaps(invocation, diff->gaps, diff->unknown_targets);
    return (invocation->options.fail_on ? diff->failure_count != 0 : diff->differs) ? STATUS_FOUND : status;
}

static Status compare_files(Invocation *invocation) {
    GcnrOptions *options = &invocation->options;
    options->no_lines = invocation->stat;
    if (invocation->verbose)
        options->detail = GCNR_EDITS;
    else if (invocation->json)
        options->detail = GCNR_FUNCTIONS;
    GcnrError error;
    const GcnrDiff *diff = gcnr_diff(invocation->files[0], invocation->files[1], options, &error);
    return conclude(invocation, diff, &error, (Printer){print_diff, judge_diff});
}

// As git does, this escapes all that is not ASCII.
static void print_git_path(const char *prefix, const char *path) {
    fputs(prefix, stdout);
    for (const unsigned char *rest = (const unsigned char *)path; *rest; rest++)
        printf(*rest < ' ' || *rest > '~' ? "\\x%02x" : "%c", *rest);
}

// The operands are: path, old file, hash, mode, new file, hash, mode, and perhaps a new path and a note.
static void compare_for_git(Invocation *invocation) {
    char **operands = invocation->operands;
    fputs(invocation->out->bold, stdout);
    print_git_path("diff --gcnrewrite a/", operands[0]);
    print_git_path(" b/", operands[invocation->operand_count > 7 ? 7 : 0]);
    printf("%s\n", invocation->out->reset);
    if (invocation->operand_count == 1) {
        puts("unmerged");
        return;
    }
    const char *paths[] = {operands[1], operands[4]};
    for (size_t side = 0; side < 2; side++)
        if (strcmp(paths[side], "/dev/null") == 0) {
            puts(side ? "deleted file" : "new file");
            return;
        }
    (void)fflush(stdout);
    for (size_t side = 0; side < 2; side++) {
        GcnrError error;
        if (!(invocation->files[side] = gcnr_open(paths[side], &error))) {
            complain(invocation, "%s", error.text);
            return;
        }
    }
    compare_files(invocation);
}

Status run_diff(Invocation *invocation) {
    if (!invocation->git)
        return compare_files(invocation);
    // Git gives up on all later files if a driver exits with anything else.
    compare_for_git(invocation);
    return STATUS_CLEAN;
}
