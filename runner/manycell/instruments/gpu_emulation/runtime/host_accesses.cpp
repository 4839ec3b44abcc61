#include "host_accesses.h"

#include <sys/mman.h>

#include <algorithm>

#include "api.h"
#include "memory.h"
#include "settings.h"

namespace manycell {
namespace {

std::vector<Span> &get_guarded_spans() {
    static auto &spans = *new std::vector<Span>;
    return spans;
}

Span widen_to_pages(Span span) {
    return {span.start - u64(span.start) % PAGE_BYTES, span.end + -u64(span.end) % PAGE_BYTES};
}

void protect(Span pages, int protection) {
    mprotect(const_cast<char *>(pages.start), pages.end - pages.start, protection);
}

std::optional<stream_races::Rival> find_rival(Span span, u32 access) {
    for (const TaskPointer &task : get_open_tasks())
        if (const u32 other_access = task->footprint.find_conflict(span, access))
            return stream_races::Rival{task.get(), other_access};
    return {};
}

} // namespace

void guard_host_memory() {
    unguard_host_memory();
    // After a kernel's fault no call waits any more.
    if (!get_settings().finds_missing_waits || get_device_fault())
        return;
    for (const Span span : list_host_visible_spans())
        if (find_rival(span, WRITES))
            get_guarded_spans().push_back(widen_to_pages(span));
    for (const Span pages : get_guarded_spans())
        protect(pages, PROT_NONE);
}

void unguard_host_memory() {
    for (const Span pages : get_guarded_spans())
        protect(pages, PROT_READ | PROT_WRITE);
    get_guarded_spans().clear();
}

bool is_guarded(const char *address) {
    const auto &spans = get_guarded_spans();
    return std::any_of(spans.begin(), spans.end(),
                       [&](Span span) { return span.start <= address && address < span.end; });
}

void unguard_page(const char *address) {
    protect(widen_to_pages({address, address + 1}), PROT_READ | PROT_WRITE);
}

std::optional<stream_races::Rival> find_missing_wait(const char *address, u32 access) {
    return find_rival({address, address + 1}, access);
}

} // namespace manycell
