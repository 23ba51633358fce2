// Divergent loops and branches, LDS, a barrier, an indexed array, and 16- and 64-bit arithmetic.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef int int8 __attribute__((ext_vector_type(8)));

kernel void rows(global const int *starts, global const double *values, global double *sums, int count, long limit) {
    local double partial[64];
    int lane = __builtin_amdgcn_workitem_id_x();
    for (int row = 0; row < count; row++) {
        double sum = 0;
        for (long at = starts[row] + lane; at < starts[row + 1] && at != limit; at += 64) {
            if (values[at] == 0)
                break;
            if (at & 1)
                sum += values[at] * values[at + 1];
            else if (starts[at] > 2)
                sums[at] = 1;
        }
        partial[lane] = sum;
        __builtin_amdgcn_s_barrier();
        if (lane < 32)
            sums[row + lane] = partial[lane] + partial[lane + 32];
    }
}

kernel void indexed(global int8 *tables, global half *halves, int which, float scale) {
    int lane = __builtin_amdgcn_workitem_id_x();
    int8 table = tables[lane];
    table[which & 7] = 5;
    if (table[lane & 7] > 1)
        halves[lane] = halves[lane] * 2.0h + (half)(scale * 3.25f);
    tables[lane] = table;
}
