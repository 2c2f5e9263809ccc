// One of everything that `cargo ptx bind` handles, and some things that it cannot.
#pragma once
#include <cuda_fp8.h>

#define GEO_LANES 32
#define GEO_HALF 0.5f

namespace geo {

constexpr int kAxes = -3;
enum { kUnnamed = 7 };
enum class Axis : unsigned char { X, Y, Z, Last = Z };

struct alignas(32) Box {
  struct Corner { float x, y; };
  Corner low, high;
  Axis axis;
  bool open;
};

struct Counter {
  int count;
  short steps[2];
  __device__ Counter(int start) : count(start), steps{1, 10} {}
  __device__ int peek() const { return count; }
  __device__ void advance(int which = 1) { count += steps[which]; }
  __device__ static int limit() { return 99; }
  __device__ Counter operator+(const Counter &other) const { return Counter(count + other.count); }
};

struct Table { unsigned words[1024]; };
typedef float4 Colour;

__device__ inline float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
__device__ inline int dot(char4 a, char4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__device__ inline float extent(const Box &box) {
  return box.axis == Axis::X ? box.high.x - box.low.x : box.high.y - box.low.y;
}
__device__ inline Box flip(Box box) { return Box{box.high, box.low, Axis::Y, !box.open}; }
__device__ inline void swap(int &a, int &b) { int kept = a; a = b; b = kept; }
__device__ inline int divide(int a, int b, int *rest) { *rest = a % b; return a / b; }
__device__ inline float scale(float x, float by = GEO_HALF * SCALE) { return x * by; }
__device__ inline __half2 twice(__half2 pair) { return __hadd2(pair, pair); }
__device__ inline __half widen(__nv_fp8_e4m3 x) { return __half(x); }
__device__ inline uchar3 rotate(uchar3 v) { return make_uchar3(v.y, v.z, v.x); }
__device__ inline Colour mirror(unsigned char, Colour c) { return make_float4(c.w, c.z, c.y, c.x); }
__device__ inline unsigned look_up(const Table &table, int at) { return table.words[at]; }
__device__ inline void reverse(unsigned (&words)[3]) { unsigned kept = words[0]; words[0] = words[2]; words[2] = kept; }
template <class T> __device__ T clamp(T x, T low, T high) { return x < low ? low : x > high ? high : x; }

namespace detail {
__device__ inline int hidden() { return 1; }
} // namespace detail

} // namespace geo

__device__ inline int match(int type, int self) { return type - self; }

union Either { int whole; float real; };
struct __attribute__((packed)) Packed { char tag; int value; };
__device__ inline int unwrap(Either either) { return either.whole; }
__device__ long double widest();
inline int on_host() { return 0; }
__global__ void kernel(int *out);
template <class T> __device__ T unlisted(T x) { return x; }
