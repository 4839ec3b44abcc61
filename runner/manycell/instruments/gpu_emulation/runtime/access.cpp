#include "access.h"

#include <string.h>

#include <set>

#include "block.h"
#include "memory.h"
#include "settings.h"
#include "tasks.h"

namespace manycell {
namespace {

// An address below this is a null pointer with an offset.
constexpr u64 NULL_RANGE = 1 << 16;
constexpr u64 END_OF_ADDRESSES = u64(1) << 56;
// A shorter run of the fill may well be data.
constexpr u64 UNSET_RUN = 4;
// A kernel that still watches memory after this time is taken to wait for someone else.
constexpr std::chrono::seconds LONGEST_WATCH(5);

struct Attempt {
    char *address;
    u64 size;
    u32 access;
};

std::string describe_attempt(const Attempt &attempt) {
    return format("%s %s %s", running_block->describe_thread().c_str(),
                  attempt.access & READS ? "reads" : "writes", count_bytes(attempt.size).c_str());
}

std::string describe_variable(const Variable &variable) {
    const char *qualifiers[] = {"__device__", "__constant__", "__shared__", "__managed__"};
    return format("the %s variable `%s`", qualifiers[u64(variable.space)],
                  name_variable(variable).c_str());
}

std::string describe_region(const Region &region) {
    const char *kinds[] = {"device", "managed", "pinned"};
    return region.variable ? describe_variable(*region.variable)
                           : format("%s memory", kinds[int(region.kind)]);
}

bool is_shared(const Launch &launch, const void *address) {
    const Unit &unit = *launch.loaded.unit;
    return u64(address) - u64(unit.shared_start) < u64(unit.shared_end - unit.shared_start);
}

// The dynamic shared memory is described as if it were a variable.
Variable find_shared_object(const Launch &launch, const void *address) {
    const Unit &unit = *launch.loaded.unit;
    char *reserved = unit.dynamic_shared + RESERVED_SHARED_OFFSET;
    if (u64(address) - u64(reserved) < RESERVED_SHARED_SIZE)
        return {"reserved", reserved, RESERVED_SHARED_SIZE, Space::SHARED};
    const Variable *variable = find_shared_variable(address);
    const bool is_dynamic =
        !variable || !is_shared(launch, variable->address) ||
        (variable->address < unit.dynamic_shared && unit.dynamic_shared <= address);
    return is_dynamic
               ? Variable{nullptr, unit.dynamic_shared, launch.dynamic_shared_size, Space::SHARED}
               : *variable;
}

[[noreturn]] void report_overrun(const Attempt &attempt, s64 offset, const std::string &memory,
                                 u64 memory_size, const Stack &allocated_at = {}) {
    std::vector<TitledStack> stacks = {{"", running_block->capture_stack()}};
    if (!allocated_at.empty())
        stacks.push_back({"it was allocated", allocated_at});
    running_block->fail(cudaErrorIllegalAddress, "overrun",
                        format("overrun: %s at offset %ld of %s, which has %s",
                               describe_attempt(attempt).c_str(), offset, memory.c_str(),
                               count_bytes(memory_size).c_str()),
                        stacks);
}

char *reach_shared(const Attempt &attempt, const void *object) {
    const Launch &launch = running_block->get_launch();
    if (get_settings().finds_overruns || !is_shared(launch, attempt.address)) {
        const void *inside = object ? object : attempt.address;
        const Variable variable = find_shared_object(launch, inside);
        const s64 offset = attempt.address - variable.address;
        if (offset < 0 || offset + attempt.size > variable.size)
            report_overrun(attempt, offset, describe_memory(launch, inside), variable.size);
    }
    return reinterpret_cast<char *>(u64(attempt.address) + manycell_running.shared_shift);
}

[[noreturn]] void report_foreign_pointer(const Attempt &attempt) {
    for (u64 distance = 1; distance <= VARIABLE_GAP; distance++) {
        const Place place = locate(attempt.address - distance);
        if (place.region && place.region->variable)
            report_overrun(attempt, place.real + distance - place.region->start,
                           describe_region(*place.region), place.region->size);
    }
    const char *pointer =
        "a host pointer. Use memory from cudaMalloc, cudaMallocManaged or cudaMallocHost";
    if (u64(attempt.address) < NULL_RANGE)
        pointer = "a null pointer";
    else if (u64(attempt.address) >= END_OF_ADDRESSES)
        pointer = "a pointer that is unset or damaged";
    else if (running_block->is_any_local(attempt.address))
        pointer = "a pointer to another thread's local memory";
    running_block->fail(cudaErrorIllegalAddress, "host-pointer",
                        describe_attempt(attempt) + " through " + pointer);
}

char *reach_global(const Attempt &attempt, const void *object) {
    if (is_in_arena(attempt.address) && !get_settings().finds_overruns)
        return find_real_address(attempt.address);
    Place place = locate(object ? object : attempt.address);
    if (object)
        place.real += attempt.address - static_cast<const char *>(object);
    if (place.has_room_for(attempt.size))
        return place.real;
    if (!place.region)
        report_foreign_pointer(attempt);
    const Region &region = *place.region;
    if (!region.is_freed)
        report_overrun(attempt, place.real - region.start, describe_region(region), region.size,
                       region.allocated_at);
    running_block->fail(cudaErrorIllegalAddress, "use-after-free",
                        format("use after free: %s of %s", describe_attempt(attempt).c_str(),
                               describe_region(region).c_str()),
                        {{"", running_block->capture_stack()},
                         {"it was freed", region.freed_at},
                         {"it was allocated", region.allocated_at}});
}

void report_if_unset(const Attempt &attempt, const char *real, void *return_address) {
    static auto &reported = *new std::set<void *>;
    if (!(attempt.access & READS) || !has_unset_part(real, attempt.size) ||
        !reported.insert(return_address).second)
        return;
    const std::string memory = describe_memory(running_block->get_launch(), attempt.address);
    report(
        "unset",
        format("%s of %s that nothing has set", describe_attempt(attempt).c_str(), memory.c_str()),
        {{"", running_block->capture_stack()}});
}

void check_local(const Attempt &attempt) {
    const Local local = running_block->get_own_locals().find_nearest(attempt.address);
    const s64 offset = attempt.address - local.start;
    if (offset < 0 || offset + attempt.size > local.size)
        manycell_report_local_overrun(offset, attempt.size, local.size);
}

// Neither the host nor another task can go on while a kernel runs.
void give_up_if_waiting_in_vain(const Attempt &attempt) {
    const Launch &launch = running_block->get_launch();
    if (!(attempt.access & READS) || is_shared(launch, attempt.address) ||
        is_argument_memory(attempt.address) ||
        std::chrono::steady_clock::now() - launch.start_time < LONGEST_WATCH)
        return;
    if (is_running_out_of_turn())
        manycell_lack("kernels that wait for another stream");
    const auto kind = find_memory_kind(attempt.address);
    if (!(attempt.access & WRITES) && (kind == MemoryKind::PINNED || kind == MemoryKind::MANAGED))
        manycell_lack("kernels that wait for the host");
}

} // namespace

std::string describe_memory(const Launch &launch, const void *address) {
    if (is_shared(launch, address)) {
        const Variable variable = find_shared_object(launch, address);
        return variable.name ? describe_variable(variable) : "dynamic shared memory";
    }
    return describe_global_memory(address);
}

std::string describe_global_memory(const void *address) {
    const Region *region = locate(address).region;
    return region ? describe_region(*region) : "device memory";
}

bool has_unset_part(const char *bytes, u64 size) {
    const std::string run(std::min(size, UNSET_RUN), char(get_settings().fill));
    return size && memmem(bytes, size, run.data(), run.size());
}

void *manycell_check_access(void *address, u64 size, u32 access, u32 alignment, void *object) {
    Block &block = *running_block;
    const Attempt attempt = {static_cast<char *>(address), size, access};
    if (size == 0)
        return address;
    if (block.is_own_local(address)) {
        check_local(attempt);
        return address;
    }
    // Lanes take turns at each volatile access, which old code relies on in place of __syncwarp.
    if ((access & VOLATILE) ||
        ((access & ATOMIC) && manycell_running.atomic_count % ATOMICS_PER_TURN == 0)) {
        block.yield();
        give_up_if_waiting_in_vain(attempt);
    }
    const Settings &settings = get_settings();
    if (settings.finds_races)
        races::judge_last_write();

    const bool is_in_shared = is_shared(block.get_launch(), object ? object : address);
    char *real = is_in_shared ? reach_shared(attempt, object) : reach_global(attempt, object);
    if (u64(address) % alignment != 0)
        block.fail(cudaErrorMisalignedAddress, "misaligned",
                   format("%s at an address that is no multiple of %u",
                          describe_attempt(attempt).c_str(), alignment));
    if (settings.finds_unset)
        report_if_unset(attempt, real, __builtin_return_address(0));
    if (settings.finds_races)
        races::check({address, real, size, access, is_in_shared, __builtin_return_address(0)});
    return real;
}

void manycell_add_local(char *start, u64 size, u64 gap) {
    running_block->get_own_locals().add({start, size}, gap);
}

void manycell_report_local_overrun(s64 offset, u64 size, u64 object_size) {
    running_block->fail(
        cudaErrorIllegalAddress, "overrun",
        format("overrun: %s uses %s at offset %ld of a local variable, which has %s",
               running_block->describe_thread().c_str(), count_bytes(size).c_str(), offset,
               count_bytes(object_size).c_str()));
}

Space manycell_find_space(const void *address) {
    if (running_block->is_any_local(address))
        return Space::LOCAL;
    if (is_shared(running_block->get_launch(), address))
        return Space::SHARED;
    const Region *region = is_in_arena(address) ? nullptr : locate(address).region;
    const bool is_constant =
        region && region->variable && region->variable->space == Space::CONSTANT;
    return is_constant ? Space::CONSTANT : Space::GLOBAL;
}

void manycell_fence() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (get_settings().finds_races)
        running_block->history.note_fence();
    // A thread may wait in a loop that has only a fence and a plain read.
    if (++manycell_running.atomic_count % ATOMICS_PER_TURN == 0)
        running_block->yield();
}

} // namespace manycell
