// Finding the line at which the host uses memory before it has waited for a task that uses it too.
//
// The pages of such memory are protected, so that the host's access is a segmentation fault. That
// makes a system call on them fail, so it needs the setting `finds_missing_waits`.
#pragma once

#include "stream_races.h"

namespace manycell {

// Protect the managed and pinned memory that open tasks have used, and no other.
void guard_host_memory();
void unguard_host_memory();

bool is_guarded(const char *address);
// Let the host go on with an access that has turned out to be harmless.
void unguard_page(const char *address);

// Return the task that the host should have waited for before an access, if there is one.
std::optional<stream_races::Rival> find_missing_wait(const char *address, u32 access);

} // namespace manycell
