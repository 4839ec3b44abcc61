// CUDA's arrays, which textures and surfaces are made of. Here they are plain rows of elements.
#pragma once

#include "api.h"

struct cudaArray {
    cudaChannelFormatDesc format;
    // As the program has given it: an unused dimension is 0.
    cudaExtent extent;
    unsigned flags;
    // A device pointer.
    char *data;
};

namespace manycell {

bool is_array(cudaArray_const_t array);

inline u64 measure_element(const cudaChannelFormatDesc &format) {
    return (format.x + format.y + format.z + format.w) / 8;
}

} // namespace manycell
