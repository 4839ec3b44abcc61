// Choosing the object that a stray address was most likely meant for.
#pragma once

#include <iterator>

namespace manycell {

// Return the entry that an address is in, or else the nearest, or `end()` if there is none.
// `objects` maps the start of each to something with a `size`.
template <class Map> auto find_nearest(const Map &objects, char *address) {
    const auto after = objects.upper_bound(address);
    if (after == objects.begin())
        return after;
    const auto before = std::prev(after);
    const char *gap_start = before->first + before->second.size;
    const bool is_nearer_to_next =
        after != objects.end() && after->first - address < address - gap_start;
    return is_nearer_to_next ? after : before;
}

} // namespace manycell
