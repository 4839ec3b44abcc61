// The runtime API's errors.
#include "api.h"
#include "device_calls.h"
#include "reports.h"

using namespace manycell;

namespace {

thread_local cudaError_t last_error = cudaSuccess;
cudaError_t device_fault = cudaSuccess;
bool is_fault_known = false;

const char *describe_usual_error(cudaError_t error) {
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidPitchValue: return "invalid pitch argument";
    case cudaErrorInvalidSymbol: return "invalid device symbol";
    case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
    case cudaErrorInvalidDeviceFunction: return "invalid device function";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorIllegalInstruction: return "an illegal instruction was encountered";
    case cudaErrorMisalignedAddress: return "misaligned address";
    case cudaErrorAssert: return "device-side assert triggered";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    case cudaErrorNotSupported: return "operation not supported";
    default: return nullptr;
    }
}

} // namespace

namespace manycell {

std::recursive_mutex &get_api_mutex() {
    static auto &mutex = *new std::recursive_mutex;
    return mutex;
}

cudaError_t remember(cudaError_t result) {
    if (result != cudaSuccess)
        last_error = result;
    return result;
}

cudaError_t get_device_fault() { return device_fault; }

void set_device_fault(cudaError_t fault) {
    device_fault = fault;
    is_fault_known = false;
}

cudaError_t give_device_fault() {
    flush_kernel_output();
    if (!is_fault_known)
        leave_mark("fault-returned");
    is_fault_known = true;
    return remember(device_fault);
}

} // namespace manycell

// On a GPU the kernel would still be running, so these tell of its fault only after another call.
API cudaError_t cudaPeekAtLastError() {
    const std::lock_guard lock(get_api_mutex());
    return is_fault_known ? device_fault : last_error;
}

API cudaError_t cudaGetLastError() {
    const cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

API const char *cudaGetErrorName(cudaError_t error) {
    switch (int(error)) {
// library.py lists them from the toolkit's header.
#define ERROR(name, number)                                                                        \
    case number: return #name;
#include "error_names.inc"
    }
    return "unrecognized error code";
}

API const char *cudaGetErrorString(cudaError_t error) {
    const char *text = describe_usual_error(error);
    return text ? text : cudaGetErrorName(error);
}
