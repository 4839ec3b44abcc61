#include "copies.h"

#include <string.h>

#include "access.h"
#include "device_calls.h"
#include "memory.h"
#include "settings.h"

namespace manycell {
namespace {

bool is_empty(cudaExtent extent) { return !extent.width || !extent.height || !extent.depth; }

bool has_room_for_rows(Box box, cudaExtent extent) {
    return (extent.height == 1 && extent.depth == 1) || box.pitch >= extent.width;
}

// Return where the bytes of a box really start, or null if CUDA would refuse it.
char *reach_box(Box box, cudaExtent extent, bool must_be_for_device) {
    const Place place = locate(box.start);
    const u64 size =
        (extent.depth - 1) * box.slice_pitch + (extent.height - 1) * box.pitch + extent.width;
    if (place.has_room_for(size))
        return place.real;
    const bool is_hosts_own = !is_in_arena(box.start) && !(place.region && place.region->variable);
    return is_hosts_own && !must_be_for_device ? place.real : nullptr;
}

template <class Visit> void for_each_row(cudaExtent extent, Visit visit) {
    for (u64 slice = 0; slice < extent.depth; slice++)
        for (u64 row = 0; row < extent.height; row++)
            visit([=](Box box) { return slice * box.slice_pitch + row * box.pitch; });
}

void report_unset_copy(const void *from) {
    report("unset", "the host copies device memory that nothing has set",
           {{"", capture_host_stack()}, {"it was allocated", locate(from).region->allocated_at}});
}

} // namespace

cudaError_t copy_box(Box to, Box from, cudaExtent extent, cudaMemcpyKind direction) {
    if (unsigned(direction) > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (is_empty(extent))
        return cudaSuccess;
    if (!has_room_for_rows(to, extent) || !has_room_for_rows(from, extent))
        return cudaErrorInvalidPitchValue;
    const bool is_on_device = direction == cudaMemcpyDeviceToDevice;
    char *target = reach_box(to, extent, is_on_device || direction == cudaMemcpyHostToDevice);
    const char *source =
        reach_box(from, extent, is_on_device || direction == cudaMemcpyDeviceToHost);
    if (!target || !source)
        return cudaErrorInvalidValue;

    flush_kernel_output();
    const bool finds_unset =
        get_settings().finds_unset && is_device_pointer(from.start) && !is_device_pointer(to.start);
    bool has_unset = false;
    for_each_row(extent, [&](auto find_offset) {
        has_unset |= finds_unset && has_unset_part(source + find_offset(from), extent.width);
        memmove(target + find_offset(to), source + find_offset(from), extent.width);
    });
    if (has_unset)
        report_unset_copy(from.start);
    return cudaSuccess;
}

cudaError_t set_box(Box box, int value, cudaExtent extent) {
    if (is_empty(extent))
        return cudaSuccess;
    char *target = reach_box(box, extent, true);
    if (!target || !has_room_for_rows(box, extent))
        return cudaErrorInvalidValue;
    for_each_row(extent,
                 [&](auto find_offset) { memset(target + find_offset(box), value, extent.width); });
    return cudaSuccess;
}

} // namespace manycell
