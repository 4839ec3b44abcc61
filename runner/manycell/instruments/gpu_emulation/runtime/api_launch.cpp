// The runtime API's launches, and what it tells about kernels.
#include <limits.h>
#include <string.h>

#include "api.h"
#include "fibers.h"
#include "grid.h"
#include "memory.h"
#include "tasks.h"

using namespace manycell;

namespace {

// The counter on which cooperative groups synchronise a grid, with the size before it.
constexpr u64 GRID_WORKSPACE_SIZE = 8;

struct Configuration {
    dim3 grid, block;
    size_t shared_size;
    cudaStream_t stream;
};

// The arguments of a launch may contain other launches.
std::vector<Configuration> &get_configurations() {
    thread_local std::vector<Configuration> configurations;
    return configurations;
}

u64 count(dim3 size) { return u64(size.x) * size.y * size.z; }

u64 get_most_threads(const LoadedKernel &loaded) {
    return loaded.kernel->most_threads ? loaded.kernel->most_threads : MOST_THREADS;
}

cudaError_t check_configuration(const LoadedKernel &loaded, const Configuration &wanted) {
    const dim3 grid = wanted.grid, block = wanted.block;
    const bool is_block_valid = block.x <= MOST_THREADS && block.y <= MOST_THREADS &&
                                block.z <= 64 && count(block) > 0 && count(block) <= MOST_THREADS;
    const bool is_grid_valid =
        grid.x <= INT_MAX && grid.y <= 65535 && grid.z <= 65535 && count(grid) > 0;
    if (!is_block_valid || !is_grid_valid)
        return cudaErrorInvalidConfiguration;
    if (count(block) > get_most_threads(loaded) || wanted.shared_size > loaded.dynamic_shared_limit)
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

u64 align_parameter(u64 offset) {
    return (offset + PARAMETER_ALIGNMENT - 1) / PARAMETER_ALIGNMENT * PARAMETER_ALIGNMENT;
}

// Return the arguments as the kernel's entry expects them.
std::string pack_arguments(const Kernel &kernel, void **arguments) {
    std::string packed;
    for (u64 index = 0; index < kernel.parameter_count; index++) {
        packed.append(static_cast<const char *>(arguments[index]), kernel.parameter_sizes[index]);
        packed.resize(align_parameter(packed.size()));
    }
    if (packed.size() + GRID_WORKSPACE_SIZE > ARGUMENT_MEMORY_SIZE)
        manycell_lack("room for a kernel's arguments");
    return packed;
}

void run_kernel(const LoadedKernel &loaded, const Configuration &wanted,
                const std::string &arguments, bool is_cooperative) {
    char *parameters = get_argument_memory();
    char *workspace = std::copy(arguments.begin(), arguments.end(), parameters);
    memset(workspace, 0, GRID_WORKSPACE_SIZE);
    const Launch launch = {loaded,
                           {wanted.grid.x, wanted.grid.y, wanted.grid.z},
                           {wanted.block.x, wanted.block.y, wanted.block.z},
                           u32(wanted.shared_size),
                           parameters,
                           is_cooperative ? u64(workspace) : 0};
    // As on a GPU, a fault is the result of a later call.
    set_device_fault(Grid(launch).run());
}

cudaError_t queue_kernel(const void *function, const Configuration &wanted, void **arguments,
                         bool is_cooperative) {
    const LoadedKernel *loaded = find_kernel(function);
    if (!loaded)
        return cudaErrorInvalidDeviceFunction;
    if (!is_stream(wanted.stream))
        return cudaErrorInvalidResourceHandle;
    if (const cudaError_t refusal = check_configuration(*loaded, wanted))
        return refusal;
    if (is_cooperative && count(wanted.grid) > MOST_RESIDENT_BLOCKS)
        manycell_lack("cooperative launches of more than 16 blocks");

    leave_mark("launched");
    const std::string packed = pack_arguments(*loaded->kernel, arguments);
    queue_task(wanted.stream, "a launch",
               [=] { run_kernel(*loaded, wanted, packed, is_cooperative); });
    return cudaSuccess;
}

cudaError_t launch(const void *function, const Configuration &wanted, void **arguments,
                   bool is_cooperative) {
    const std::lock_guard lock(get_api_mutex());
    // Nothing sees the result of `<<<>>>`, so it does not count as telling of an earlier fault.
    const cudaError_t fault = get_device_fault();
    return remember(fault ? fault : queue_kernel(function, wanted, arguments, is_cooperative));
}

template <class Work> cudaError_t call_on_kernel(const void *function, Work work) {
    return call([&] {
        LoadedKernel *loaded = find_kernel(function);
        return loaded ? work(*loaded) : cudaErrorInvalidDeviceFunction;
    });
}

} // namespace

API unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_size,
                                         cudaStream_t stream) {
    get_configurations().push_back({grid, block, shared_size, stream});
    return 0;
}

API cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_size,
                                           cudaStream_t *stream) {
    auto &configurations = get_configurations();
    if (configurations.empty())
        return remember(cudaErrorMissingConfiguration);
    *grid = configurations.back().grid;
    *block = configurations.back().block;
    *shared_size = configurations.back().shared_size;
    *stream = configurations.back().stream;
    configurations.pop_back();
    return cudaSuccess;
}

API cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                 size_t shared_size, cudaStream_t stream) {
    return launch(function, {grid, block, shared_size, stream}, arguments, false);
}

API cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                            void **arguments, size_t shared_size,
                                            cudaStream_t stream) {
    return launch(function, {grid, block, shared_size, stream}, arguments, true);
}

API cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *given, const void *function,
                                    void **arguments) {
    bool is_cooperative = false;
    for (unsigned index = 0; index < given->numAttrs; index++) {
        const cudaLaunchAttribute &attribute = given->attrs[index];
        if (attribute.id == cudaLaunchAttributeClusterDimension)
            manycell_lack("clusters of blocks");
        is_cooperative |=
            attribute.id == cudaLaunchAttributeCooperative && attribute.val.cooperative;
    }
    const Configuration wanted = {given->gridDim, given->blockDim, given->dynamicSmemBytes,
                                  given->stream};
    return launch(function, wanted, arguments, is_cooperative);
}

API cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *place, const void *function) {
    return call_on_kernel(function, [&](const LoadedKernel &loaded) {
        cudaFuncAttributes attributes = {};
        attributes.sharedSizeBytes = loaded.static_shared_size;
        attributes.maxDynamicSharedSizeBytes = loaded.dynamic_shared_limit;
        attributes.maxThreadsPerBlock = get_most_threads(loaded);
        attributes.numRegs = 32;
        attributes.ptxVersion = loaded.unit->architecture;
        attributes.binaryVersion = get_architecture();
        attributes.preferredShmemCarveout = cudaSharedmemCarveoutDefault;
        return answer(place, attributes);
    });
}

API cudaError_t cudaFuncSetAttribute(const void *function, cudaFuncAttribute attribute, int value) {
    return call_on_kernel(function, [&](LoadedKernel &loaded) {
        if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
            return cudaSuccess;
        if (value < 0 || loaded.static_shared_size + value > get_shared_limit())
            return cudaErrorInvalidValue;
        loaded.dynamic_shared_limit = value;
        return cudaSuccess;
    });
}

API cudaError_t cudaFuncSetCacheConfig(const void *function, cudaFuncCache) {
    return call_on_kernel(function, [](const LoadedKernel &) { return cudaSuccess; });
}

API cudaError_t cudaFuncSetSharedMemConfig(const void *function, cudaSharedMemConfig) {
    return cudaFuncSetCacheConfig(function, cudaFuncCachePreferNone);
}

API cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *blocks, const void *function, int threads, size_t shared_size, unsigned) {
    return call_on_kernel(function, [&](const LoadedKernel &loaded) {
        if (threads <= 0)
            return cudaErrorInvalidValue;
        if (u64(threads) > get_most_threads(loaded) || shared_size > loaded.dynamic_shared_limit)
            return answer(blocks, 0);
        int most_blocks;
        cudaDeviceGetAttribute(&most_blocks, cudaDevAttrMaxBlocksPerMultiprocessor, 0);
        const u64 by_memory =
            get_shared_limit() / std::max<u64>(loaded.static_shared_size + shared_size, 1);
        return answer(blocks,
                      std::min(std::min<u64>(most_blocks, MOST_THREADS / threads), by_memory));
    });
}

API cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                              int threads, size_t shared_size) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                                  shared_size, 0);
}
