// Rich in what debug information describes: inlined calls, nested scopes, values in several registers, labels, and
// functions that follow each other with no padding.

typedef struct {
    int low, high;
    long sum;
} Range;

static inline Range widen(Range range, int value) {
    int below = value < range.low;
    if (below)
        range.low = value;
    else if (value > range.high)
        range.high = value;
    range.sum += value;
    return range;
}

static inline long weigh(__global const int *values, int count, int step) {
    Range range = {1000, -1000, 0};
    for (int index = 0; index < count; index += step) {
        int value = values[index];
        range = widen(range, value);
        range = widen(range, values[index + value % 7] * 3);
    }
    return range.sum * (range.high - range.low);
}

__attribute__((noinline)) long spread(__global const int *values, int count) {
    long first = weigh(values, count, 1);
    long second = weigh(values + 64, count, 3);
    return first / (second | 1);
}

__attribute__((noinline)) static int search(__global int *values, int wanted) {
    int index = 0;
again:
    if (values[index] != wanted && ++index < 100)
        goto again;
    values[index] = 0;
    return index;
}

__kernel void first(__global int *values, __global long *results, int count) {
    unsigned lane = __builtin_amdgcn_workitem_id_x();
    long total = 0;
    if (lane < 32) {
        int found = search(values, lane);
        total = spread(values + found, count);
    }
    results[lane] = total + weigh(values + lane, count, 2);
}

__kernel void second(__global float *values, int count) {
    unsigned lane = __builtin_amdgcn_workitem_id_x();
    float scale = 2.5f;
    for (int round = 0; round < count; round++) {
        float value = values[lane + round * 64];
        if (value > 1.0f) {
            float half_value = value * 0.5f;
            if (half_value < scale)
                values[lane] = half_value * scale + 7.25f;
        }
        scale += value;
    }
    values[lane + 1] = scale;
}
