// Spells the type of a shim as letters in a variable: the result's, then each parameter's.
#include <type_traits>
namespace ptx_rs_types {
template <class T, bool = std::is_enum<T>::value> struct Bare { typedef T type; };
template <class T> struct Bare<T, true> { typedef typename std::underlying_type<T>::type type; };

template <class T> struct Size { static const int value = sizeof(T); };
template <> struct Size<void> { static const int value = 0; };
template <class T> struct Size<T &> { static const int value = 8; };
template <class T> struct Size<T &&> { static const int value = 8; };

template <class Declared> struct Letter {
  typedef typename Bare<typename std::remove_cv<Declared>::type>::type T;
  static const int size = Size<T>::value;
  static const char value =
      std::is_void<T>::value ? 'v'
      : std::is_same<T, bool>::value ? 'b'
      : std::is_same<T, char>::value ? 'c'
      : std::is_pointer<T>::value || std::is_reference<T>::value ? 'p'
      : std::is_class<T>::value || std::is_union<T>::value ? 'x'
      : std::is_floating_point<T>::value ? (size == 4 ? 'f' : 'd')
      : size == 1 ? (std::is_signed<T>::value ? 'a' : 'h')
      : size == 2 ? (std::is_signed<T>::value ? 's' : 't')
      : size == 4 ? 'i'
      : size == 8 ? 'l'
      : 'n';
};

template <class R, class... P> struct Letters {
  char letters[1 + sizeof...(P)] = {Letter<R>::value, Letter<P>::value...};
};
template <class R, class... P> __host__ __device__ Letters<R, P...> of(R (*)(P...));
}
