// Explaining a segmentation fault whose address is one of the emulator's, or is guarded.
#pragma once

#include "../device/abi.h"

namespace manycell {

void watch_for_bad_addresses(u64 arena_start);

} // namespace manycell
