// The parts of the C library that kernels can call.
#pragma once

namespace manycell {

// Write what kernels have printed. As on a GPU, that happens when the host next waits for them.
void flush_kernel_output();

} // namespace manycell
