// gcnrewrite info
#include "cli/cli.h"

#include <string.h>

static int column_width(const GcnrCount *class) {
    int width = (int)strlen(class->name);
    return width > 5 ? width : 5;
}

static void print_heading(const Palette *palette, const GcnrKernel *kernel) {
    const GcnrObject *object = kernel->function->object;
    print_object(stdout, object);
    printf(
        ": code object version %u for %s\n%s  occ limit     vgpr peak could agpr sgpr spill scratch    lds wave  insts",
        object->version, object->target, palette->bold);
    for (const GcnrCount *class = kernel->mix; class; class = class->next)
        printf(" %*s", column_width(class), class->name);
    printf("  kernel%s\n", palette->reset);
}

static void print_kernel(const Palette *palette, const GcnrKernel *kernel) {
    const GcnrResources *resources = kernel->resources;
    printf("%2u/%-2u %-9s %4u", resources->occupancy, resources->max_occupancy, resources->limit,
           resources->allocated.vgprs);
    bool could_rise = kernel->occupancy_at_peak > resources->occupancy;
    if (kernel->peak)
        printf(" %4u %s%5u%s", kernel->peak->vgprs, could_rise ? palette->yellow : "", kernel->occupancy_at_peak,
               could_rise ? palette->reset : "");
    else
        printf(" %4s %5s", "?", "?");
    printf(" %4u %4u %5u %6u%c %6u %4u %6" PRIu64, resources->used.agprs, resources->used.sgprs,
           resources->vgpr_spills + resources->sgpr_spills, resources->scratch_bytes,
           resources->dynamic_stack ? '+' : ' ', resources->lds_bytes, resources->wave_size, kernel->instructions);
    for (const GcnrCount *class = kernel->mix; class; class = class->next)
        printf(" %*" PRIu64, column_width(class), class->count);
    printf("  %s\n", kernel->function->name);
}

static void print_info(const Invocation *invocation, const void *result) {
    const GcnrInfo *info = result;
    const GcnrObject *object = NULL;
    for (const GcnrKernel *kernel = info->kernels; kernel; kernel = kernel->next) {
        if (object != kernel->function->object) {
            if (object)
                putchar('\n');
            print_heading(invocation->out, kernel);
        }
        object = kernel->function->object;
        print_kernel(invocation->out, kernel);
    }
    printf("%zu kernel%s; in %zu the peak of live registers would allow a higher occupancy\n", info->kernel_count,
           plural(info->kernel_count), info->improvable_count);
}

static Status judge_info(const Invocation *invocation, const void *result) {
    const GcnrInfo *info = result;
    return report_gaps(invocation, info->gaps, info->unknown_targets);
}

Status run_info(Invocation *invocation) {
    GcnrError error;
    const GcnrInfo *info = gcnr_info(invocation->files[0], &invocation->options, &error);
    return conclude(invocation, info, &error, (Printer){print_info, judge_info});
}
