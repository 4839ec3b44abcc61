// Copying and setting memory for the runtime API.
#pragma once

#include "api.h"

namespace manycell {

// Rows of bytes in memory, `pitch` bytes apart, in slices that are `slice_pitch` bytes apart.
struct Box {
    const void *start;
    u64 pitch = 0, slice_pitch = 0;
};

// `extent.width` counts bytes.
cudaError_t copy_box(Box to, Box from, cudaExtent extent, cudaMemcpyKind direction);
cudaError_t set_box(Box box, int value, cudaExtent extent);

} // namespace manycell
