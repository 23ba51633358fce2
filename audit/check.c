#include "audit/check.h"

#include "analysis/hazard_rules.h"
#include "analysis/load.h"
#include "analysis/set_inactive.h"
#include "analysis/waits.h"
#include "decode/print.h"
#include "elf/kernel.h"
#include "isa/build.h"

#include <stdlib.h>
#include <string.h>

typedef struct Checker {
    Arena *arena;
    Code code;
    Cfg cfg;
    FindingList findings;
} Checker;

const char *finding_kind_name(FindingKind kind) {
    static const char *const names[FINDING_KIND_COUNT] = {"hazard",     "wait",         "lost-scc",    "operand",
                                                          "allocation", "control-flow", "not-analysed"};
    return names[kind];
}

static FindingPlace place_of(Checker *checker, uint32_t index) {
    if (index == NO_INDEX)
        return (FindingPlace){0};
    char text[MAX_INST_TEXT];
    print_inst(&checker->code.target, &checker->code.insts[index], NULL, text);
    return (FindingPlace){checker->code.sites[index].offset, arena_format(checker->arena, "%s", text)};
}

static void add(Checker *checker, Finding finding, uint32_t at, uint32_t cause) {
    finding.at = place_of(checker, at);
    finding.cause = place_of(checker, cause);
    *PUSH(checker->arena, &checker->findings) = finding;
}

static bool is_reached(const Checker *checker, uint32_t index) {
    return checker->cfg.blocks[checker->cfg.block_of[index]].rank != NO_INDEX;
}

static void report_fault(Checker *checker, LoadResult result) {
    static const char *const rules[] = {[LOAD_UNKNOWN_WORD] = "unknown-word",
                                        [LOAD_SPLIT_INSTRUCTION] = "split-instruction",
                                        [LOAD_UNRESOLVED_JUMP] = "unresolved-jump",
                                        [LOAD_UNTRACKED_PC] = "untracked-pc",
                                        [LOAD_RUNS_OFF_END] = "runs-off-end",
                                        [LOAD_UNSUPPORTED] = "unsupported",
                                        [LOAD_TOO_LONG] = "too-long"};
    bool is_wrong = result.fault == LOAD_SPLIT_INSTRUCTION || result.fault == LOAD_RUNS_OFF_END;
    Finding finding = {is_wrong ? FINDING_CONTROL_FLOW : FINDING_NOT_ANALYSED, rules[result.fault],
                       load_fault_text(result.fault), .at = {result.offset}};
    for (uint32_t index = 0; index < checker->code.count; index++)
        if (checker->code.sites[index].offset == result.offset)
            finding.at = place_of(checker, index);
    *PUSH(checker->arena, &checker->findings) = finding;
}

// One fix serves all the consumers of a producer, and all the producers of a consumer. So a hazard is told only if
// neither end has been, by the same rule and at least as badly.
typedef struct Told {
    const Hazard **by_producer;
    const Hazard *last;
} Told;

static bool repeats(const Hazard *hazard, const Hazard *told) {
    return told && told->rule == hazard->rule && told->missing >= hazard->missing;
}

static bool is_news(Told *told, const Hazard *hazard) {
    if (repeats(hazard, told->last) && told->last->place == hazard->place)
        return false;
    if (hazard->producer != NO_INDEX) {
        if (repeats(hazard, told->by_producer[hazard->producer]))
            return false;
        told->by_producer[hazard->producer] = hazard;
    }
    told->last = hazard;
    return true;
}

static const char *hazard_fix(Arena *arena, const HazardRule *rule, unsigned missing) {
    if (rule->guard)
        return arena_format(arena, "needs %s", rule->guard);
    return arena_format(arena, "needs %u more %s%s", missing, rule->measure == IN_VALUS ? "VALU" : "wait state",
                        missing == 1 ? "" : "s");
}

