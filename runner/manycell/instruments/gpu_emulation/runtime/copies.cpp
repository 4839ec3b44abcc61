#include "copies.h"

#include <string.h>

#include "access.h"
#include "memory.h"
#include "settings.h"
#include "stream_races.h"

namespace manycell {
namespace {

// An asynchronous copy takes so much of the host's own memory along. With more, the host waits.
constexpr u64 MOST_STAGED_BYTES = 1 << 20;
constexpr u64 LARGEST_FLAG = 8;

// A box whose bytes are known to exist.
struct Side {
    Box box;
    char *real;
    // There is none for the host's own memory, which CUDA calls pageable.
    std::optional<MemoryKind> kind;

    char *find_row(u64 slice, u64 row) const {
        return real + slice * box.slice_pitch + row * box.pitch;
    }
};

bool is_empty(cudaExtent extent) { return !extent.width || !extent.height || !extent.depth; }

bool has_room_for_rows(Box box, cudaExtent extent) {
    return (extent.height == 1 && extent.depth == 1) || box.pitch >= extent.width;
}

u64 measure_box(Box box, cudaExtent extent) {
    return (extent.depth - 1) * box.slice_pitch + (extent.height - 1) * box.pitch + extent.width;
}

// Return a side whose `real` is null if CUDA would refuse the box.
Side reach_box(Box box, cudaExtent extent, bool must_be_for_device) {
    const Place place = locate(box.start);
    if (place.has_room_for(measure_box(box, extent)))
        return {box, place.real, place.region->kind};
    const bool is_hosts_own = !is_in_arena(box.start) && !(place.region && place.region->variable);
    return {box, is_hosts_own && !must_be_for_device ? place.real : nullptr, std::nullopt};
}

bool is_checked(const Side &side) { return get_settings().finds_races && side.kind; }

// Call `write`, which sets a row. That is no race if it changes nothing.
template <class Write> void write_row(const Side &side, char *row, u64 size, Write write) {
    const Span span = {row, row + size};
    const auto rival =
        is_checked(side) ? stream_races::note_access(span, WRITES, false) : std::nullopt;
    const std::string old_bytes(row, rival ? size : 0);
    write();
    if (rival && memcmp(row, old_bytes.data(), size) != 0)
        stream_races::report_race(span, WRITES, *rival);
    else if (rival)
        stream_races::forget(span);
}

void copy_rows(const Side &to, const Side &from, cudaExtent extent) {
    const bool finds_unset = get_settings().finds_unset && is_device_pointer(from.box.start) &&
                             !is_device_pointer(to.box.start);
    bool has_unset = false;
    for (u64 slice = 0; slice < extent.depth; slice++) {
        for (u64 row = 0; row < extent.height; row++) {
            char *target = to.find_row(slice, row);
            const char *source = from.find_row(slice, row);
            has_unset |= finds_unset && has_unset_part(source, extent.width);
            if (is_checked(from))
                stream_races::check_access({source, source + extent.width}, READS);
            write_row(to, target, extent.width, [&] { memmove(target, source, extent.width); });
        }
    }
    get_running_task().may_signal_host =
        to.kind == MemoryKind::PINNED && measure_box(to.box, extent) <= LARGEST_FLAG;
    if (has_unset)
        report("unset", "the host copies device memory that nothing has set",
               {{"", get_running_task().queued_at},
                {"it was allocated", locate(from.box.start).region->allocated_at}});
}

void set_rows(const Side &side, int value, cudaExtent extent) {
    for (u64 slice = 0; slice < extent.depth; slice++) {
        for (u64 row = 0; row < extent.height; row++) {
            char *target = side.find_row(slice, row);
            write_row(side, target, extent.width, [&] { memset(target, value, extent.width); });
        }
    }
}

// This follows "API synchronization behavior" in CUDA's manual. Where that leaves it open, it
// waits.
bool must_host_wait(const Side &to, const Side &from, cudaExtent extent, bool is_async) {
    if (!is_async)
        return to.kind != MemoryKind::DEVICE || from.kind != MemoryKind::DEVICE;
    auto is_on_host = [](const Side &side) {
        return !side.kind || side.kind == MemoryKind::PINNED;
    };
    return !to.kind || (is_on_host(to) && is_on_host(from)) ||
           (!from.kind && measure_box(from.box, extent) > MOST_STAGED_BYTES);
}

void queue_copy(const Side &to, const Side &from, cudaExtent extent, AsyncIn stream) {
    const cudaStream_t handle = stream.value_or(nullptr);
    if (must_host_wait(to, from, extent, stream.has_value())) {
        wait_for_task(queue_task(handle, "a copy", [=] { copy_rows(to, from, extent); }));
    } else if (from.kind) {
        queue_task(handle, "a copy", [=] { copy_rows(to, from, extent); });
    } else {
        std::string staged(from.real, measure_box(from.box, extent));
        queue_task(handle, "a copy", [=]() mutable {
            copy_rows(to, {from.box, staged.data(), std::nullopt}, extent);
        });
    }
}

} // namespace

cudaError_t copy_box(Box to, Box from, cudaExtent extent, cudaMemcpyKind direction,
                     AsyncIn stream) {
    return call_in_stream(stream.value_or(nullptr), [&] {
        if (unsigned(direction) > cudaMemcpyDefault)
            return cudaErrorInvalidMemcpyDirection;
        if (is_empty(extent))
            return cudaSuccess;
        if (!has_room_for_rows(to, extent) || !has_room_for_rows(from, extent))
            return cudaErrorInvalidPitchValue;
        const bool is_on_device = direction == cudaMemcpyDeviceToDevice;
        const Side target =
            reach_box(to, extent, is_on_device || direction == cudaMemcpyHostToDevice);
        const Side source =
            reach_box(from, extent, is_on_device || direction == cudaMemcpyDeviceToHost);
        if (!target.real || !source.real)
            return cudaErrorInvalidValue;
        queue_copy(target, source, extent, stream);
        return cudaSuccess;
    });
}

cudaError_t copy_bytes(void *to, const void *from, u64 size, cudaMemcpyKind direction,
                       AsyncIn stream) {
    return copy_box({to}, {from}, {size, 1, 1}, direction, stream);
}

cudaError_t set_box(Box box, int value, cudaExtent extent, AsyncIn stream) {
    return call_in_stream(stream.value_or(nullptr), [&] {
        if (is_empty(extent))
            return cudaSuccess;
        const Side side = reach_box(box, extent, true);
        if (!side.real || !has_room_for_rows(box, extent))
            return cudaErrorInvalidValue;
        const TaskPointer task = queue_task(stream.value_or(nullptr), "a memset",
                                            [=] { set_rows(side, value, extent); });
        if (!stream && side.kind != MemoryKind::DEVICE)
            wait_for_task(task);
        return cudaSuccess;
    });
}

} // namespace manycell
