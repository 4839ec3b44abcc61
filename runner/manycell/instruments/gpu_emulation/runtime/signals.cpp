#include "signals.h"

#include <signal.h>
#include <ucontext.h>

#include <algorithm>

#include "block.h"

namespace manycell {
namespace {

u64 watched_start;
struct sigaction earlier_action;

// A stack has return addresses, so the address of an instruction itself needs one added.
void *find_faulting_place(const ucontext_t &context) {
    return reinterpret_cast<void *>(context.uc_mcontext.gregs[REG_RIP] + 1);
}

[[noreturn]] void report_in_kernel(const ucontext_t &context) {
    Stack stack = running_block->capture_stack(reinterpret_cast<void *>(context.uc_mcontext.gregs[REG_RBP]));
    stack.insert(stack.begin(), find_faulting_place(context));
    running_block->fail(cudaErrorIllegalAddress, "overrun",
                        running_block->describe_thread() + " uses an address far outside any allocation",
                        {{"", stack}});
}

void report_on_host(const ucontext_t &context) {
    Stack stack = capture_host_stack();
    void *instruction = reinterpret_cast<void *>(context.uc_mcontext.gregs[REG_RIP]);
    const auto faulting = std::find(stack.begin(), stack.end(), instruction);
    stack.erase(stack.begin(), faulting == stack.end() ? faulting : faulting + 1);
    stack.insert(stack.begin(), find_faulting_place(context));
    report("device-pointer", "the host uses a device pointer, which only kernels and cudaMemcpy can",
           {{"", stack}});
}

void handle_fault(int signal_number, siginfo_t *fault, void *raw_context) {
    const ucontext_t &context = *static_cast<ucontext_t *>(raw_context);
    const bool is_from_processor = fault->si_code > 0;
    const u64 offset = u64(fault->si_addr) - watched_start;
    if (is_from_processor && offset < 2 * ARENA_HALF) {
        if (running_block)
            report_in_kernel(context);
        if (offset >= ARENA_HALF)
            report_on_host(context);
    }
    // Go on as if the emulator had no handler.
    if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(signal_number, fault, raw_context);
        return;
    }
    sigaction(signal_number, &earlier_action, nullptr);
    if (!is_from_processor)
        raise(signal_number);
}

} // namespace

void watch_for_bad_addresses(u64 arena_start) {
    watched_start = arena_start;
    // This loads the unwinder, which must not happen in the handler.
    capture_host_stack();
    struct sigaction action = {};
    action.sa_sigaction = handle_fault;
    // The handler does not return from a kernel's fault, so the signal must not stay blocked.
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &earlier_action);
}

} // namespace manycell
