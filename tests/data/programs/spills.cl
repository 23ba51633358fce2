// More scalar and vector values are live across a loop than there are registers for.
typedef int int16 __attribute__((ext_vector_type(16)));

__attribute__((amdgpu_num_vgpr(24), amdgpu_num_sgpr(32))) kernel void
spills(global int16 *vectors, constant int16 *scalars, int count) {
    int lane = __builtin_amdgcn_workitem_id_x();
    int16 a = vectors[lane], b = vectors[lane + 64], c = scalars[0], d = scalars[1];
    for (int round = 0; round < count; round++) {
        __asm__ volatile("" ::: "v8", "v9", "v10", "v11", "v12", "v13", "s16", "s17", "s18", "s19", "s20", "s21");
        if (a.s0 > round)
            a = a * c + b;
        b ^= a + d;
    }
    vectors[lane] = a;
    vectors[lane + 64] = b;
}
