#include "footprint.h"

#include <algorithm>

namespace manycell {
namespace {

// Beyond this, the accesses of one kind are forgotten.
constexpr u64 MOST_SPANS = 1 << 14;

} // namespace

void Footprint::add(Span span, u32 access) {
    Spans &spans = spans_by_access_[access];
    if (spans.size() >= MOST_SPANS)
        spans.clear();
    auto next = spans.upper_bound(span.start);
    const bool continues_one = next != spans.begin() && std::prev(next)->second >= span.start;
    const auto own =
        continues_one ? std::prev(next) : spans.emplace_hint(next, span.start, span.end);
    own->second = std::max(own->second, span.end);
    for (; next != spans.end() && next->first <= own->second; next = spans.erase(next))
        own->second = std::max(own->second, next->second);
}

void Footprint::remove(Span span) {
    for (auto &[access, spans] : spans_by_access_) {
        auto after = spans.lower_bound(span.end);
        while (after != spans.begin() && std::prev(after)->second > span.start) {
            const auto [start, end] = *std::prev(after);
            spans.erase(start);
            if (start < span.start)
                spans[start] = span.start;
            if (end > span.end)
                spans[span.end] = end;
            after = spans.lower_bound(span.end);
        }
    }
}

u32 Footprint::find_conflict(Span span, u32 access) const {
    for (const auto &[own_access, spans] : spans_by_access_) {
        const auto after = spans.lower_bound(span.end);
        const bool overlaps = after != spans.begin() && std::prev(after)->second > span.start;
        if (overlaps && are_in_conflict(access, own_access))
            return own_access;
    }
    return 0;
}

} // namespace manycell
