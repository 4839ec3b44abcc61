#include "signals.h"

#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "access.h"
#include "api.h"
#include "block.h"
#include "host_accesses.h"
#include "settings.h"

namespace manycell {
namespace {

// The bit in the error code of a page fault.
constexpr greg_t FAULT_BY_WRITE = 2;

u64 watched_start;
struct sigaction earlier_action;

// The handler has the faulting instruction call one of these, since it must not allocate memory.
using Reporter = void (*)(const char *address, u32 access);

__attribute__((force_align_arg_pointer)) void report_missing_wait(const char *address, u32 access) {
    const std::lock_guard lock(get_api_mutex());
    unguard_host_memory();
    if (const auto rival = find_missing_wait(address, access))
        report("missing-wait",
               format("the host %s %s too early", name_access(access),
                      describe_global_memory(address).c_str()),
               {{"", capture_host_stack()}, rival->describe("that it has not waited for")});
    _exit(EXIT_FAILURE);
}

__attribute__((force_align_arg_pointer)) void report_bad_address(const char *address, u32) {
    if (running_block)
        running_block->fail(cudaErrorIllegalAddress, "overrun",
                            "overrun: " + running_block->describe_thread() +
                                " uses an address far outside any allocation");
    report("device-pointer",
           "the host uses a device pointer, which only kernels and cudaMemcpy can",
           {{"", capture_host_stack()}});
    // The program crashes as it would have.
    sigaction(SIGSEGV, &earlier_action, nullptr);
    *static_cast<const volatile char *>(address);
    abort();
}

void call_from_instruction(ucontext_t &context, Reporter reporter, const char *address,
                           u32 access) {
    greg_t *registers = context.uc_mcontext.gregs;
    registers[REG_RSP] -= sizeof(greg_t);
    // A return address lies after the start of its instruction.
    *reinterpret_cast<greg_t *>(registers[REG_RSP]) = registers[REG_RIP] + 1;
    registers[REG_RIP] = greg_t(reporter);
    registers[REG_RDI] = greg_t(address);
    registers[REG_RSI] = access;
}

// Return whether a fault is in memory that is guarded. If so, it has been dealt with.
bool handle_guarded_access(ucontext_t &context, const char *address, u32 access) {
    if (!get_settings().finds_missing_waits || running_block)
        return false;
    const std::lock_guard lock(get_api_mutex());
    if (!is_guarded(address))
        return false;
    if (find_missing_wait(address, access))
        call_from_instruction(context, report_missing_wait, address, access);
    else
        unguard_page(address);
    return true;
}

void handle_fault(int signal_number, siginfo_t *fault, void *raw_context) {
    ucontext_t &context = *static_cast<ucontext_t *>(raw_context);
    const char *address = static_cast<const char *>(fault->si_addr);
    const u32 access = context.uc_mcontext.gregs[REG_ERR] & FAULT_BY_WRITE ? WRITES : READS;
    const bool is_from_processor = fault->si_code > 0;
    if (is_from_processor && handle_guarded_access(context, address, access))
        return;
    const u64 offset = u64(address) - watched_start;
    if (is_from_processor && offset < 2 * ARENA_HALF && (running_block || offset >= ARENA_HALF)) {
        call_from_instruction(context, report_bad_address, address, access);
        return;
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
    struct sigaction action = {};
    action.sa_sigaction = handle_fault;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &earlier_action);
}

} // namespace manycell
