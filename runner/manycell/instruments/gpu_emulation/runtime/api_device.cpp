// The runtime API's one device, and its properties.
#include <limits.h>
#include <string.h>

#include <map>

#include "api.h"
#include "fibers.h"
#include "grid.h"
#include "memory.h"
#include "tasks.h"

using namespace manycell;

namespace {

constexpr int MULTIPROCESSORS = 8;
constexpr int BLOCKS_PER_MULTIPROCESSOR = MOST_RESIDENT_BLOCKS / MULTIPROCESSORS;
constexpr int CLOCK_KHZ = 1000000;

unsigned device_flags = cudaDeviceMapHost;

std::map<cudaLimit, size_t> &get_limits() {
    static auto &limits = *new std::map<cudaLimit, size_t>{
        {cudaLimitStackSize, 1 << 10},
        {cudaLimitPrintfFifoSize, 1 << 20},
        {cudaLimitMallocHeapSize, 8 << 20},
    };
    return limits;
}

cudaError_t check_device(int device) {
    return device == 0 ? cudaSuccess : remember(cudaErrorInvalidDevice);
}

// Whatever is not listed is 0, which for a feature means that the device lacks it.
int get_attribute(cudaDeviceAttr attribute) {
    switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return get_architecture() / 10;
    case cudaDevAttrComputeCapabilityMinor: return get_architecture() % 10;
    case cudaDevAttrWarpSize: return WARP_SIZE;
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY: return MOST_THREADS;
    case cudaDevAttrMaxBlockDimZ: return 64;
    case cudaDevAttrMaxGridDimX:
    case cudaDevAttrMaxPitch: return INT_MAX;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return 65535;
    case cudaDevAttrMaxSharedMemoryPerBlock: return USUAL_SHARED_LIMIT;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return get_shared_limit();
    case cudaDevAttrTotalConstantMemory:
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor: return 1 << 16;
    case cudaDevAttrMultiProcessorCount: return MULTIPROCESSORS;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return BLOCKS_PER_MULTIPROCESSOR;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return MOST_THREADS;
    case cudaDevAttrClockRate:
    case cudaDevAttrMemoryClockRate: return CLOCK_KHZ;
    case cudaDevAttrGlobalMemoryBusWidth: return 64;
    case cudaDevAttrL2CacheSize: return 1 << 20;
    case cudaDevAttrTextureAlignment:
    case cudaDevAttrSurfaceAlignment: return 512;
    case cudaDevAttrTexturePitchAlignment: return 32;
    case cudaDevAttrMaxTexture1DLinearWidth: return 1 << 28;
    case cudaDevAttrMaxTexture1DWidth:
    case cudaDevAttrMaxTexture2DWidth: return 1 << 17;
    case cudaDevAttrMaxTexture2DHeight: return 1 << 16;
    case cudaDevAttrMaxTexture3DWidth:
    case cudaDevAttrMaxTexture3DHeight:
    case cudaDevAttrMaxTexture3DDepth: return 1 << 14;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
    case cudaDevAttrAsyncEngineCount:
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrStreamPrioritiesSupported:
    case cudaDevAttrMemoryPoolsSupported: return 1;
    default: return 0;
    }
}