// Leaves in the list what is_news.
static void drop_repeats(Checker *checker, HazardList *list) {
    Told told = {.by_producer = list->count ? NEW(checker->arena, const Hazard *, checker->code.count) : NULL};
    size_t kept = 0;
    for (size_t index = 0; index < list->count; index++) {
        list->items[kept] = list->items[index];
        kept += is_news(&told, &list->items[kept]);
    }
    list->count = kept;
}

// Code that breaks a disputed rule more often than this was written by the manual, and has lost no padding.
enum { MAX_DISPUTED_LAPSES = 3 };

static void check_hazards(Checker *checker) {
    HazardList list = hazards_list(checker->arena, &checker->code, &checker->cfg, HAZARDS_CERTAIN);
    drop_repeats(checker, &list);
    size_t *lapses = NEW(checker->arena, size_t, hazard_rule_count);
    for (size_t index = 0; index < list.count; index++)
        lapses[hazard_rule_named(list.items[index].rule) - hazard_rules]++;
    for (size_t index = 0; index < list.count; index++) {
        const Hazard *hazard = &list.items[index];
        const HazardRule *rule = hazard_rule_named(hazard->rule);
        Finding finding = {FINDING_HAZARD, rule->name, .message = rule->what};
        if (rule->flags & RULE_DISPUTED) {
            if (lapses[rule - hazard_rules] > MAX_DISPUTED_LAPSES)
                continue;
            finding.message = arena_format(checker->arena, "%s (LLVM pads this; AMD's manual does not)", rule->what);
        }
        finding.fix = hazard_fix(checker->arena, rule, hazard->missing);
        add(checker, finding, hazard->place, rule->producer ? hazard->producer : NO_INDEX);
    }
}

static const char *wait_message(const Checker *checker, const Hazard *access) {
    const Inst *operation = &checker->code.insts[access->producer], *user = &checker->code.insts[access->place];
    const char *message = "overwrites a register that a memory instruction may not have read yet";
    for (unsigned index = 0; index < operation->operand_count; index++) {
        if (!operand_writes(&operation->operands[index]))
            continue;
        if (inst_meets(user, ACCESS_READ, &operation->operands[index]))
            return "reads a register before the wait for its load";
        if (inst_meets(user, ACCESS_WRITE, &operation->operands[index]))
            message = "overwrites a register before the wait for its load";
    }
    return message;
}

static const char *wait_fix(const Checker *checker, const Hazard *access) {
    const Target *target = &checker->code.target;
    unsigned counter = 0;
    while (strcmp(counter_name(target, counter), access->rule) != 0)
        counter++;
    unsigned count = counter_capacity(target, counter) - access->missing;
    return arena_format(checker->arena, target->family < GFX12 ? "needs s_waitcnt %s(%u)" : "needs s_wait_%s %u",
                        access->rule, count);
}

static void check_waits(Checker *checker) {
    HazardList list = waits_list_uncovered(checker->arena, &checker->code, &checker->cfg, HAZARDS_CERTAIN);
    drop_repeats(checker, &list);
    for (size_t index = 0; index < list.count; index++) {
        const Hazard *access = &list.items[index];

        add(checker,
            (Finding){FINDING_WAIT, access->rule, wait_message(checker, access), .fix = wait_fix(checker, access)},
            access->place, access->producer);
    }
}

static void check_set_inactive(Checker *checker) {
    SetInactiveList idioms = set_inactive_find(checker->arena, &checker->code, &checker->cfg);
    for (size_t index = 0; index < idioms.count; index++) {
        const SetInactive *idiom = &idioms.items[index];
        if (idiom->fate != SCC_LOST)
            continue;
        const char *message = arena_format(checker->arena, "reads an SCC that set-inactive has overwritten since `%s`",
                                           place_of(checker, idiom->producer).text);
        add(checker,
            (Finding){FINDING_LOST_SCC, "set-inactive", message,
                      .fix = "needs SCC set after the idiom; a rewrite repairs it"},
            idiom->reader, idiom->close);
    }
}

