KERNEL spmv(IN(int) starts, IN(int) columns, IN(float) values, IN(float) x, int rows, OUT(float) y) {
    int row = thread_rank();
    if (row >= rows) return;
    float sum = 0;
    for (int entry = starts[row]; entry < starts[row + 1]; entry++) sum += values[entry] * x[columns[entry]];
    y[row] = sum;
}

KERNEL bfs(IN(int) starts, IN(int) edges, IN(int) levels, int level, int nodes, OUT(unsigned) frontier) {
    int node = thread_rank();
    if (node >= nodes || levels[node] != level) return;
    for (int edge = starts[node]; edge < starts[node + 1]; edge++)
        if (levels[edges[edge]] == -1) atomicOr(&frontier[edges[edge]], 1);
}

KERNEL search(IN(unsigned) sorted, int length, IN(unsigned) queries, int count, OUT(unsigned) places) {
    int i = thread_rank(), low = 0, high = length;
    if (i >= count) return;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < queries[i]) low = middle + 1;
        else high = middle;
    }
    places[i] = low;
}
