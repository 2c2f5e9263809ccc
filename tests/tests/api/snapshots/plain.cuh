// instantiate clamp<float>
constexpr int LANES = 32;
enum class Axis : unsigned char { X, Y };
struct Point {
  float x, y;
  __device__ float along(Axis axis) const { return axis == Axis::X ? x : y; }
};
__device__ inline void add(int &to, const int &from) { to += from; }
template <class T> __device__ T clamp(T x, T most = 1) { return x < most ? x : most; }
inline int on_host() { return 0; }
