constexpr int POINTS = 512;

__device__ float2 turn(float2 a, float angle) {
    float sine, cosine;
    sincosf(angle, &sine, &cosine);
    return {a.x * cosine - a.y * sine, a.x * sine + a.y * cosine};
}

KERNEL fft(IN(float2) signals, OUT(float2) spectra) {
    __shared__ float2 points[POINTS];
    int t = threadIdx.x, start = blockIdx.x * POINTS;
    for (int i = t; i < POINTS; i += POINTS / 2) points[__brev(i) >> 23] = signals[start + i];
    __syncthreads();
    for (int half = 1; half < POINTS; half *= 2) {
        int k = t % half, first = t / half * 2 * half + k;
        float2 even = points[first], odd = turn(points[first + half], -PI * k / half);
        points[first] = even + odd;
        points[first + half] = even - odd;
        __syncthreads();
    }
    for (int i = t; i < POINTS; i += POINTS / 2) spectra[start + i] = points[i];
}

KERNEL rope(IN(float2) x, int heads, int pairs, int count, OUT(float2) y) {
    int i = thread_rank();
    if (i >= count) return;
    int token = i / (heads * pairs), pair = i % pairs;
    y[i] = turn(x[i], token * powf(10000.0f, -float(pair) / pairs));
}
