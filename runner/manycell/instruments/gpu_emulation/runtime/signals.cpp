#include "signals.h"

#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "block.h"

namespace manycell {
namespace {

u64 watched_start;
struct sigaction earlier_action;

// The handler has the faulting instruction call this, since it must not allocate memory itself.
__attribute__((force_align_arg_pointer)) void report_bad_address(volatile char *address) {
    if (running_block)
        running_block->fail(cudaErrorIllegalAddress, "overrun",
                            "overrun: " + running_block->describe_thread() +
                                " uses an address far outside any allocation");
    report("device-pointer",
           "the host uses a device pointer, which only kernels and cudaMemcpy can",
           {{"", capture_host_stack()}});
    // The program crashes as it would have.
    sigaction(SIGSEGV, &earlier_action, nullptr);
    *address;
    abort();
}

void call_from_instruction(ucontext_t &context, void *address) {
    greg_t *registers = context.uc_mcontext.gregs;
    registers[REG_RSP] -= sizeof(greg_t);
    // A return address lies after the start of its instruction.
    *reinterpret_cast<greg_t *>(registers[REG_RSP]) = registers[REG_RIP] + 1;
    registers[REG_RIP] = greg_t(report_bad_address);
    registers[REG_RDI] = greg_t(address);
}

void handle_fault(int signal_number, siginfo_t *fault, void *context) {
    const bool is_from_processor = fault->si_code > 0;
    const u64 offset = u64(fault->si_addr) - watched_start;
    if (is_from_processor && offset < 2 * ARENA_HALF && (running_block || offset >= ARENA_HALF)) {
        call_from_instruction(*static_cast<ucontext_t *>(context), fault->si_addr);
        return;
    }
    // Go on as if the emulator had no handler.
    if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(signal_number, fault, context);
        return;
    }
    sigaction(signal_number, &earlier_action, nullptr);
    if (!is_from_processor)
        raise(signal_number);
}

} // namespace

void watch_for_bad_addresses(u64 arena_start) {
    watched_start = arena_start;
    struct sigaction action = {};
    action.sa_sigaction = handle_fault;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &earlier_action);
}

} // namespace manycell
