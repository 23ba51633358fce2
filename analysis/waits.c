// An upper bound on each counter at each wait. It holds in whatever order operations return.
#include "analysis/waits.h"

#include "analysis/index_set.h"
#include "analysis/wait_events.h"
#include "isa/build.h"

// A count that still grows at a loop's header after this many rounds is taken to grow without end.
enum { ROUNDS_BEFORE_WIDENING = 4 };

typedef struct BlockBounds {
    WaitCounts before;
    uint8_t rounds;
} BlockBounds;

static void raise_bounds(WaitCounts *bounds, const Events *events) {
    for (const Event *event = events->items; event < events->items + events->count; event++)
        if (bounds->of[event->counter] < ANY_COUNT)
            bounds->of[event->counter]++;
    for (unsigned counter = 0; events->unsure && counter < COUNTER_COUNT; counter++)
        if (events->unsure >> counter & 1)
            bounds->of[counter] = ANY_COUNT;
}

// Returns what the instruction really waits for.
static WaitCounts step(const Target *target, const Inst *inst, WaitCounts *bounds) {
    WaitCounts needed = wait_counts(target, inst);
    if (wait_is_exact(target, inst)) {
        for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
            if (needed.of[counter] < bounds->of[counter])
                bounds->of[counter] = needed.of[counter];
            else
                needed.of[counter] = ANY_COUNT;
        }
    }
    Events events = wait_events(target, inst);
    raise_bounds(bounds, &events);
    return needed;
}

// Returns whether the block's bounds grew.
static bool join(BlockBounds *block, WaitCounts bounds, bool is_back_edge) {
    bool grew = false;
    for (unsigned counter = 0; counter < COUNTER_COUNT; counter++) {
        if (bounds.of[counter] > block->before.of[counter]) {
            bool widens = is_back_edge && block->rounds == ROUNDS_BEFORE_WIDENING;
            block->before.of[counter] = widens ? ANY_COUNT : bounds.of[counter];
            grew = true;
        }
    }
    if (grew && is_back_edge && block->rounds < ROUNDS_BEFORE_WIDENING)
        block->rounds++;
    return grew;
}

WaitCounts *waits_find_needed(Arena *arena, const Code *code, const Cfg *cfg) {
    WaitCounts *needed = NEW_RAW(arena, WaitCounts, code->count), any = wait_counts_any();
    for (uint32_t index = 0; index < code->count; index++)
        needed[index] = any;
    ArenaMark mark = arena_mark(arena);
    BlockBounds *blocks = NEW(arena, BlockBounds, cfg->count);
    IndexSet ranks = index_set_new(arena, cfg->reachable_count);
    for (uint32_t rank = 0; rank < cfg->reachable_count; rank++) {
        index_set_add(&ranks, rank);
        if (cfg->blocks[cfg->order[rank]].is_entry && !code->is_kernel)
            blocks[cfg->order[rank]].before = any;
    }
    for (uint32_t rank; (rank = index_set_take(&ranks)) != NO_INDEX;) {
        const Block *block = &cfg->blocks[cfg->order[rank]];
        WaitCounts bounds = blocks[cfg->order[rank]].before;
        for (uint32_t index = block->first; index < block->end; index++) {
            if (code->sites[index].flow == FLOW_CALL)
                bounds = any;
            else if (inst_may_count(&code->insts[index]))
                needed[index] = step(&code->target, &code->insts[index], &bounds);
        }
        for (uint32_t edge = 0; edge < block->successor_count; edge++) {
            uint32_t next = block->successors[edge];
            if (join(&blocks[next], bounds, cfg->blocks[next].rank <= rank))
                index_set_add(&ranks, cfg->blocks[next].rank);
        }
    }
    arena_release(arena, mark);
    return needed;
}

// Deleting an idle wait changes no bound, so they can all go together.
bool *waits_find_idle(Arena *arena, const Code *code, const Cfg *cfg) {
    bool *idle = NEW_RAW(arena, bool, code->count);
    ArenaMark mark = arena_mark(arena);
    const WaitCounts *needed = waits_find_needed(arena, code, cfg);
    for (uint32_t index = 0; index < code->count; index++) {
        const Inst *inst = &code->insts[index];
        idle[index] = inst_meaning(inst) == MEANS_WAIT && cfg->blocks[cfg->block_of[index]].rank != NO_INDEX &&
                      wait_counts_weaker(wait_counts_any(), needed[index]) == COUNTER_COUNT &&
                      wait_is_exact(&code->target, inst);
    }
    arena_release(arena, mark);
    return idle;
}

static bool is_plain_wait(const Target *target, const Inst *inst) {
    return inst_meaning(inst) == MEANS_WAIT && wait_is_exact(target, inst);
}

bool waits_merge(const Target *target, const Inst *first, const Inst *second, Inst *merged) {
    static const OpcodeId combined[] = {OP_s_waitcnt, OP_s_wait_loadcnt_dscnt, OP_s_wait_storecnt_dscnt};
    if (!is_plain_wait(target, first) || !is_plain_wait(target, second))
        return false;
    WaitCounts counts = wait_counts_both(wait_counts(target, first), wait_counts(target, second));
    Inst wait = *first;
    bool found = wait_set_counts(target, &wait, counts);
    for (size_t index = 0; !found && index < COUNT_OF(combined); index++)
        found = inst_start(target, combined[index], &wait) && wait_set_counts(target, &wait, counts) &&
                inst_fit(target, &wait);
    if (found)
        *merged = wait;
    return found;
}
