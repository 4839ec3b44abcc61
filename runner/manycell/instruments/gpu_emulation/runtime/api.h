// What the functions of CUDA's runtime API have in common.
//
// The calls of several threads of the host take turns.
#pragma once

// The toolkit's header declares the functions, and so decides that they are exported.
#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <mutex>
#include <vector>

#include "../device/abi.h"

#define API extern "C" __attribute__((visibility("default")))

namespace manycell {

std::recursive_mutex &get_api_mutex();

// Make a result this thread's last error, if it is an error. Return it.
cudaError_t remember(cudaError_t result);

// A kernel's fault stays until the device is reset.
cudaError_t get_device_fault();
void set_device_fault(cudaError_t fault);
// Return that fault as the result of a call.
cudaError_t give_device_fault();

// Do the work of a call, unless a kernel has failed before. One may also fail while it waits.
template <class Work> cudaError_t call(Work work) {
    const std::lock_guard lock(get_api_mutex());
    const cudaError_t result = get_device_fault() ? cudaSuccess : work();
    return get_device_fault() ? give_device_fault() : remember(result);
}

bool is_stream(cudaStream_t stream);

template <class Work> cudaError_t call_in_stream(cudaStream_t stream, Work work) {
    return call([&] { return is_stream(stream) ? work() : cudaErrorInvalidResourceHandle; });
}

// Do a call that only has an answer to give.
template <class T, class Value> cudaError_t answer(T *place, Value value) {
    if (!place)
        return remember(cudaErrorInvalidValue);
    *place = T(value);
    return cudaSuccess;
}

inline cudaError_t succeed() { return cudaSuccess; }

// The limits that depend on the device's compute capability.
u64 get_shared_limit();

} // namespace manycell
