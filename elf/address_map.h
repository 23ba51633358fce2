// Where addresses go when functions are patched, and where registers no longer hold what they did. Private to elf/.
#ifndef ELF_ADDRESS_MAP_H
#define ELF_ADDRESS_MAP_H

#include "base/arena.h"
#include "elf/object.h"
#include "isa/registers.h"

// A function that is being patched.
typedef struct Move {
    uint64_t address, end; // `end` is that of the symbol, before the patch
    size_t index;          // of the function
    const FunctionPatch *patch;
    bool has_size;
    RegSet stale_registers;
    const StaleRange *stale; // by register, then offset; those of one register do not touch
    uint32_t stale_count;
} Move;

// Each thread needs its own copy, with its own `refusals`.
typedef struct AddressMap {
    Move *moves; // by address
    size_t count;
    const Move *recent;    // most lookups fall in the same function as the one before
    const char **refusals; // by function
} AddressMap;

// Of the patches that have bytes and are not refused. `bias` is added to every address.
AddressMap address_map_build(Arena *arena, const CodeObject *object, const FunctionPatch *patches,
                             const char **refusals, uint64_t bias);

// Fills in the stale ranges of the moves, which only debug information needs.
void address_map_index_stale(Arena *arena, AddressMap *map);

// The index of the first move that ends after `address`.
size_t address_map_seek(const AddressMap *map, uint64_t address);

// The move that holds an address, or NULL.
static inline const Move *move_at(AddressMap *map, uint64_t address) {
    if (map->recent && address >= map->recent->address && address < map->recent->end)
        return map->recent;
    size_t index = address_map_seek(map, address);
    if (index == map->count || address < map->moves[index].address)
        return NULL;
    return map->recent = &map->moves[index];
}

// `address` is in the function, or its end.
static inline uint64_t move_apply(const Move *move, uint64_t address) {
    const FunctionPatch *patch = move->patch;
    uint64_t offset = address - move->address;
    uint64_t words_end = patch->new_offsets[patch->word_count];
    if (move->has_size && address == move->end)
        return move->address + patch->size;
    if (offset / 4 < patch->word_count) {
        const uint32_t *word = &patch->new_offsets[offset / 4];
        return move->address + word[0] + (word[1] > word[0] ? offset % 4 : 0);
    }
    // Past the code: padding that a symbol's size covers shrinks with it, and anything else stays.
    if (offset / 4 == patch->word_count && offset % 4 == 0)
        return move->address + words_end;
    if (move->has_size)
        return move->address + (offset < patch->size && offset > words_end ? offset : patch->size);
    return move->address + (offset > words_end ? offset : words_end);
}

// The new address of what starts at `address`.
static inline uint64_t map_start(AddressMap *map, uint64_t address) {
    const Move *move = move_at(map, address);
    return move ? move_apply(move, address) : address;
}

// The new end of what ends just before `address`. It differs from map_start where one function directly follows
// another.
static inline uint64_t map_end(AddressMap *map, uint64_t address) {
    const Move *move = move_at(map, address - 1);
    return move ? move_apply(move, address) : address;
}

// Refuses every patch of code from `start` to before `end`, and at least that of `start`. Returns how many.
size_t address_map_refuse(AddressMap *map, uint64_t start, uint64_t end, const char *reason);

// The first range in which `reg` is stale that ends after `address`, or NULL.
const StaleRange *move_stale_after(const Move *move, unsigned reg, uint64_t address);

#endif
