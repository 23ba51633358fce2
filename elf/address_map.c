#include "elf/address_map.h"

#include "elf/bytes.h"

static int by_register_and_offset(const void *left, const void *right) {
    const StaleRange *a = left;
    const StaleRange *b = right;
    return a->reg != b->reg ? order_of(a->reg, b->reg) : order_of(a->from, b->from);
}

static void index_stale_ranges(Arena *arena, Move *move) {
    StaleRange *ranges = arena_copy(arena, move->patch->stale, move->patch->stale_count, sizeof *ranges);
    sort_items(ranges, move->patch->stale_count, sizeof *ranges, by_register_and_offset);
    for (uint32_t index = 0; index < move->patch->stale_count; index++) {
        StaleRange range = ranges[index];
        StaleRange *last = move->stale_count ? &ranges[move->stale_count - 1] : NULL;
        if (range.from >= range.to)
            continue;
        regset_add(&move->stale_registers, range.reg);
        if (!last || last->reg != range.reg || last->to < range.from)
            ranges[move->stale_count++] = range;
        else if (range.to > last->to)
            last->to = range.to;
    }
    move->stale = ranges;
}

AddressMap address_map_build(Arena *arena, const CodeObject *object, const FunctionPatch *patches,
                             const char **refusals, uint64_t bias) {
    LIST(Move) moves = {0};
    for (size_t index = 0; index < object->function_count; index++) {
        const Function *function = &object->functions[index];
        if (!patches[index].bytes || refusals[index])
            continue;
        Move *move = PUSH(arena, &moves);
        *move = (Move){.address = bias + function->address,
                       .end = bias + function->address + function->size,
                       .index = index,
                       .patch = &patches[index],
                       .has_size = function->has_size};
    }
    return (AddressMap){.moves = moves.items, .count = moves.count, .refusals = refusals};
}

void address_map_index_stale(Arena *arena, AddressMap *map) {
    for (size_t index = 0; index < map->count; index++)
        index_stale_ranges(arena, &map->moves[index]);
}

size_t address_map_seek(const AddressMap *map, uint64_t address) {
    return address == UINT64_MAX ? map->count : COUNT_BELOW(map->moves, map->count, end, address + 1);
}

size_t address_map_refuse(AddressMap *map, uint64_t start, uint64_t end, const char *reason) {
    size_t first = address_map_seek(map, start);
    size_t index = first;
    for (; index < map->count && (map->moves[index].address < end || map->moves[index].address <= start); index++)
        if (!map->refusals[map->moves[index].index])
            map->refusals[map->moves[index].index] = reason;
    return index - first;
}

const StaleRange *move_stale_after(const Move *move, unsigned reg, uint64_t address) {
    uint64_t offset = address > move->address ? address - move->address : 0;
    uint32_t low = 0;
    for (uint32_t high = move->stale_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        const StaleRange *range = &move->stale[middle];
        if (range->reg < reg || (range->reg == reg && range->to <= offset))
            low = middle + 1;
        else
            high = middle;
    }
    return low < move->stale_count && move->stale[low].reg == reg ? &move->stale[low] : NULL;
}
