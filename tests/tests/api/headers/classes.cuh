// References whose addresses matter, classes of every kind, and functors.
#pragma once

struct Cursor {
  int value;
  int *at;
  __device__ void point() { at = &value; }
  __device__ void add(int x) { *at += x; }
};
struct Cache {
  mutable int reads;
  int value;
  __device__ int get() const { return ++reads, value; }
};
struct Wide {
  int cells[67];
  __device__ void fold(const Wide &other) { cells[66] += cells[1] + other.cells[65]; }
};
struct Sly {
  int value;
  __device__ void bump() const { const_cast<Sly *>(this)->value++; }
};
__device__ inline int count(int &x) { return atomicAdd(&x, 1); }
__device__ inline int next(const int &x) { return (&x)[1]; }
__device__ inline bool same(const int &a, const int &b) { return &a == &b; }
__device__ inline int twice(const int &x) { return 2 * x; }
__device__ inline void accumulate(int &to, const int &from) { to += from, to += from; }
__device__ inline int &larger(int &a, int &b) { return a > b ? a : b; }
__device__ inline int take(int &&x) { return x + 100; }

__device__ inline int ov(long) { return 1; }
__device__ inline int ov(long long) { return 2; }
__device__ inline int _uniform(unsigned) { return 3; }
__device__ inline int uniform(Cursor *) { return 4; }

#if __CUDA_ARCH__ >= 800
constexpr int TILE = 128;
struct OnlyNew { int x; };
#else
constexpr int TILE = 64;
#endif
__device__ inline int tile() { return TILE; }

namespace lib {
struct tag;
template <class Use, int N> struct frag;
template <class T, int N> struct storage {
  enum { length = N };
  T x[N];
  __device__ T last() const { return x[N - 1]; }
};
template <> struct frag<tag, 16> : storage<short, 2> {};
__device__ inline void load(frag<tag, 16> &to, short x) { to.x[0] = x, to.x[1] = x + 1; }
} // namespace lib

class Shape {
  int sides_;

public:
  enum Kind { Thin, Fat };
  struct Corner { int x; };
  __device__ Shape(int sides) : sides_(sides) {}
  __device__ int sides() const { return sides_; }
  __device__ static int most() { return 12; }
};
class Square : public Shape {
  double side;

public:
  unsigned colour : 3;
  union { int whole; float real; };
  __device__ Square(double side) : Shape(4), side(side), colour(5), whole(0) {}
  __device__ double area() const { return side * side; }
  __device__ Square operator*(int by) const { return Square(side * by); }
  __device__ explicit operator int() const { return side; }
  __device__ Corner corner(Kind kind) const { return {kind + 7}; }
};
__device__ inline int sides_of(const Shape &shape) { return shape.sides(); }

// Logs a digit when it ends, unless it has been moved since it was built.
class Guard {
  int *log;
  const Guard *self;

public:
  int digit;
  __device__ Guard(int *log, int digit) : log(log), self(this), digit(digit) {}
  __device__ Guard(const Guard &other) : Guard(other.log, other.digit + 1) {}
  __device__ ~Guard() { *log = 10 * *log + (self == this ? digit : 0); }
};
__device__ inline Guard guard(int *log) { return Guard(log, 3); }
__device__ inline int digit_of(Guard guard) { return guard.digit; }

class Inward {
  int value, *at;

public:
  __device__ Inward(int value) : value(value), at(&this->value) {}
  __device__ int get() const { return *at; }
};

struct Animal {
  __device__ virtual int legs() const { return 0; }
};
struct Dog : Animal {
  __device__ int legs() const override { return 4; }
};
__device__ inline int legs_of(const Animal &animal) { return animal.legs(); }

template <class T> struct Pair {
  using element = T;
  T a, b;
  template <class F> __device__ typename Pair::element fold(F f) const { return f(a, b); }
};
template <class F> __device__ void each(int times, F &&f) {
  for (short i = 0; i < times; i++) f(i);
}
template <class F> __device__ int update(F f) {
  int x = 1;
  int2 pair = f(x, make_int2(2, 3));
  return 100 * x + 10 * pair.x + pair.y;
}
