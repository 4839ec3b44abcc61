// clang reads this header of cuRAND's before each source, to correct its declaration of threadIdx.
// A bare toolkit does not have it.
#if __has_include_next(<curand_mtgp32_kernel.h>)
#include_next <curand_mtgp32_kernel.h>
#endif
