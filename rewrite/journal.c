#include "rewrite/journal.h"

#include "base/text.h"
#include "decode/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void add_inst(Text *text, const Code *code, const Inst *inst, uint32_t target) {
    char label[24];
    if (inst->op == OP_none)
        return;
    if (text->length)
        text_add(text, "; ");
    if (target != NO_INDEX)
        (void)snprintf(label, sizeof label, "0x%" PRIx64, code->address + code->sites[target].offset);
    char *end = text_room(text, MAX_INST_TEXT);
    text->length += print_inst(&code->target, inst, target == NO_INDEX ? NULL : label, end);
}

const char *journal_text(Editor *editor, uint32_t index) {
    Text text = {.arena = editor->kept};
    add_inst(&text, editor->code, &editor->code->insts[index], editor->code->sites[index].target);
    return text_string(&text);
}

static void describe(Editor *editor, Rule rule, const Change *changes, size_t count, uint32_t target) {
    const Code *code = editor->code;
    ArenaMark mark = arena_mark(editor->scratch);
    Text before = {.arena = editor->scratch};
    Text after = {.arena = editor->scratch};
    for (size_t each = 0; each < count; each++) {
        const Site *site = &code->sites[changes[each].index];
        add_inst(&before, code, &code->insts[changes[each].index], site->target);
        add_inst(&after, code, &changes[each].inst, each == 0 && target != NO_INDEX ? target : site->target);
    }
    *PUSH(editor->kept, &editor->edits) =
        (Edit){rule, rule_is_repair(rule), code->address + code->sites[changes[0].index].offset,
               arena_copy(editor->kept, text_string(&before), before.length + 1, 1),
               arena_copy(editor->kept, text_string(&after), after.length + 1, 1)};
    arena_release(editor->scratch, mark);
}

// Notes the registers that one side of changes[at] writes and the other does not.
static void note_losses(Editor *editor, const Change *changes, size_t count, size_t at, bool of_new) {
    const Inst *insts = editor->code->insts;
    uint32_t index = changes[at].index;
    const Inst *inst = of_new ? &changes[at].inst : &insts[index];

    for (unsigned position = 0; position < inst->dest_count; position++) {
        const Operand *dest = &inst->operands[position];
        for (unsigned reg = dest->reg; operand_writes(dest) && reg < dest->reg + dest->count; reg++) {
            if (inst_accesses(of_new ? &insts[index] : &changes[at].inst, ACCESS_WRITE, reg, 1) ||
                (!of_new && editor->values && values_is_held(editor->values, index, reg)))
                continue;
            // The write may only have moved, and then the register is right again after the later place.
            size_t other = 0;
            while (
                other < count &&
                (editor->cfg.block_of[changes[other].index] != editor->cfg.block_of[index] ||
                 !inst_accesses(of_new ? &insts[changes[other].index] : &changes[other].inst, ACCESS_WRITE, reg, 1) ||
                 inst_accesses(of_new ? &changes[other].inst : &insts[changes[other].index], ACCESS_WRITE, reg, 1)))
                other++;
            if (other > at)
                *PUSH(editor->kept, &editor->losses) =
                    (Loss){index, other < count ? changes[other].index : NO_INDEX, (uint16_t)reg};
        }
    }
}

void journal_edit(Editor *editor, Rule rule, const Change *changes, size_t count, uint32_t target) {
    editor->edit_count++;
    editor->rule_uses[rule]++;
    if (editor->options->list_edits || rule_is_repair(rule))
        describe(editor, rule, changes, count, target);
    for (size_t at = 0; at < count && editor->tracks_losses; at++) {
        note_losses(editor, changes, count, at, false);
        note_losses(editor, changes, count, at, true);
    }
}

typedef struct Staleness {
    Editor *editor;
    RegSet *entering;     // for each block
    uint32_t *first_loss; // for each instruction, and one past the last
    uint32_t since[REG_COUNT];
    LIST(StaleRange) ranges;
} Staleness;

static uint32_t offset_after(const Code *code, uint32_t index) {
    return index + 1 < code->count ? code->sites[index + 1].offset : code->size;
}

static void add_range(Staleness *staleness, unsigned reg, uint32_t from, uint32_t to) {
    if (from < to)
        *PUSH(staleness->editor->kept, &staleness->ranges) = (StaleRange){from, to, (uint16_t)reg};
}

