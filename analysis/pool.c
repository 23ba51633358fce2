#include "analysis/pool.h"

#include "encode/encode.h"

enum {
    CACHE_LINE_BYTES = 64,
    DIGESTS_AT_ONCE = 128,
    SMALLEST_TABLE = 16,
    BYTES_PER_NEW_INST = 16,
    MOST_EXPECTED = 1 << 13
};

const Digest deleted_digest = {
    .words = deleted_digest.usual_words,
    .usual_words = {REG_FILLER, REG_FILLER, REG_FILLER, REG_FILLER, REG_FILLER, REG_FILLER, REG_FILLER, REG_FILLER}};

static PoolTable new_table(Arena *arena, size_t expected) {
    size_t size = SMALLEST_TABLE;
    while (size < 2 * expected)
        size *= 2;
    return (PoolTable){NEW(arena, PoolPlace, size), (unsigned)__builtin_clzll(size) + 1, size - 1, size / 2};
}

InstPool *pool_open(Arena *arena, const Target *target, size_t bytes) {
    size_t expected = bytes / BYTES_PER_NEW_INST < MOST_EXPECTED ? bytes / BYTES_PER_NEW_INST : MOST_EXPECTED;
    InstPool *pool = NEW_RAW(arena, InstPool, 1);
    *pool = (InstPool){arena, *target, new_table(arena, expected), new_table(arena, 0), NULL, NULL};
    return pool;
}

// `place` is the free one for its key.
static void enter(Arena *arena, PoolTable *table, PoolPlace *place, PoolPlace entered) {
    *place = entered;
    if (--table->room)
        return;
    PoolTable old = *table;
    *table = new_table(arena, old.mask + 1);
    table->room -= (old.mask + 1) / 2;
    for (const PoolPlace *each = old.places; each <= old.places + old.mask; each++)
        if (each->inst)
            *pool_place(table, each->key) = *each;
}

// Where the next instruction is built. It only becomes the pool's with keep_next.
static Inst *next_inst(InstPool *pool) {
    if (pool->next == pool->end) {
        // What the walks read of a digest is then one cache line.
        char *bytes = arena_raw(pool->arena, 1, DIGESTS_AT_ONCE * sizeof(Digest) + CACHE_LINE_BYTES);
        pool->next = (Digest *)(bytes + -(uintptr_t)bytes % CACHE_LINE_BYTES);
        pool->end = pool->next + DIGESTS_AT_ONCE;
    }
    return &pool->next->inst;
}

static const Inst *keep_next(InstPool *pool) {
    Digest *digest = pool->next++;
    uint16_t words[MAX_DIGEST_WORDS];
    digest_fill(digest, words);
    size_t count = digest_word_count(digest) + SURE_WRITES;
    digest->words = count <= USUAL_DIGEST_WORDS ? memcpy(digest->usual_words, words, sizeof digest->usual_words)
                                                : arena_copy(pool->arena, words, count, sizeof *words);
    digest->classes = hazard_classes(&pool->target, &digest->inst);
    return &digest->inst;
}

const Inst *pool_add(InstPool *pool, const Inst *inst) {
    if (inst->op == OP_none)
        return DELETED_INST;
    *next_inst(pool) = *inst;
    return keep_next(pool);
}

static bool has_bytes(const Target *target, const Inst *inst, const uint8_t *bytes, size_t size) {
    uint8_t own[MAX_INST_BYTES];
    encode_inst(target, inst, own);
    return inst->size == size && memcmp(own, bytes, size) == 0;
}

const Inst *pool_decode(InstPool *pool, const uint8_t *bytes, size_t available) {
    Inst *inst = next_inst(pool);
    if (decode_inst(&pool->target, bytes, available, inst) != DECODE_OK)
        return NULL;
    uint32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    bool is_usual = inst->size == decode_likely_size(word);
    uint64_t key = word;
    for (unsigned offset = 4; offset < inst->size; offset += 4) {
        memcpy(&word, bytes + offset, sizeof word);
        key = is_usual ? key | (uint64_t)word << 32 : fingerprint(fingerprint(0, key), word);
    }
    PoolTable *table = is_usual ? &pool->usual : &pool->others;
    PoolPlace *place = pool_place(table, key);
    if (place->inst)
        return is_usual || has_bytes(&pool->target, place->inst, bytes, inst->size) ? place->inst : keep_next(pool);
    enter(pool->arena, table, place, (PoolPlace){key, keep_next(pool)});
    return inst;
}
