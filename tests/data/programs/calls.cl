// Direct, indirect, recursive and tail calls, and tables that are reached from the program counter.
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

constant int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
global int calls;

__attribute__((noinline)) static int scale(int value, int by) { return by > 3 ? value * by : primes[value & 7] + 1; }

__attribute__((noinline)) int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) ^ fibonacci(n - 2) * 3; }

__attribute__((noinline)) int twice(int value) { return calls++ ? 2 * value : value; }

__attribute__((noinline)) int forward(int value) { return scale(value + 1, value); }

kernel void direct(global int *data, int by) {
    int lane = __builtin_amdgcn_workitem_id_x();
    if (data[lane] > 0)
        data[lane] = scale(data[lane], by) + primes[lane & 7];
}

kernel void recursive(global int *data) {
    int lane = __builtin_amdgcn_workitem_id_x();
    data[lane] = fibonacci(data[lane]);
}

kernel void indirect(global int *data) {
    int lane = __builtin_amdgcn_workitem_id_x();
    int (*chosen)(int) = data[lane] & 1 ? twice : forward;
    data[lane] = chosen(lane);
}
