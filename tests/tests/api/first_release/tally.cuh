// The folder `mine` is what release 0.1.0 made of this header. It is never bound again.
#pragma once
#define LIMIT 3
struct Tally {
  int sum;
  __device__ void add(const int &x) { sum += x; }
  __device__ int total() const { return sum; }
};
__device__ inline void swap(int &a, int &b) { int kept = a; a = b; b = kept; }
