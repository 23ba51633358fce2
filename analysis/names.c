#include "analysis/names.h"

#include <string.h>

enum { COMPUTATION_CONSTANT = 0x10000, COMPUTATION_MASK = 0x30000 };

void names_open(Names *names, Arena *arena, unsigned wave_size, uint32_t expected) {
    *names = (Names){.arena = arena, .mask_words = wave_size / 32, .capacity = 2 * expected + 64, .bucket_count = 64};
    while (names->bucket_count < expected / 2)
        names->bucket_count *= 2;
    names->buckets = NEW(arena, Computed, names->bucket_count);
    names->info = NEW_RAW(arena, NameInfo, names->capacity);
    names_fresh(names, NAME_ONES + 1);
    names->info[NAME_ZERO].is_constant = true;
    names->info[NAME_ONES] = (NameInfo){.constant = UINT32_MAX, .superset = NAME_ONES, .is_constant = true};
}

void names_grow(Names *names) {
    names->capacity *= 2;
    names->info =
        memcpy(NEW_RAW(names->arena, NameInfo, names->capacity), names->info, names->count * sizeof(NameInfo));
}

static Computed *find_bucket(const Names *names, uint32_t low, uint32_t high) {
    for (uint32_t place = high;; place++) {
        Computed *bucket = &names->buckets[place & (names->bucket_count - 1)];
        if (!bucket->name || (bucket->computation[0] == low && bucket->computation[1] == high))
            return bucket;
    }
}

static void double_buckets(Names *names) {
    const Computed *old = names->buckets;
    names->bucket_count *= 2;
    names->buckets = NEW(names->arena, Computed, names->bucket_count);
    for (uint32_t place = 0; place < names->bucket_count / 2; place++)
        if (old[place].name)
            *find_bucket(names, old[place].computation[0], old[place].computation[1]) = old[place];
}

Name names_look_up(Names *names, uint64_t computation, unsigned count) {
    uint32_t low = (uint32_t)computation;
    uint32_t high = (uint32_t)(computation >> 32);
    if (names->buckets_used > names->bucket_count - names->bucket_count / 4)
        double_buckets(names);
    Computed *bucket = find_bucket(names, low, high);
    if (!bucket->name) {
        *bucket = (Computed){{low, high}, names_fresh(names, count)};
        names->buckets_used++;
    }
    return bucket->name;
}

Name names_constant(Names *names, uint32_t bits) {
    if (bits == 0 || bits == UINT32_MAX)
        return bits ? NAME_ONES : NAME_ZERO;
    Name name = names_computed(names, fingerprint(fingerprint(0, COMPUTATION_CONSTANT), bits), NAME_UNKNOWN, 1);
    names->info[name].is_constant = true;
    names->info[name].constant = bits;
    return name;
}

void mask_bound(Names *names, Name mask, Name superset) {
    if (names->info[superset].depth == MAX_MASK_DEPTH)
        superset = names->info[superset].superset;
    names->info[mask].superset = superset;
    names->info[mask].depth = names->info[superset].depth + 1;
}

Name mask_around(const Names *names, Name first, Name second) {
    if (first == NAME_ZERO || second == NAME_ZERO)
        return first == NAME_ZERO ? second : first;
    while (first != second) {
        if (names->info[first].depth > names->info[second].depth)
            first = names->info[first].superset;
        else
            second = names->info[second].superset;
    }
    return first;
}

static Name derived_mask(Names *names, Meaning meaning, Name a, Name b, Name superset) {
    bool in_order = meaning == MEANS_ANDN2 || a < b;
    uint64_t inputs = in_order ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
    Name first_new = names->count;
    Name mask = names_computed(names, fingerprint(fingerprint(COMPUTATION_MASK, meaning), inputs), a > b ? a : b,
                               names->mask_words);
    if (mask >= first_new) {
        mask_bound(names, mask, superset);
        if (meaning == MEANS_ANDN2 && names->info[mask].superset == a)
            names->info[mask].complement = b;
    }
    return mask;
}

static bool disjoint(const Names *names, Name a, Name b) {
    return mask_excludes(names, a, b) || mask_excludes(names, b, a);
}

// The mask of which `rest` is what remains without `part`, if `part` lies inside it.
static Name whole_of(const Names *names, Name rest, Name part) {
    const NameInfo *info = &names->info[rest];
    return info->complement == part && mask_inside(names, part, info->superset) ? info->superset : NAME_UNKNOWN;
}

// Later masks are compared with EXEC and its supersets, so a bound among those is the most useful.
static unsigned kinship(const Names *names, Name mask, Name exec) {
    return mask_inside(names, mask, exec) ? 2 : mask_inside(names, exec, mask);
}

static Name mask_and(Names *names, Name a, Name b, Name exec) {
    if (mask_inside(names, a, b))
        return a;
    if (mask_inside(names, b, a))
        return b;
    if (disjoint(names, a, b))
        return NAME_ZERO;
    unsigned kinship_of_a = kinship(names, a, exec);
    unsigned kinship_of_b = kinship(names, b, exec);
    bool prefers_a =
        kinship_of_a != kinship_of_b ? kinship_of_a > kinship_of_b : names->info[a].depth >= names->info[b].depth;
    return derived_mask(names, MEANS_AND, a, b, prefers_a ? a : b);
}

Name mask_without(Names *names, Name a, Name b) {
    if (mask_inside(names, a, b))
        return NAME_ZERO;
    if (b == NAME_ZERO || disjoint(names, a, b))
        return a;
    Name part = names->info[b].complement;
    if (part && whole_of(names, b, part) == a)
        return part;
    return derived_mask(names, MEANS_ANDN2, a, b, a);
}

static Name mask_or(Names *names, Name a, Name b) {
    Name around = mask_around(names, a, b);
    if (around == a || around == b || whole_of(names, a, b) == around || whole_of(names, b, a) == around)
        return around;
    return derived_mask(names, MEANS_OR, a, b, around);
}

static Name mask_xor(Names *names, Name a, Name b) {
    if (mask_inside(names, b, a))
        return mask_without(names, a, b);
    if (mask_inside(names, a, b))
        return mask_without(names, b, a);
    if (disjoint(names, a, b))
        return mask_or(names, a, b);
    return derived_mask(names, MEANS_XOR, a, b, mask_around(names, a, b));
}

Name mask_combine(Names *names, Meaning meaning, Name a, Name b, Name exec) {
    switch (meaning) {
    case MEANS_NOT:
        return mask_without(names, NAME_ONES, a);
    case MEANS_AND:
        return mask_and(names, a, b, exec);
    case MEANS_OR:
        return mask_or(names, a, b);
    case MEANS_XOR:
        return mask_xor(names, a, b);
    case MEANS_ANDN2:
        return mask_without(names, a, b);
    case MEANS_ANDN1:
        return mask_without(names, b, a);
    default:
        return NAME_UNKNOWN;
    }
}
