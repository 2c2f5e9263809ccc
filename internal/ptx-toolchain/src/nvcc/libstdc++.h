// Turns off the extensions of g++ 15 and 16 that libstdc++ uses and nvcc's front end lacks.
#pragma GCC system_header
#include_next <bits/c++config.h>
#if _GLIBCXX_RELEASE >= 15 && !defined(__builtin_operator_new)
#undef _GLIBCXX_EXPLICIT_THIS_PARAMETER
#define __builtin_operator_new(...) ::operator new(__VA_ARGS__)
#define __builtin_operator_delete(...) ::operator delete(__VA_ARGS__)
#endif
