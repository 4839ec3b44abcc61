// The runtime API's arrays, and its copies in three dimensions.
#include <algorithm>
#include <set>

#include "arrays.h"
#include "copies.h"
#include "memory.h"
#include "tasks.h"

using namespace manycell;

namespace {

std::set<cudaArray_const_t> &get_arrays() {
    static auto &arrays = *new std::set<cudaArray_const_t>;
    return arrays;
}

// Return the size with a width in bytes, and without a 0.
cudaExtent measure(const cudaArray &array) {
    const cudaExtent extent = array.extent;
    return {extent.width * measure_element(array.format), std::max<size_t>(extent.height, 1),
            std::max<size_t>(extent.depth, 1)};
}

// Return a part of an array, whose x and width count bytes. Its start is null if there is none
// such.
Box find_box(cudaArray_const_t array, cudaPos at, cudaExtent extent) {
    if (!is_array(array))
        return {nullptr, extent.width};
    const cudaExtent whole = measure(*array);
    const u64 slice_pitch = whole.width * whole.height;
    if (at.x + extent.width > whole.width || at.y + extent.height > whole.height ||
        at.z + extent.depth > whole.depth)
        return {nullptr, extent.width};
    return {array->data + at.x + at.y * whole.width + at.z * slice_pitch, whole.width, slice_pitch};
}

Box find_box(cudaPitchedPtr memory, cudaPos at) {
    const u64 slice_pitch = memory.pitch * memory.ysize;
    return {static_cast<char *>(memory.ptr) + at.x + at.y * memory.pitch + at.z * slice_pitch,
            memory.pitch, slice_pitch};
}

// The old functions take an array for one run of bytes.
char *find_byte(cudaArray_const_t array, size_t x, size_t y) {
    return const_cast<char *>(
        static_cast<const char *>(find_box(array, {x, y, 0}, {0, 1, 1}).start));
}

cudaError_t copy_3d(const cudaMemcpy3DParms *copy, AsyncIn stream) {
    return call([&] {
        if (!copy)
            return cudaErrorInvalidValue;
        // Where an array takes part, the width counts its elements, and so does its own x.
        const cudaArray_const_t array = copy->srcArray ? copy->srcArray : copy->dstArray;
        const u64 element = is_array(array) ? measure_element(array->format) : 1;
        const cudaExtent extent = {copy->extent.width * element, copy->extent.height,
                                   copy->extent.depth};
        auto find_side = [&](cudaArray_const_t side, cudaPitchedPtr memory, cudaPos at) {
            return side ? find_box(side, {at.x * element, at.y, at.z}, extent)
                        : find_box(memory, at);
        };
        return copy_box(find_side(copy->dstArray, copy->dstPtr, copy->dstPos),
                        find_side(copy->srcArray, copy->srcPtr, copy->srcPos), extent, copy->kind,
                        stream);
    });
}

cudaError_t copy_to_array(cudaArray_t to, cudaPos at, Box from, cudaExtent extent,
                          cudaMemcpyKind direction, AsyncIn stream) {
    return call(
        [&] { return copy_box(find_box(to, at, extent), from, extent, direction, stream); });
}

cudaError_t copy_from_array(Box to, cudaArray_const_t from, cudaPos at, cudaExtent extent,
                            cudaMemcpyKind direction, AsyncIn stream) {
    return call(
        [&] { return copy_box(to, find_box(from, at, extent), extent, direction, stream); });
}

} // namespace

bool manycell::is_array(cudaArray_const_t array) { return get_arrays().count(array); }

API cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                cudaChannelFormatKind kind) {
    return {x, y, z, w, kind};
}

API cudaError_t cudaMalloc3DArray(cudaArray_t *place, const cudaChannelFormatDesc *format,
                                  cudaExtent extent, unsigned flags) {
    return call([&] {
        if (!place || !format || !extent.width)
            return cudaErrorInvalidValue;
        if (!measure_element(*format))
            return cudaErrorInvalidChannelDescriptor;
        cudaArray array = {*format, extent, flags, nullptr};
        const cudaExtent size = measure(array);
        array.data = static_cast<char *>(
            allocate(size.width * size.height * size.depth, MemoryKind::DEVICE));
        if (!array.data)
            return cudaErrorMemoryAllocation;
        *place = new cudaArray(array);
        get_arrays().insert(*place);
        return cudaSuccess;
    });
}

API cudaError_t cudaMallocArray(cudaArray_t *place, const cudaChannelFormatDesc *format,
                                size_t width, size_t height, unsigned flags) {
    return cudaMalloc3DArray(place, format, {width, height, 0}, flags);
}

API cudaError_t cudaFreeArray(cudaArray_t array) {
    return call([&] {
        if (!array)
            return cudaSuccess;
        if (!get_arrays().erase(array))
            return cudaErrorInvalidValue;
        wait_for_device();
        release(array->data);
        delete array;
        return cudaSuccess;
    });
}

API cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *format, cudaArray_const_t array) {
    return call(
        [&] { return is_array(array) ? answer(format, array->format) : cudaErrorInvalidValue; });
}

API cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc *format, cudaExtent *extent, unsigned *flags,
                                 cudaArray_t array) {
    return call([&] {
        if (!is_array(array))
            return cudaErrorInvalidValue;
        if (format)
            *format = array->format;
        if (extent)
            *extent = array->extent;
        if (flags)
            *flags = array->flags;
        return cudaSuccess;
    });
}

API cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *copy) { return copy_3d(copy, NOT_ASYNC); }

API cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, cudaStream_t stream) {
    return copy_3d(copy, stream);
}

API cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from,
                                    size_t pitch, size_t width, size_t height,
                                    cudaMemcpyKind direction) {
    return copy_to_array(to, {x, y, 0}, {from, pitch}, {width, height, 1}, direction, NOT_ASYNC);
}

API cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                         size_t pitch, size_t width, size_t height,
                                         cudaMemcpyKind direction, cudaStream_t stream) {
    return copy_to_array(to, {x, y, 0}, {from, pitch}, {width, height, 1}, direction, stream);
}

API cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                      size_t y, size_t width, size_t height,
                                      cudaMemcpyKind direction) {
    return copy_from_array({to, pitch}, from, {x, y, 0}, {width, height, 1}, direction, NOT_ASYNC);
}

API cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                           size_t y, size_t width, size_t height,
                                           cudaMemcpyKind direction, cudaStream_t stream) {
    return copy_from_array({to, pitch}, from, {x, y, 0}, {width, height, 1}, direction, stream);
}

API cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t size,
                                  cudaMemcpyKind direction) {
    return call([&] { return cudaMemcpy(find_byte(to, x, y), from, size, direction); });
}

API cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y,
                                    size_t size, cudaMemcpyKind direction) {
    return call([&] { return cudaMemcpy(to, find_byte(from, x, y), size, direction); });
}
