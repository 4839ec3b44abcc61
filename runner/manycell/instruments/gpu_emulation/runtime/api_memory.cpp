// The runtime API's memory and symbols. api_arrays.cpp has the arrays.
#include "copies.h"
#include "memory.h"
#include "settings.h"
#include "stream_races.h"
#include "units.h"

using namespace manycell;

namespace {

constexpr u64 PITCH_STEP = 512;

cudaError_t allocate_into(void **address, u64 size, MemoryKind kind) {
    return call([&] {
        if (!address)
            return cudaErrorInvalidValue;
        *address = size ? allocate(size, kind) : nullptr;
        return size && !*address ? cudaErrorMemoryAllocation : cudaSuccess;
    });
}

bool is_allocation(const void *address, bool is_pinned) {
    const Place place = locate(address);
    return is_in_arena(address) && place.has_room_for(1) && place.real == place.region->start &&
           (place.region->kind == MemoryKind::PINNED) == is_pinned;
}

// No other stream may use memory before its allocation, or after its release.
void check_as_write(const void *allocation) {
    const Place place = locate(allocation);
    if (get_settings().finds_races && place.has_room_for(1))
        stream_races::check_access({place.real, place.real + place.region->size}, WRITES);
}

cudaError_t free_memory(void *address, bool is_pinned) {
    return call([&] {
        if (!address)
            return cudaSuccess;
        if (!is_allocation(address, is_pinned))
            return cudaErrorInvalidValue;
        wait_for_device();
        return release(address) ? cudaSuccess : cudaErrorInvalidValue;
    });
}

// Call `work` with the address of some bytes of a variable.
template <class Work>
cudaError_t call_on_symbol(const void *symbol, u64 offset, u64 size, Work work) {
    return call([&] {
        const Variable *variable = find_variable(symbol);
        if (!variable)
            return cudaErrorInvalidSymbol;
        if (size > variable->size || offset > variable->size - size)
            return cudaErrorInvalidValue;
        char *start =
            variable->space == Space::MANAGED ? locate(variable->address).real : variable->address;
        return work(start + offset, *variable);
    });
}

cudaError_t copy_to_symbol(const void *symbol, const void *from, u64 size, u64 offset,
                           cudaMemcpyKind direction, AsyncIn stream) {
    return call_on_symbol(symbol, offset, size, [&](char *start, const Variable &) {
        if (direction == cudaMemcpyHostToHost || direction == cudaMemcpyDeviceToHost)
            return cudaErrorInvalidMemcpyDirection;
        return copy_bytes(start, from, size, direction, stream);
    });
}

cudaError_t copy_from_symbol(void *to, const void *symbol, u64 size, u64 offset,
                             cudaMemcpyKind direction, AsyncIn stream) {
    return call_on_symbol(symbol, offset, size, [&](char *start, const Variable &) {
        if (direction == cudaMemcpyHostToHost || direction == cudaMemcpyHostToDevice)
            return cudaErrorInvalidMemcpyDirection;
        return copy_bytes(to, start, size, direction, stream);
    });
}

cudaError_t copy_to_peer(void *to, int to_device, const void *from, int from_device, u64 size,
                         AsyncIn stream) {
    if (to_device != 0 || from_device != 0)
        return remember(cudaErrorInvalidDevice);
    return copy_bytes(to, from, size, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t check_managed(const void *address, u64 size, cudaStream_t stream) {
    return call_in_stream(stream, [&] {
        const Place place = locate(address);
        const bool is_managed =
            place.has_room_for(size) && place.region->kind == MemoryKind::MANAGED;
        return is_managed ? cudaSuccess : cudaErrorInvalidValue;
    });
}

} // namespace

// Allocating

API cudaError_t cudaMalloc(void **address, size_t size) {
    return allocate_into(address, size, MemoryKind::DEVICE);
}
API cudaError_t cudaMallocHost(void **address, size_t size) {
    return allocate_into(address, size, MemoryKind::PINNED);
}
API cudaError_t cudaHostAlloc(void **address, size_t size, unsigned) {
    return cudaMallocHost(address, size);
}

API cudaError_t cudaMallocManaged(void **address, size_t size, unsigned flags) {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return remember(cudaErrorInvalidValue);
    return allocate_into(address, size, MemoryKind::MANAGED);
}

API cudaError_t cudaMallocPitch(void **address, size_t *pitch, size_t width, size_t height) {
    const u64 padded = (width + PITCH_STEP - 1) / PITCH_STEP * PITCH_STEP;
    u64 size;
    if (__builtin_mul_overflow(padded, height, &size))
        return remember(cudaErrorMemoryAllocation);
    const cudaError_t result = answer(pitch, padded);
    return result ? result : cudaMalloc(address, size);
}

API cudaError_t cudaMalloc3D(cudaPitchedPtr *place, cudaExtent extent) {
    if (!place)
        return remember(cudaErrorInvalidValue);
    *place = {nullptr, 0, extent.width, extent.height};
    return cudaMallocPitch(&place->ptr, &place->pitch, extent.width, extent.height * extent.depth);
}

API cudaError_t cudaFree(void *address) { return free_memory(address, false); }
API cudaError_t cudaFreeHost(void *address) { return free_memory(address, true); }

API cudaError_t cudaMallocAsync(void **address, size_t size, cudaStream_t stream) {
    return call_in_stream(stream, [&] {
        // Late tasks may have much to give back.
        if (get_settings().runs_late && get_used_memory() > get_total_memory() / 8)
            wait_for_stream(stream);
        const cudaError_t result = cudaMalloc(address, size);
        if (result == cudaSuccess && size)
            queue_task(stream, "an allocation", [start = *address] { check_as_write(start); });
        return result;
    });
}

API cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
    return call_in_stream(stream, [&] {
        if (address && !is_allocation(address, false))
            return cudaErrorInvalidValue;
        if (address)
            queue_task(stream, "a release", [=] {
                check_as_write(address);
                release(address);
            });
        return cudaSuccess;
    });
}

// There is one pool, and it keeps nothing.
API cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
    static char the_pool;
    return device == 0 ? answer(pool, &the_pool) : remember(cudaErrorInvalidDevice);
}

API cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    return cudaDeviceGetDefaultMemPool(pool, device);
}
API cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void *) {
    return cudaSuccess;
}
API cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaSuccess; }

// The host's own memory

API cudaError_t cudaHostRegister(void *address, size_t size, unsigned) {
    return call([&] {
        if (!address || !size || is_in_arena(address))
            return cudaErrorInvalidValue;
        char *start = static_cast<char *>(address);
        if (locate(start).region || locate(start + size - 1).region)
            return cudaErrorHostMemoryAlreadyRegistered;
        add_outside_region(address, {start, size, MemoryKind::PINNED});
        return cudaSuccess;
    });
}

API cudaError_t cudaHostUnregister(void *address) {
    return call([&] {
        const Region *region = locate(address).region;
        if (!region || region->start != address || region->variable || is_in_arena(address))
            return cudaErrorHostMemoryNotRegistered;
        wait_for_device();
        remove_outside_region(address);
        return cudaSuccess;
    });
}

API cudaError_t cudaHostGetDevicePointer(void **device_address, void *address, unsigned) {
    return call([&] {
        const Place place = locate(address);
        const bool is_mapped = place.has_room_for(1) && place.region->kind != MemoryKind::DEVICE;
        return is_mapped ? answer(device_address, address) : cudaErrorInvalidValue;
    });
}

API cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *answer_place, const void *address) {
    return call([&] {
        const Place place = locate(address);
        cudaPointerAttributes attributes = {};
        attributes.device = cudaInvalidDeviceId;
        attributes.hostPointer = const_cast<void *>(address);
        if (place.has_room_for(1)) {
            const cudaMemoryType types[] = {cudaMemoryTypeDevice, cudaMemoryTypeManaged,
                                            cudaMemoryTypeHost};
            attributes.type = types[int(place.region->kind)];
            attributes.device = 0;
            attributes.devicePointer = const_cast<void *>(address);
        }
        if (attributes.type == cudaMemoryTypeDevice)
            attributes.hostPointer = nullptr;
        return answer(answer_place, attributes);
    });
}

// Hints about managed memory

