// Stacks for the threads of a block, and switching between them. This is for x86-64.
#pragma once

#include <vector>

#include "../device/abi.h"

// Save the running fiber's registers on its stack and its stack pointer in `save`, and go on with
// the fiber that has the stack pointer `load`.
extern "C" void manycell_switch_fiber(void **save, void *load);

namespace manycell {

constexpr u32 MOST_THREADS = 1024;

class FiberStacks {
  public:
    FiberStacks();

    // Return the number of a stack that is not in use.
    u32 take();
    void give_back(u32 stack) { unused_.push_back(stack); }
    void give_back_all();

    // Return the stack pointer of a new fiber that calls a function, which must not return.
    void *prepare(u32 stack, void (*function)()) const;

    bool is_on_stack(const void *address, u32 stack) const;
    bool is_on_any_stack(const void *address) const;

  private:
    char *start_;
    u32 mapped_count_ = 0;
    std::vector<u32> unused_;
};

} // namespace manycell
