// The checks of an access that device code does not make on its own.
#pragma once

#include "grid.h"

namespace manycell {

// Return a text such as "the __shared__ variable `tile`", for an address that a kernel may use.
std::string describe_memory(const Launch &launch, const void *address);
std::string describe_global_memory(const void *address);

// Return whether some bytes have a part that still has the fill of new memory.
bool has_unset_part(const char *bytes, u64 size);

// For the runtime's own reads on behalf of a kernel.
template <class T> const T *reach_for_reading(const T *address) {
    return static_cast<T *>(
        manycell_check_access(const_cast<T *>(address), sizeof(T), READS, 1, nullptr));
}

} // namespace manycell
