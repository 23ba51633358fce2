#include "analysis/waits.h"
#include "rewrite/passes.h"

static bool same_wait(const Inst *first, const Inst *second) {
    return first->op == second->op && first->immediate == second->immediate;
}

// If other paths join at the second wait, it must stay as it is, and the first can only go if it adds nothing.
static bool merge_waits(Editor *editor, uint32_t first, uint32_t second) {
    const Code *code = editor->code;
    Change changes[] = {deletion(first), {.index = second}};
    if (!waits_merge(&code->target, &code->insts[first], &code->insts[second], &changes[1].inst))
        return false;
    if (same_wait(&changes[1].inst, &code->insts[second]))
        return gate_apply(editor, RULE_MERGE_WAITS, changes, 1);
    return editor->cfg.block_of[first] == editor->cfg.block_of[second] &&
           gate_apply(editor, RULE_MERGE_WAITS, changes, 2);
}

void remove_waits(Editor *editor) {
    const Code *code = editor->code;
    if (!editor_runs(editor, PASS_WAITS))
        return;
    const bool *is_idle = waits_find_idle(editor->scratch, code, &editor->cfg);
    uint32_t previous = NO_INDEX; // a wait that nothing has followed yet
    for (uint32_t index = 0; index < code->count; index++) {
        if (inst_meaning(&code->insts[index]) != MEANS_WAIT) {
            previous = code->insts[index].op == OP_none ? previous : NO_INDEX;
            continue;
        }
        Change change = deletion(index);
        if (is_idle[index] && gate_apply(editor, RULE_IDLE_WAIT, &change, 1))
            continue;
        if (previous != NO_INDEX)
            merge_waits(editor, previous, index);
        previous = index;
    }
}
