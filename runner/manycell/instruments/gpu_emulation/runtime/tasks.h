// The work in CUDA's streams: what each task must follow, and when it runs.
//
// A task usually runs as soon as it is queued. With the setting `runs_late` it runs only when the
// host waits for it. A correct program cannot tell the two apart.
//
// All of this needs the API's mutex.
#pragma once

#include <driver_types.h>

#include <deque>
#include <functional>
#include <memory>

#include "footprint.h"
#include "reports.h"

namespace manycell {

struct Stream {
    // It is 0 for the default stream, and is never used twice.
    u64 number;
    // Whether its tasks and those of the default stream wait for each other.
    bool is_blocking;
};

struct Task;
using TaskPointer = std::shared_ptr<Task>;

// A launch, a copy, or a mark in a stream.
struct Task {
    Stream stream;
    // Such as "a copy".
    const char *name;
    std::function<void()> work;
    std::vector<TaskPointer> predecessors;
    bool has_run = false;
    // Whether the host knows that it has ended.
    bool is_awaited = false;

    // The rest is kept only while the runtime looks for races.
    Stack queued_at = {};
    Footprint footprint = {};
    bool has_fenced = false;
    bool has_reported_race = false;
    // Whether it has written what may be a flag, by which the host learns of its end.
    bool may_signal_host = false;
    // While it runs: the earlier tasks that on a GPU might not have ended yet.
    std::vector<const Task *> rivals = {};
};

// Return what a valid handle stands for.
Stream identify_stream(cudaStream_t handle);

// Add a task to a stream. It also follows `event`, if that is not null.
TaskPointer queue_task(cudaStream_t stream, const char *name, std::function<void()> work,
                       const TaskPointer &event = nullptr);

void wait_for_task(const TaskPointer &task);
void wait_for_stream(cudaStream_t stream);
void wait_for_device();
// The same, but what the kernels have printed stays unwritten.
void finish_tasks();

Task &get_running_task();
// Return whether the running task has overtaken one that was queued before it.
bool is_running_out_of_turn();
// Return the tasks that the host has not waited for, oldest first.
const std::deque<TaskPointer> &get_open_tasks();

} // namespace manycell
