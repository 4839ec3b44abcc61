// How the emulator is to run. files.py writes the file that this comes from.
#pragma once

#include <string>

#include "../device/abi.h"

namespace manycell {

struct Settings {
    u32 cores = 1;
    // The byte with which device memory and shared memory start.
    u8 fill = 0xff;
    // Whether the last thread of a block runs first, and the last of a few blocks.
    bool reverses_order = false;
    // Whether launches and copies run only when the host waits for them.
    bool runs_late = false;
    bool finds_overruns = false;
    bool finds_races = false;
    // Whether to report each use of memory that still has the fill.
    bool finds_unset = false;
    // Whether to end the process when the host uses a task's memory without having waited for it.
    // This needs `finds_races`.
    bool finds_missing_waits = false;

    bool checks_each_access() const { return finds_overruns || finds_races || finds_unset; }
};

const Settings &get_settings();

// Return the path of a file beside the emulator's library.
std::string find_own_file(const char *name);

} // namespace manycell
