// Finding races between tasks that nothing puts in order, by the footprint of each.
#pragma once

#include <optional>

#include "tasks.h"

namespace manycell::stream_races {

// An open task, and its access to some bytes.
struct Rival {
    const Task *task;
    u32 access;

    // Return where the task was queued, under a title such as "a copy in another stream reads it".
    TitledStack describe(const char *relation) const;
};

// Record an access of the running task, and return one of another task that races with it.
// `has_listened` is whether the task has read a flag, which another may have set after a fence.
std::optional<Rival> note_access(Span span, u32 access, bool has_listened);

// These are for a task that is no kernel. Only its first race is reported.
void report_race(Span span, u32 access, const Rival &rival);
void check_access(Span span, u32 access);

// Let no earlier access to these bytes race with a later one.
void forget(Span span);

} // namespace manycell::stream_races
