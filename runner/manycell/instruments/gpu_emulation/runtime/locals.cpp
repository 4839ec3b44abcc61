#include "locals.h"

#include "nearest.h"

namespace manycell {

void Locals::add(Local local, u64 gap) {
    char *low = local.start - gap;
    auto first = locals_.lower_bound(low);
    if (first != locals_.begin() && std::prev(first)->first + std::prev(first)->second.size > low)
        --first;
    const auto last = locals_.lower_bound(local.start + local.size + gap);
    // Usually the thread before has had the same variable there, and no other.
    const bool has_same_place =
        first != last && std::next(first) == last && first->first == local.start;
    if (!has_same_place)
        locals_.erase(first, last);
    locals_[local.start] = local;
}

Local Locals::find_nearest(char *address) const {
    const auto nearest = manycell::find_nearest(locals_, address);
    return nearest == locals_.end() ? Local{address, 0} : nearest->second;
}

} // namespace manycell
