// Telling manycell what the emulator has found. reports.py reads the files.
#pragma once

#include <string>
#include <vector>

#include "../device/abi.h"

namespace manycell {

// Return addresses, innermost first.
using Stack = std::vector<void *>;

struct TitledStack {
    std::string title;
    Stack stack;
};

// Add a report to this process's file, and print its message. The first stack is of the fault.
void report(const char *kind, const std::string &message, const std::vector<TitledStack> &stacks);

// Leave an empty file of this name among the reports.
void leave_mark(const char *name);

Stack capture_host_stack();

std::string format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));

// Return "reads" or "writes".
inline const char *name_access(u32 access) { return access & WRITES ? "writes" : "reads"; }

// Return "1 byte" or "4 bytes".
std::string count_bytes(u64 count);

} // namespace manycell
