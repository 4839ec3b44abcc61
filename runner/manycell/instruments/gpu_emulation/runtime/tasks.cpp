#include "tasks.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>
#include <utility>

#include "api.h"
#include "device_calls.h"
#include "host_accesses.h"
#include "settings.h"

// Between calls of these, ThreadSanitizer ignores a thread's reads as well as its writes.
extern "C" __attribute__((weak, visibility("default"))) void AnnotateIgnoreWritesBegin(const char *,
                                                                                       int);
extern "C" __attribute__((weak, visibility("default"))) void AnnotateIgnoreWritesEnd(const char *,
                                                                                     int);

namespace manycell {
namespace {

using Clock = std::chrono::steady_clock;

// With more, the host waits for the oldest, as it does when a GPU's queue is full.
constexpr u64 MOST_OPEN_TASKS = 256;
// The host may also wait by watching memory. So late tasks run once it has queued none for some
// time, which gets shorter whenever that happens.
constexpr std::chrono::milliseconds LONGEST_DELAY(1000), SHORTEST_DELAY(5);

struct Queue {
    std::deque<TaskPointer> open_tasks;
    Task *running_task = nullptr;
    Clock::time_point last_queued;
    std::chrono::milliseconds delay = LONGEST_DELAY;
    bool has_timer = false;
};

Queue &get_queue() {
    static Queue &queue = *new Queue;
    return queue;
}

// Return the open tasks that the next one in a stream must directly follow.
std::vector<TaskPointer> list_predecessors(Stream stream) {
    const auto &tasks = get_queue().open_tasks;
    std::vector<TaskPointer> predecessors;
    for (auto task = tasks.rbegin(); task != tasks.rend(); ++task) {
        const Stream other = (*task)->stream;
        const bool is_same = other.number == stream.number;
        const bool has_default = stream.number == 0 || other.number == 0;
        if (is_same || (has_default && stream.is_blocking && other.is_blocking))
            predecessors.push_back(*task);
        if (is_same)
            break;
    }
    return predecessors;
}

void collect_ancestors(const Task &task, std::set<const Task *> &ancestors) {
    for (const TaskPointer &predecessor : task.predecessors)
        if (ancestors.insert(predecessor.get()).second)
            collect_ancestors(*predecessor, ancestors);
}

std::vector<const Task *> list_rivals(const Task &task) {
    std::set<const Task *> ancestors;
    collect_ancestors(task, ancestors);
    for (const TaskPointer &other : get_queue().open_tasks)
        if (other->may_signal_host && ancestors.insert(other.get()).second)
            collect_ancestors(*other, ancestors);
    std::vector<const Task *> rivals;
    for (const TaskPointer &other : get_queue().open_tasks)
        if (other->has_run && !other->is_awaited && !ancestors.count(other.get()))
            rivals.push_back(other.get());
    return rivals;
}

void mark_awaited(Task &task) {
    task.is_awaited = true;
    for (const TaskPointer &predecessor : std::exchange(task.predecessors, {}))
        mark_awaited(*predecessor);
}

// Run a task and all that it must follow. Of two that may go in any order, the later goes first.
void run_task(Task &task) {
    if (task.has_run)
        return;
    for (const TaskPointer &predecessor : task.predecessors)
        run_task(*predecessor);
    if (task.work && !get_device_fault()) {
        if (get_settings().finds_races)
            task.rivals = list_rivals(task);
        unguard_host_memory();
        get_queue().running_task = &task;
        std::exchange(task.work, nullptr)();
        get_queue().running_task = nullptr;
    }
    task.has_run = true;
}

void run_all_tasks() {
    const auto &tasks = get_queue().open_tasks;
    for (auto task = tasks.rbegin(); task != tasks.rend(); ++task)
        run_task(**task);
}

void close_awaited_tasks() {
    auto &tasks = get_queue().open_tasks;
    auto is_awaited = [](const TaskPointer &task) { return task->is_awaited; };
    tasks.erase(std::remove_if(tasks.begin(), tasks.end(), is_awaited), tasks.end());
    guard_host_memory();
}

// ThreadSanitizer would see this thread's copies, but not the flag that a kernel sets after them.
void run_all_tasks_unseen() {
    if (AnnotateIgnoreWritesBegin)
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    run_all_tasks();
    if (AnnotateIgnoreWritesEnd)
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

// This is the timer's thread. It ends once no task is left to run.
void run_tasks_when_host_is_idle() {
    Queue &queue = get_queue();
    while (true) {
        std::this_thread::sleep_for(SHORTEST_DELAY);
        const std::lock_guard lock(get_api_mutex());
        auto has_run = [](const TaskPointer &task) { return task->has_run; };
        if (!std::all_of(queue.open_tasks.begin(), queue.open_tasks.end(), has_run)) {
            if (Clock::now() - queue.last_queued < queue.delay)
                continue;
            queue.delay = std::max(queue.delay / 2, SHORTEST_DELAY);
            run_all_tasks_unseen();
        }
        queue.has_timer = false;
        return;
    }
}

void start_timer() {
    Queue &queue = get_queue();
    queue.last_queued = Clock::now();
    if (!std::exchange(queue.has_timer, true))
        std::thread(run_tasks_when_host_is_idle).detach();
}

} // namespace

TaskPointer queue_task(cudaStream_t handle, const char *name, std::function<void()> work,
                       const TaskPointer &event) {
    auto &tasks = get_queue().open_tasks;
    if (tasks.size() >= MOST_OPEN_TASKS)
        wait_for_task(TaskPointer(tasks.front()));
    const Stream stream = identify_stream(handle);
    const auto task =
        std::make_shared<Task>(Task{stream, name, std::move(work), list_predecessors(stream)});
    if (event)
        task->predecessors.push_back(event);
    if (get_settings().finds_races)
        task->queued_at = capture_host_stack();
    tasks.push_back(task);
    if (get_settings().runs_late)
        start_timer();
    else
        run_task(*task);
    close_awaited_tasks();
    return task;
}

void wait_for_task(const TaskPointer &task) {
    run_task(*task);
    mark_awaited(*task);
    close_awaited_tasks();
    flush_kernel_output();
}

void wait_for_stream(cudaStream_t stream) { wait_for_task(queue_task(stream, "a wait", nullptr)); }

void wait_for_device() {
    finish_tasks();
    flush_kernel_output();
}

void finish_tasks() {
    run_all_tasks();
    for (const TaskPointer &task : get_queue().open_tasks)
        mark_awaited(*task);
    close_awaited_tasks();
}

Task &get_running_task() { return *get_queue().running_task; }

bool is_running_out_of_turn() {
    const auto &tasks = get_queue().open_tasks;
    const auto first_unfinished = std::find_if(
        tasks.begin(), tasks.end(), [](const TaskPointer &task) { return !task->has_run; });
    return first_unfinished->get() != get_queue().running_task;
}

const std::deque<TaskPointer> &get_open_tasks() { return get_queue().open_tasks; }

} // namespace manycell
