// gcnrewrite verify
#include "cli/cli.h"

static void print_proof(const Palette *palette, const GcnrProof *proof) {
    fputs(palette->bold, stdout);
    print_object(stdout, proof->function->object);
    printf(": %s:%s ", proof->function->name, palette->reset);
    if (!proof->proven)
        printf("%snot proven%s at 0x%" PRIx64 " in A and 0x%" PRIx64 " in B: %s\n", palette->red, palette->reset,
               proof->address_a, proof->address_b, proof->reason);
    else if (proof->repairs)
        printf("%sproven%s, with %u set-inactive repair%s\n", palette->yellow, palette->reset, proof->repairs,
               plural(proof->repairs));
    else
        puts(proof->identical ? "identical" : "proven");
}

static void print_verdict(const Invocation *invocation, const void *result) {
    const GcnrVerdict *verdict = result;
    const Palette *palette = invocation->out;
    for (const GcnrMismatch *mismatch = verdict->mismatches; mismatch; mismatch = mismatch->next) {
        if (mismatch->object) {
            print_object(stdout, mismatch->object);
            fputs(": ", stdout);
        }
        printf("%sdifferent outside the code:%s %s\n", palette->red, palette->reset, mismatch->text);
    }
    for (const GcnrProof *proof = verdict->functions; proof; proof = proof->next)
        print_proof(palette, proof);
    size_t count = verdict->identical_count + verdict->proven_count + verdict->not_proven_count;
    printf("%s%s:%s %zu function%s, %zu identical, %zu equivalent", verdict->proven ? palette->green : palette->red,
           verdict->proven ? "proven" : "not proven", palette->reset, count, plural(count), verdict->identical_count,
           verdict->proven_count);
    if (verdict->repairs)
        printf(" (with %" PRIu64 " repair%s)", verdict->repairs, plural(verdict->repairs));
    if (verdict->not_proven_count)
        printf(", %zu not proven", verdict->not_proven_count);
    putchar('\n');
}

static Status judge_verdict(const Invocation *invocation, const void *result) {
    (void)invocation;
    return ((const GcnrVerdict *)result)->proven ? STATUS_CLEAN : STATUS_FOUND;
}

Status run_verify(Invocation *invocation) {
    invocation->options.detail = invocation->verbose || invocation->json ? GCNR_FUNCTIONS : GCNR_NOTABLE;
    GcnrError error;
    const GcnrVerdict *verdict = gcnr_verify(invocation->files[0], invocation->files[1], &invocation->options, &error);
    return conclude(invocation, verdict, &error, (Printer){print_verdict, judge_verdict});
}
