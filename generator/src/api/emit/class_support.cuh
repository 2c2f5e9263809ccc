// What the shims of classes, references and functors are written with.
#pragma once
#include <new>
#include <type_traits>

namespace ptx_rs {

// These let a type that is spelt around a name, such as an array, stand before one.
template <class T> using Same = T;
template <class T> using Pointer = std::remove_reference_t<T> *;
template <class T> using Plain = std::remove_cv_t<std::remove_reference_t<T>>;

template <class T> __host__ __device__ __forceinline__ T &lvalue(T &&value) { return value; }
template <class T> __host__ __device__ __forceinline__ const T &constant(T &value) { return value; }
template <class T> __host__ __device__ __forceinline__ T &&moved(T &value) { return static_cast<T &&>(value); }
template <class T> __host__ __device__ __forceinline__ void *address(T &&value) {
  return (void *)&reinterpret_cast<const volatile char &>(value);
}
template <class T> __device__ __forceinline__ void destroy(T &object) { object.~T(); }

template <class T>
constexpr bool is_copied_bitwise =
    std::is_trivially_destructible_v<T> && std::is_trivially_copy_constructible_v<T>;

// Whether `Read`, the type of a field of a `const` object, is that of a `Field`.
template <class Read, class Field, bool IsMutable>
constexpr bool is_field = std::is_same_v<Plain<Read>, Plain<Field>> &&
                          std::is_const_v<std::remove_reference_t<Read>> != IsMutable;

// The number keeps a library from taking it for an `Operator<T>` of its own, as cooperative groups would.
template <int, class Signature> struct Functor;

// A word crosses to a closure as it is, and anything else by its address.
template <class T> constexpr bool is_word = false;
template <class T> constexpr bool is_word<T *> = true;
template <> inline constexpr bool is_word<int> = true;
template <> inline constexpr bool is_word<unsigned> = true;
template <> inline constexpr bool is_word<long> = true;
template <> inline constexpr bool is_word<unsigned long> = true;
template <> inline constexpr bool is_word<long long> = true;
template <> inline constexpr bool is_word<unsigned long long> = true;
template <> inline constexpr bool is_word<float> = true;
template <> inline constexpr bool is_word<double> = true;

template <class T> using Crossing = std::conditional_t<is_word<T>, T, void *>;

template <class T> __host__ __device__ __forceinline__ Crossing<T> cross(T &value) {
  if constexpr (is_word<T>) return value;
  else return address(value);
}

// A Rust closure. The linker sees which function `call` is, and inlines it.
template <class Result, class... Arguments> struct Functor<0, Result(Arguments...)> {
  void *closure;
  void *call;

  __host__ __device__ __forceinline__ Result operator()(Arguments... arguments) const {
    if constexpr (std::is_void_v<Result> || is_word<Result>) {
      return ((Result(*)(void *, Crossing<Arguments>...))call)(closure, cross<Arguments>(arguments)...);
    } else {
      alignas(Result) char result[sizeof(Result)];
      ((void (*)(void *, void *, Crossing<Arguments>...))call)(closure, result, cross<Arguments>(arguments)...);
      return *(Result *)result;
    }
  }
};

// An argument of the type `T` in a call that is never made: a variable, unless it is a scalar.
template <class T> __host__ __device__ std::conditional_t<std::is_scalar_v<T> || std::is_reference_v<T>, T, T &> argument();

} // namespace ptx_rs
