// The local variables to which a kernel has pointers that the translation cannot follow.
#pragma once

#include <map>

#include "../device/abi.h"

namespace manycell {

struct Local {
    char *start;
    u64 size;
};

// A variable stays listed until another takes its place.
class Locals {
  public:
    // `gap` is the number of unused bytes on each side of the variable.
    void add(Local local, u64 gap);
    void clear() { locals_.clear(); }

    // Return the variable that an address is in, or else the nearest. Without any, its size is 0.
    Local find_nearest(char *address) const;

  private:
    std::map<char *, Local> locals_;
};

} // namespace manycell
