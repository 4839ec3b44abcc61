#include "stream_races.h"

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
        task.has_signalled_host |= find_memory_kind(span.start) != MemoryKind::DEVICE;
    for (const Task *other : task.rivals) {
        const u32 other_access = other->footprint.find_conflict(span, access);
        if (other_access && !(has_listened && other->has_fenced))
            return Rival{other, other_access};
    }
    return {};
}

void forget(Span span) {
    for (const TaskPointer &task : get_open_tasks())
        task->footprint.remove(span);
}

} // namespace manycell::stream_races