static void check_operands(Checker *checker) {
    for (uint32_t index = 0; index < checker->code.count; index++) {
        const char *reason = inst_illegality(&checker->code.target, &checker->code.insts[index]);
        if (reason && is_reached(checker, index))
            add(checker, (Finding){FINDING_OPERAND, "illegal-operand", .message = reason}, index, NO_INDEX);
    }
}

// The highest register of one file that the code names, and the first instruction to name it.
typedef struct Usage {
    const char *rule, *file;
    unsigned first, end; // in the common numbering
    unsigned allocated, needed;
    uint32_t index;
} Usage;

static void note_usage(Usage *usage, const Operand *operand, uint32_t index) {
    if (operand->reg >= usage->first && operand->reg < usage->end &&
        operand->reg + operand->count - usage->first > usage->needed) {
        usage->needed = operand->reg + operand->count - usage->first;
        usage->index = index;
    }
}

static void check_allocation(Checker *checker, const Kernel *kernel) {
    Usage files[] = {{"vgprs", "VGPRs", REG_V0, REG_A0, .allocated = kernel->vgprs},
                     {"agprs", "AGPRs", REG_A0, REG_COUNT, .allocated = kernel->agprs},
                     {"sgprs", "SGPRs", REG_S0, REG_VCC, .allocated = kernel->sgprs ? kernel->sgprs : REG_VCC}};
    for (uint32_t index = 0; index < checker->code.count; index++) {
        const Inst *inst = &checker->code.insts[index];
        for (unsigned each = 0; each < inst->operand_count && is_reached(checker, index); each++)
            for (size_t file = 0; file < COUNT_OF(files) && inst->operands[each].kind == OPERAND_REGISTER; file++)
                note_usage(&files[file], &inst->operands[each], index);
    }
    // Inside a shared file, such a register is an AGPR under another name.
    if (files[0].needed <= kernel->vector_registers)
        files[0] = (Usage){"vgprs-among-agprs", "VGPRs before accum_offset", .allocated = kernel->vgprs,
                           files[0].needed, files[0].index};
    for (const Usage *usage = files; usage < files + COUNT_OF(files); usage++)
        if (usage->needed > usage->allocated)
            add(checker,
                (Finding){FINDING_ALLOCATION, usage->rule,
                          arena_format(checker->arena, "uses a register beyond the %u %s that the descriptor allocates",
                                       usage->allocated, usage->file),
                          .fix = arena_format(checker->arena, "needs %u %s", usage->needed, usage->file)},
                usage->index, NO_INDEX);
}

static int by_offset(const void *first, const void *second) {
    const Finding *a = first, *b = second;
    if (a->at.offset != b->at.offset)
        return a->at.offset < b->at.offset ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    int order = strcmp(a->rule, b->rule);
    return order ? order : (a->cause.offset > b->cause.offset) - (a->cause.offset < b->cause.offset);
}

static FindingList check_loaded(Checker *checker, const Kernel *kernel) {
    if (checker->code.count) {
        cfg_build(checker->arena, &checker->code, &checker->cfg);
        check_hazards(checker);
        check_waits(checker);
        check_set_inactive(checker);
        check_operands(checker);
        if (kernel)
            check_allocation(checker, kernel);
    }
    if (checker->findings.count > 1)
        qsort(checker->findings.items, checker->findings.count, sizeof(Finding), by_offset);
    return checker->findings;
}

FindingList check_code(Arena *arena, const Code *code) { return check_loaded(&(Checker){arena, .code = *code}, NULL); }

FindingList check_function(Arena *arena, const Target *target, const Function *function) {
    Checker checker = {.arena = arena};
    LoadResult loaded = code_load(arena, target, function, &checker.code);
    if (loaded.fault != LOAD_OK)
        report_fault(&checker, loaded);
    return check_loaded(&checker, function->kernel);
}
