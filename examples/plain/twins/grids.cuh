KERNEL hotspot(IN(float) heat, IN(float) power, int rows, int columns, OUT(float) next) {
    int i = thread_rank();
    if (i >= rows * columns) return;
    int row = i / columns, column = i % columns;
    float here = heat[i];
    float north = row > 0 ? heat[i - columns] : here;
    float south = row + 1 < rows ? heat[i + columns] : here;
    float west = column > 0 ? heat[i - 1] : here;
    float east = column + 1 < columns ? heat[i + 1] : here;
    float flow = 0.1f * (north + south - 2.0f * here) + 0.2f * (east + west - 2.0f * here);
    next[i] = here + 0.5f * (power[i] + flow + 0.01f * (80.0f - here));
}

KERNEL jacobi(IN(float) u, int planes, int rows, int columns, OUT(float) next) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
    if (x >= columns || y >= rows) return;
    int i = (z * rows + y) * columns + x;
    if (z == 0 || y == 0 || x == 0 || z == planes - 1 || y == rows - 1 || x == columns - 1) {
        next[i] = u[i];
        return;
    }
    float across = u[i - 1] + u[i + 1] + u[i - columns] + u[i + columns];
    next[i] = (across + u[i - rows * columns] + u[i + rows * columns]) * (1.0f / 6.0f);
}

KERNEL convolution(IN(float) image, int width, IN(float) filter, int side, int count, OUT(float) out) {
    int i = thread_rank(), out_width = width - side + 1;
    if (i >= count) return;
    int y = i / out_width, x = i % out_width;
    float sum = 0;
    for (int dy = 0; dy < side; dy++)
        for (int dx = 0; dx < side; dx++) sum += image[(y + dy) * width + x + dx] * filter[dy * side + dx];
    out[i] = sum;
}

KERNEL median(IN(unsigned char) image, int rows, int columns, OUT(unsigned char) out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= columns || y >= rows) return;
    unsigned char window[9];
    for (int i = 0; i < 9; i++) {
        int row = min(max(y + i / 3 - 1, 0), rows - 1), column = min(max(x + i % 3 - 1, 0), columns - 1);
        window[i] = image[row * columns + column];
    }
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++)
            if (window[j] < window[i]) {
                unsigned char least = window[j];
                window[j] = window[i], window[i] = least;
            }
    out[y * columns + x] = window[4];
}