cudaDeviceProp describe_device() {
    cudaDeviceProp device = {};
    strcpy(device.name, "GPU emulated by manycell");
    device.totalGlobalMem = get_total_memory();
#define COPY(member, attribute) device.member = get_attribute(cudaDevAttr##attribute)
    COPY(major, ComputeCapabilityMajor);
    COPY(minor, ComputeCapabilityMinor);
    COPY(warpSize, WarpSize);
    COPY(maxThreadsPerBlock, MaxThreadsPerBlock);
    COPY(maxThreadsDim[0], MaxBlockDimX);
    COPY(maxThreadsDim[1], MaxBlockDimY);
    COPY(maxThreadsDim[2], MaxBlockDimZ);
    COPY(maxGridSize[0], MaxGridDimX);
    COPY(maxGridSize[1], MaxGridDimY);
    COPY(maxGridSize[2], MaxGridDimZ);
    COPY(memPitch, MaxPitch);
    COPY(sharedMemPerBlock, MaxSharedMemoryPerBlock);
    COPY(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    COPY(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
    COPY(totalConstMem, TotalConstantMemory);
    COPY(regsPerBlock, MaxRegistersPerBlock);
    COPY(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
    COPY(multiProcessorCount, MultiProcessorCount);
    COPY(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
    COPY(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
    COPY(memoryBusWidth, GlobalMemoryBusWidth);
    COPY(l2CacheSize, L2CacheSize);
    COPY(textureAlignment, TextureAlignment);
    COPY(surfaceAlignment, SurfaceAlignment);
    COPY(texturePitchAlignment, TexturePitchAlignment);
    COPY(maxTexture1D, MaxTexture1DWidth);
    COPY(maxTexture2D[0], MaxTexture2DWidth);
    COPY(maxTexture2D[1], MaxTexture2DHeight);
    COPY(maxTexture3D[0], MaxTexture3DWidth);
    COPY(maxTexture3D[1], MaxTexture3DHeight);
    COPY(maxTexture3D[2], MaxTexture3DDepth);
    COPY(asyncEngineCount, AsyncEngineCount);
    COPY(canMapHostMemory, CanMapHostMemory);
    COPY(concurrentKernels, ConcurrentKernels);
    COPY(unifiedAddressing, UnifiedAddressing);
    COPY(managedMemory, ManagedMemory);
    COPY(concurrentManagedAccess, ConcurrentManagedAccess);
    COPY(cooperativeLaunch, CooperativeLaunch);
    COPY(hostRegisterSupported, HostRegisterSupported);
    COPY(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem);
    COPY(streamPrioritiesSupported, StreamPrioritiesSupported);
    COPY(memoryPoolsSupported, MemoryPoolsSupported);
#if CUDART_VERSION < 13000
    COPY(clockRate, ClockRate);
    COPY(memoryClockRate, MemoryClockRate);
    COPY(deviceOverlap, GpuOverlap);
    COPY(maxTexture1DLinear, MaxTexture1DLinearWidth);
    COPY(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio);
#endif
    return device;
}

} // namespace

u64 manycell::get_shared_limit() {
    const u64 architecture = get_architecture();
    const u64 kibibytes = architecture >= 90                         ? 227
                          : architecture == 80 || architecture == 87 ? 163
                          : architecture > 80                        ? 99
                                                                     : 64;
    return kibibytes << 10;
}

API cudaError_t cudaRuntimeGetVersion(int *version) { return answer(version, CUDART_VERSION); }
API cudaError_t cudaDriverGetVersion(int *version) { return answer(version, CUDART_VERSION); }
API cudaError_t cudaGetDeviceCount(int *count) { return answer(count, 1); }
API cudaError_t cudaGetDevice(int *device) { return answer(device, 0); }
API cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *) { return answer(device, 0); }
API cudaError_t cudaSetDevice(int device) { return check_device(device); }
API cudaError_t cudaInitDevice(int device, unsigned, unsigned) { return check_device(device); }
API cudaError_t cudaGetDeviceFlags(unsigned *flags) { return answer(flags, device_flags); }

API cudaError_t cudaSetDeviceFlags(unsigned flags) {
    device_flags = flags | cudaDeviceMapHost;
    return cudaSuccess;
}

API cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    return device == 0 ? answer(properties, describe_device()) : check_device(device);
}

API cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    if (attribute < 1 || attribute >= cudaDevAttrMax)
        return remember(cudaErrorInvalidValue);
    return device == 0 ? answer(value, get_attribute(attribute)) : check_device(device);
}

API cudaError_t cudaDeviceCanAccessPeer(int *can_access, int device, int peer) {
    return device == 0 && peer == 0 ? answer(can_access, 0) : remember(cudaErrorInvalidDevice);
}

API cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
    return call([&] { return answer(value, get_limits()[limit]); });
}

API cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
    return call([&] { return answer(&get_limits()[limit], value); });
}

API cudaError_t cudaDeviceSynchronize() {
    return call([] {
        wait_for_device();
        return cudaSuccess;
    });
}

API cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

API cudaError_t cudaDeviceReset() {
    const std::lock_guard lock(get_api_mutex());
    wait_for_device();
    release_all();
    set_device_fault(cudaSuccess);
    return cudaSuccess;
}

API cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

API cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    return call([&] {
        if (free_bytes)
            *free_bytes = get_total_memory() - get_used_memory();
        if (total_bytes)
            *total_bytes = get_total_memory();
        return cudaSuccess;
    });
}

// These only concern speed.
API cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
API cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *choice) { return answer(choice, 0); }
API cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return cudaSuccess; }
API cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig *choice) {
    return answer(choice, 0);
}
API cudaError_t cudaProfilerStart() { return cudaSuccess; }
API cudaError_t cudaProfilerStop() { return cudaSuccess; }
