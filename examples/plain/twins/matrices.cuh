KERNEL matmul(IN(float) a, IN(float) b, int n, OUT(float) c) {
    int i = thread_rank();
    if (i >= n * n) return;
    int row = i / n, column = i % n;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[i] = sum;
}

KERNEL tiled_matmul(IN(float) a, IN(float) b, int n, OUT(float) c) {
    __shared__ float a_tile[16][16], b_tile[16][16];
    int y = threadIdx.y, x = threadIdx.x, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        b_tile[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0.0f;
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

KERNEL k_means(IN(float) points, IN(float) centres, int clusters, int features, int count, OUT(unsigned) nearest) {
    int i = thread_rank(), best = 0;
    if (i >= count) return;
    float least = INFINITY;
    for (int cluster = 0; cluster < clusters; cluster++) {
        float distance = 0;
        for (int f = 0; f < features; f++) {
            float offset = points[i * features + f] - centres[cluster * features + f];
            distance += offset * offset;
        }
        if (distance < least) least = distance, best = cluster;
    }
    nearest[i] = best;
}
