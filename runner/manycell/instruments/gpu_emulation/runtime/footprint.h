// The bytes that one launch or copy has read and written.
#pragma once

#include <map>

#include "../device/abi.h"

namespace manycell {

// The bytes from `start` up to `end`, at the addresses at which they really are.
struct Span {
    const char *start, *end;
};

// The usual loop around atomicCAS starts with a plain read, and copes with any value.
inline bool is_guess_for_compare(u32 access, u32 other_access) {
    return access == READS && (other_access & COMPARES);
}

// Return whether two accesses to the same byte race, unless something puts them in order.
inline bool are_in_conflict(u32 access, u32 other_access) {
    return ((access | other_access) & WRITES) && !((access & STRONG) && (other_access & STRONG)) &&
           !is_guess_for_compare(access, other_access) &&
           !is_guess_for_compare(other_access, access);
}

class Footprint {
  public:
    void add(Span span, u32 access);
    void remove(Span span);
    // Return the kind of an access to these bytes that is in conflict with the given one, or 0.
    u32 find_conflict(Span span, u32 access) const;

  private:
    // The end of each span, by its start. No two touch each other.
    using Spans = std::map<const char *, const char *>;

    std::map<u32, Spans> spans_by_access_;
};

} // namespace manycell
