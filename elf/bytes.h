// Little-endian numbers at any alignment, bounds, and search in sorted tables.
#ifndef ELF_BYTES_H
#define ELF_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian, as the GPU is");

// `width` is at most 8.
static inline uint64_t load_le(const uint8_t *at, size_t width) {
    uint64_t value = 0;
    memcpy(&value, at, width);
    return value;
}

static inline uint32_t load32(const uint8_t *at) { return (uint32_t)load_le(at, 4); }
static inline uint64_t load64(const uint8_t *at) { return load_le(at, 8); }
static inline void store_le(uint8_t *at, size_t width, uint64_t value) { memcpy(at, &value, width); }

static inline uint64_t sign_extended(uint64_t value, size_t width) {
    uint64_t sign = width ? UINT64_C(1) << (8 * width - 1) : 0;
    return (value ^ sign) - sign;
}

// Whether `size` bytes from `offset` lie within `total`, whatever the three are.
static inline bool lies_within(uint64_t offset, uint64_t size, uint64_t total) {
    return offset <= total && size <= total - offset;
}

static inline bool starts_with(const uint8_t *bytes, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

// How many bytes from the start are equal.
static inline size_t common_prefix(const uint8_t *a, const uint8_t *b, size_t size) {
    if (memcmp(a, b, size) == 0)
        return size;
    size_t length = 0;
    while (a[length] == b[length])
        length++;
    return length;
}

static inline int order_of(uint64_t left, uint64_t right) { return (left > right) - (left < right); }

// Unlike qsort, accepts an empty list that has no storage.
static inline void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    if (count > 1)
        qsort(items, count, size, compare);
}

static inline size_t count_keys_below(const void *items, size_t count, size_t size, size_t key_offset, uint64_t key) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (load64((const uint8_t *)items + middle * size + key_offset) < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

// How many of the items, which are sorted by their uint64_t `field`, have it below `key`.
#define COUNT_BELOW(items, count, field, key)                                                                          \
    count_keys_below((items), (count), sizeof *(items), offsetof(__typeof__(*(items)), field), (key))

#endif