#if CUDART_VERSION >= 13000
API cudaError_t cudaMemPrefetchAsync(const void *address, size_t size, cudaMemLocation, unsigned,
                                     cudaStream_t stream) {
    return check_managed(address, size, stream);
}

API cudaError_t cudaMemAdvise(const void *address, size_t size, cudaMemoryAdvise, cudaMemLocation) {
    return check_managed(address, size, nullptr);
}
#else
API cudaError_t cudaMemPrefetchAsync(const void *address, size_t size, int, cudaStream_t stream) {
    return check_managed(address, size, stream);
}

API cudaError_t cudaMemAdvise(const void *address, size_t size, cudaMemoryAdvise, int) {
    return check_managed(address, size, nullptr);
}

API cudaError_t cudaMemPrefetchAsync_v2(const void *address, size_t size, cudaMemLocation, unsigned,
                                        cudaStream_t stream) {
    return check_managed(address, size, stream);
}

API cudaError_t cudaMemAdvise_v2(const void *address, size_t size, cudaMemoryAdvise,
                                 cudaMemLocation) {
    return check_managed(address, size, nullptr);
}
#endif

// Copying

API cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind direction) {
    return copy_bytes(to, from, size, direction, NOT_ASYNC);
}

API cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind direction,
                                cudaStream_t stream) {
    return copy_bytes(to, from, size, direction, stream);
}

API cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                             size_t width, size_t height, cudaMemcpyKind direction) {
    return copy_box({to, to_pitch}, {from, from_pitch}, {width, height, 1}, direction, NOT_ASYNC);
}

API cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                  size_t width, size_t height, cudaMemcpyKind direction,
                                  cudaStream_t stream) {
    return copy_box({to, to_pitch}, {from, from_pitch}, {width, height, 1}, direction, stream);
}

API cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device,
                               size_t size) {
    return copy_to_peer(to, to_device, from, from_device, size, NOT_ASYNC);
}

API cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                    size_t size, cudaStream_t stream) {
    return copy_to_peer(to, to_device, from, from_device, size, stream);
}

// Setting

API cudaError_t cudaMemset(void *address, int value, size_t size) {
    return set_box({address}, value, {size, 1, 1}, NOT_ASYNC);
}

API cudaError_t cudaMemsetAsync(void *address, int value, size_t size, cudaStream_t stream) {
    return set_box({address}, value, {size, 1, 1}, stream);
}

API cudaError_t cudaMemset2D(void *address, size_t pitch, int value, size_t width, size_t height) {
    return set_box({address, pitch}, value, {width, height, 1}, NOT_ASYNC);
}

API cudaError_t cudaMemset2DAsync(void *address, size_t pitch, int value, size_t width,
                                  size_t height, cudaStream_t stream) {
    return set_box({address, pitch}, value, {width, height, 1}, stream);
}

API cudaError_t cudaMemset3D(cudaPitchedPtr box, int value, cudaExtent extent) {
    return set_box({box.ptr, box.pitch, box.pitch * box.ysize}, value, extent, NOT_ASYNC);
}

API cudaError_t cudaMemset3DAsync(cudaPitchedPtr box, int value, cudaExtent extent,
                                  cudaStream_t stream) {
    return set_box({box.ptr, box.pitch, box.pitch * box.ysize}, value, extent, stream);
}

// Symbols

API cudaError_t cudaGetSymbolAddress(void **address, const void *symbol) {
    return call_on_symbol(symbol, 0, 0,
                          [&](char *start, const Variable &) { return answer(address, start); });
}

API cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    return call_on_symbol(symbol, 0, 0, [&](char *, const Variable &variable) {
        return answer(size, variable.size);
    });
}

API cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                                   cudaMemcpyKind direction) {
    return copy_to_symbol(symbol, from, size, offset, direction, NOT_ASYNC);
}

API cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                        size_t offset, cudaMemcpyKind direction,
                                        cudaStream_t stream) {
    return copy_to_symbol(symbol, from, size, offset, direction, stream);
}

API cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                     cudaMemcpyKind direction) {
    return copy_from_symbol(to, symbol, size, offset, direction, NOT_ASYNC);
}

API cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                          cudaMemcpyKind direction, cudaStream_t stream) {
    return copy_from_symbol(to, symbol, size, offset, direction, stream);
}
