// instantiate Counter::apply(fn(int) -> short)
class Counter {
  int count;

public:
  __device__ Counter(int start) : count(start) {}
  Counter(const Counter &) = delete;
  __device__ ~Counter() {}
  template <class F> __device__ void apply(F f) { count = f(count); }
};
