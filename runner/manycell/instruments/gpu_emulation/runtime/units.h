// The kernels and the variables of the loaded binaries.
#pragma once

#include <string>

#include "../device/abi.h"

namespace manycell {

constexpr u64 USUAL_SHARED_LIMIT = 48 << 10;

struct LoadedKernel {
    // Both are null for a kernel that nvcc itself has compiled.
    const Unit *unit;
    const Kernel *kernel;
    u64 static_shared_size;
    u64 dynamic_shared_limit;
};

// These take the address by which the host knows the kernel or the variable. They return null for
// any other.
LoadedKernel *find_kernel(const void *host_address);
const Variable *find_variable(const void *host_address);

// Return the __shared__ variable at an address, or else the one before it. It may be null.
const Variable *find_shared_variable(const void *address);

// Return the device's compute capability as a number such as 75.
u64 get_architecture();

// Return a variable's name as the source has it.
std::string name_variable(const Variable &variable);

} // namespace manycell
