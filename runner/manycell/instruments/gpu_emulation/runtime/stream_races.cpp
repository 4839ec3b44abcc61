#include "stream_races.h"

#include <utility>

#include "access.h"
#include "memory.h"

namespace manycell::stream_races {

TitledStack Rival::describe(const char *relation) const {
    return {format("%s %s %s it", task->name, relation, name_access(access)), task->queued_at};
}

std::optional<Rival> note_access(Span span, u32 access, bool has_listened) {
    if (is_argument_memory(span.start))
        return {};
    Task &task = get_running_task();
    task.footprint.add(span, access);
    if (task.has_fenced && (access & STRONG) && (access & WRITES))
        task.may_signal_host |= find_memory_kind(span.start) != MemoryKind::DEVICE;
    for (const Task *other : task.rivals) {
        const u32 other_access = other->footprint.find_conflict(span, access);
        if (other_access && !(has_listened && other->has_fenced))
            return Rival{other, other_access};
    }
    return {};
}

void report_race(Span span, u32 access, const Rival &rival) {
    Task &task = get_running_task();
    if (std::exchange(task.has_reported_race, true))
        return;
    const std::string memory = describe_global_memory(span.start);
    report("race",
           format("data race on %s: %s %s it", memory.c_str(), task.name, name_access(access)),
           {{"", task.queued_at}, rival.describe("in another stream")});
}

void check_access(Span span, u32 access) {
    if (const auto rival = note_access(span, access, false))
        report_race(span, access, *rival);
}

void forget(Span span) {
    for (const TaskPointer &task : get_open_tasks())
        task->footprint.remove(span);
}

} // namespace manycell::stream_races
