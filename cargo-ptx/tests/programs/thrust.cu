// Thrust's sort, scan and reduction.
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

int main() {
    std::vector<int> host(20000);
    for (size_t i = 0; i < host.size(); i++) host[i] = i * 7919 % host.size();
    thrust::device_vector<int> x(host.begin(), host.end());
    thrust::sort(x.begin(), x.end());
    int middle = x[12345], total = thrust::reduce(x.begin(), x.end());
    thrust::inclusive_scan(x.begin(), x.end(), x.begin());
    printf("%d %d %d\n", middle, total, (int)x[10000]);
}
