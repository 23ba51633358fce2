// gcnrewrite check
#include "cli/cli.h"

static void print_instruction(const Palette *palette, const char *role, const GcnrPlace *place) {
    if (!place || !place->instruction)
        return;
    printf("  %-6s 0x%" PRIx64 "  %s", role, place->address, place->instruction);
    if (place->source.file)
        printf("  %s// %s:%u%s", palette->dim, place->source.file, place->source.line, palette->reset);
    putchar('\n');
}

static void print_finding(const Palette *palette, const GcnrFinding *finding) {
    const GcnrSource *source = &finding->place->source;
    if (source->file)
        printf("%s%s:%u:%u:%s ", palette->bold, source->file, source->line, source->column, palette->reset);
    print_place(stdout, palette, finding->function, finding->place->address);
    printf("%serror:%s %s [%s]\n", palette->red, palette->reset, finding->message, finding->rule);
    print_instruction(palette, "after", finding->cause);
    print_instruction(palette, "at", finding->place);
    if (finding->fix)
        printf("  %sfix%s    %s\n", palette->green, palette->reset, finding->fix);
}

static void print_findings(const Invocation *invocation, const void *result) {
    const GcnrFindings *findings = result;
    for (const GcnrFinding *finding = findings->findings; finding; finding = finding->next)
        print_finding(invocation->out, finding);
    if (findings->finding_count)
        printf("%zu finding%s in %zu function%s checked\n", findings->finding_count, plural(findings->finding_count),
               findings->function_count, plural(findings->function_count));
}

static Status judge_findings(const Invocation *invocation, const void *result) {
    const GcnrFindings *findings = result;
    Status status = report_gaps(invocation, findings->gaps, findings->unknown_targets);
    return findings->finding_count ? STATUS_FOUND : status;
}

Status run_check(Invocation *invocation) {
    GcnrError error;
    const GcnrFindings *findings = gcnr_check(invocation->files[0], &invocation->options, &error);
    return conclude(invocation, findings, &error, (Printer){print_findings, judge_findings});
}
