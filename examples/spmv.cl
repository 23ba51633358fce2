// y = alpha * A * x + beta * y, for a sparse matrix A in compressed rows. Each work-item does one row.
kernel void spmv(int rows, global const int *row_start, global const int *columns, global const float *values,
                 global const float *x, global float *y, float alpha, float beta) {
    int row = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
    if (row >= rows)
        return;
    float sum = 0;
    for (int entry = row_start[row]; entry < row_start[row + 1]; entry++)
        if (columns[entry] >= 0)
            sum += values[entry] * x[columns[entry]];
    y[row] = beta == 0 ? alpha * sum : alpha * sum + beta * y[row];
}
