#include "fibers.h"

#include <sys/mman.h>

asm(R"(
    .pushsection .text
    .globl manycell_switch_fiber
    .hidden manycell_switch_fiber
manycell_switch_fiber:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

namespace manycell {
namespace {

// A thread may have 512 KiB of local memory. Only the pages that it touches cost anything.
constexpr u64 STACK_SIZE = 580 << 10;
constexpr u64 GUARD_SIZE = 4 << 10;
constexpr u32 SAVED_REGISTERS = 6;

} // namespace

FiberStacks::FiberStacks() {
    void *range = mmap(nullptr, MOST_THREADS * STACK_SIZE, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED)
        manycell_lack("room for its threads' stacks; raise `ulimit -v`");
    start_ = static_cast<char *>(range);
    unused_.reserve(MOST_THREADS);
}

u32 FiberStacks::take() {
    if (!unused_.empty()) {
        const u32 stack = unused_.back();
        unused_.pop_back();
        return stack;
    }
    char *bottom = start_ + mapped_count_ * STACK_SIZE + GUARD_SIZE;
    if (mprotect(bottom, STACK_SIZE - GUARD_SIZE, PROT_READ | PROT_WRITE) != 0)
        manycell_lack("the memory for its threads' stacks");
    return mapped_count_++;
}

void FiberStacks::give_back_all() {
    if (unused_.size() == mapped_count_)
        return;
    unused_.clear();
    for (u32 stack = mapped_count_; stack > 0; stack--)
        unused_.push_back(stack - 1);
}

void *FiberStacks::prepare(u32 stack, void (*function)()) const {
    // If all stacks began at the same place in a page, they would share a few lines of the cache.
    const u64 stagger = stack % 13 * 256;
    void **top = reinterpret_cast<void **>(start_ + (stack + 1) * STACK_SIZE - stagger);
    // The null return address and frame pointer end a stack trace.
    *--top = nullptr;
    *--top = reinterpret_cast<void *>(function);
    *--top = nullptr;
    return top - (SAVED_REGISTERS - 1);
}

bool FiberStacks::is_on_stack(const void *address, u32 stack) const {
    return u64(address) - u64(start_ + stack * STACK_SIZE + GUARD_SIZE) < STACK_SIZE - GUARD_SIZE;
}

bool FiberStacks::is_on_any_stack(const void *address) const {
    return u64(address) - u64(start_) < MOST_THREADS * STACK_SIZE;
}

} // namespace manycell
