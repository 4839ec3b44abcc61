#include "locals.h"

namespace manycell {

void Locals::add(Local local, u64 gap) {
    auto first = sizes_.lower_bound(local.start - gap);
    if (first != sizes_.begin() &&
        std::prev(first)->first + std::prev(first)->second > local.start - gap)
        --first;
    const auto last = sizes_.lower_bound(local.start + local.size + gap);
    // Usually the thread before has had the same variable there.
    if (first != last && std::next(first) == last && first->first == local.start) {
        first->second = local.size;
        return;
    }
    sizes_.erase(first, last);
    sizes_[local.start] = local.size;
}

Local Locals::find_nearest(const char *address) const {
    if (sizes_.empty())
        return {address, 0};
    const auto after = sizes_.upper_bound(address);
    if (after == sizes_.begin())
        return {after->first, after->second};
    const auto [start, size] = *std::prev(after);
    const bool is_nearer_to_next =
        after != sizes_.end() && after->first - address < address - (start + size);
    return is_nearer_to_next ? Local{after->first, after->second} : Local{start, size};
}

} // namespace manycell
