// Copying and setting memory for the runtime API.
#pragma once

#include <optional>

#include "api.h"

namespace manycell {

// Rows of bytes in memory, `pitch` bytes apart, in slices that are `slice_pitch` bytes apart.
struct Box {
    const void *start;
    u64 pitch = 0, slice_pitch = 0;
};

// The form of a call: `cudaMemcpy` has no stream, and `cudaMemcpyAsync` has one.
using AsyncIn = std::optional<cudaStream_t>;
constexpr std::nullopt_t NOT_ASYNC = std::nullopt;

// These do all of a call. `extent.width` counts bytes.
cudaError_t copy_box(Box to, Box from, cudaExtent extent, cudaMemcpyKind direction, AsyncIn stream);
cudaError_t copy_bytes(void *to, const void *from, u64 size, cudaMemcpyKind direction,
                       AsyncIn stream);
cudaError_t set_box(Box box, int value, cudaExtent extent, AsyncIn stream);

} // namespace manycell
