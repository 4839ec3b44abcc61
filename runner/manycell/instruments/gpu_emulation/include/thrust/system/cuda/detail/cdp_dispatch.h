// In the device's half, Thrust names its code for the host under `if (false)`, so that the kernels
// in it are compiled. clang refuses that in a function which a kernel calls, but not in a lambda.
#pragma once
#pragma clang system_header

#include_next <thrust/system/cuda/detail/cdp_dispatch.h>

#ifdef __CUDA_ARCH__
// That code may have any `return` statements.
struct manycell_any_result {
    template <class... Parts> manycell_any_result(Parts &&...) {}
};

#undef THRUST_CDP_DISPATCH
#define THRUST_CDP_DISPATCH(for_host, for_device)                                                  \
    (void)[&] __host__() -> manycell_any_result { NV_IF_TARGET(NV_ANY_TARGET, for_host); };        \
    NV_IF_TARGET(NV_ANY_TARGET, for_device)
#endif