// Turns `stale` into what is stale after the instruction. With `records`, notes the ranges that end there.
static void pass_over(Staleness *staleness, uint32_t index, RegSet *stale, bool records) {
    const Code *code = staleness->editor->code;
    const Inst *inst = &code->insts[index];
    for (const Operand *dest = inst->operands; dest < inst->operands + inst->dest_count; dest++) {
        for (unsigned reg = dest->reg; operand_writes(dest) && !operand_reads(dest) && reg < dest->reg + dest->count;
             reg++) {
            if (records && regset_has(stale, reg))
                add_range(staleness, reg, staleness->since[reg], offset_after(code, index));
            regset_remove(stale, reg);
        }
    }
    for (uint32_t each = staleness->first_loss[index]; each < staleness->first_loss[index + 1]; each++) {
        const Loss *loss = &staleness->editor->losses.items[each];
        if (loss->until != NO_INDEX && records)
            add_range(staleness, loss->reg, offset_after(code, index), offset_after(code, loss->until));
        if (loss->until != NO_INDEX || regset_has(stale, loss->reg))
            continue;
        regset_add(stale, loss->reg);
        // A deleted instruction has the address of what follows, so the range starts at its own.
        staleness->since[loss->reg] = inst->op == OP_none ? code->sites[index].offset : offset_after(code, index);
    }
}

static void spread(Staleness *staleness) {
    const Cfg *cfg = &staleness->editor->cfg;
    bool *is_settled = NEW(staleness->editor->scratch, bool, cfg->count);
    for (bool again = true; again;) {
        again = false;
        for (uint32_t rank = 0; rank < cfg->reachable_count; rank++) {
            const Block *block = &cfg->blocks[cfg->order[rank]];
            if (is_settled[rank])
                continue;
            is_settled[rank] = true;
            RegSet stale = staleness->entering[cfg->order[rank]];
            for (uint32_t index = block->first; index < block->end; index++)
                pass_over(staleness, index, &stale, false);
            for (uint32_t edge = 0; edge < block->successor_count; edge++) {
                uint32_t next = block->successors[edge];
                if (regset_merge(&staleness->entering[next], &stale)) {
                    is_settled[cfg->blocks[next].rank] = false;
                    again |= cfg->blocks[next].rank <= rank;
                }
            }
        }
    }
}

// Goes from the stale registers before `offset` to those after it.
static void switch_to(Staleness *staleness, RegSet *stale, const RegSet *next, uint32_t offset) {
    RegSet differing;
    for (unsigned word = 0; word < REG_SET_WORDS; word++)
        differing.words[word] = stale->words[word] ^ next->words[word];
    for (unsigned reg = regset_next(&differing, 0); reg < REG_COUNT; reg = regset_next(&differing, reg + 1)) {
        if (regset_has(stale, reg))
            add_range(staleness, reg, staleness->since[reg], offset);
        staleness->since[reg] = offset;
    }
    *stale = *next;
}

static int by_index(const void *first, const void *second) {
    const Loss *a = first;
    const Loss *b = second;
    return a->index != b->index ? (a->index > b->index) - (a->index < b->index) : a->reg - b->reg;
}

static int by_start(const void *first, const void *second) {
    const StaleRange *a = first;
    const StaleRange *b = second;
    return a->from != b->from ? (a->from > b->from) - (a->from < b->from) : a->reg - b->reg;
}

void journal_stale_ranges(Editor *editor, FunctionPatch *patch) {
    const Code *code = editor->code;
    if (!editor->losses.count)
        return;
    qsort(editor->losses.items, editor->losses.count, sizeof(Loss), by_index);
    Staleness staleness = {.editor = editor,
                           .entering = NEW(editor->scratch, RegSet, editor->cfg.count),
                           .first_loss = NEW_RAW(editor->scratch, uint32_t, code->count + 1)};
    for (uint32_t index = 0, next = 0; index <= code->count; index++) {
        while (next < editor->losses.count && editor->losses.items[next].index < index)
            next++;
        staleness.first_loss[index] = next;
    }
    spread(&staleness);
    RegSet stale = {0};
    for (uint32_t number = 0; number < editor->cfg.count; number++) {
        const Block *block = &editor->cfg.blocks[number];
        switch_to(&staleness, &stale, &staleness.entering[number], code->sites[block->first].offset);
        for (uint32_t index = block->first; index < block->end; index++)
            pass_over(&staleness, index, &stale, true);
    }
    switch_to(&staleness, &stale, &(RegSet){0}, code->size);
    if (staleness.ranges.count)
        qsort(staleness.ranges.items, staleness.ranges.count, sizeof(StaleRange), by_start);
    patch->stale = staleness.ranges.items;
    patch->stale_count = (uint32_t)staleness.ranges.count;
}
