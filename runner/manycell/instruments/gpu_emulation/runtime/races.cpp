#include "races.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "access.h"
#include "block.h"
#include "stream_races.h"

namespace manycell::races {
namespace {

constexpr u64 PAGE = 1024;
constexpr u64 WORD = 4;
// Beyond this, all that is remembered is dropped.
constexpr u64 MOST_SHADOW_BYTES = u64(1) << 30;
constexpr u64 MOST_REPORTS = 10;

// An access that has been made.
struct Touch {
    u32 block_number;
    u32 clock;
    // The return address, counted from the kernel's entry.
    s32 place;
    u16 rank;
    // It is 0 if there has been none.
    u16 access;
};

struct Shadow {
    Touch write;
    // The oldest read that no later one follows, and the latest. The first may also be a plain
    // write that an atomic one has followed.
    Touch reads[2];
};

// It has a shadow for each word, or for each byte once an access has been smaller than a word.
using ShadowPage = std::vector<Shadow>;

// An access of the running thread, with what it races with. That is a task if `rival_task` is set.
struct Race {
    CheckedAccess access;
    Touch own, rival;
    std::optional<stream_races::Rival> rival_task;
    Stack stack;
    const Launch *launch;
};

// A store that changes nothing, as to a flag that is already set, races with nothing. That is known
// only after the store.
struct LastWrite {
    // Its start is null once the write has been judged.
    Span span;
    Touch own;
    u64 old_hash;
    std::unique_ptr<Race> race;
};

struct State {
    std::unordered_map<u64, ShadowPage> pages;
    u64 shadow_bytes = 0;
    // By the number of a block: the time of its last fence.
    std::unordered_map<u32, u32> last_fences;
    LastWrite last_write = {};
    std::set<std::pair<void *, void *>> reported;
};

State &get_state() {
    static State &state = *new State;
    return state;
}

// Under ThreadSanitizer this is much quicker than the C library's copying and comparing.
u64 hash_bytes(Span span) {
    constexpr u64 PRIME = 0x100000001b3;
    u64 hash = 0;
    for (const char *byte = span.start; byte < span.end; byte++)
        hash = (hash ^ u8(*byte)) * PRIME;
    return hash;
}

bool is_strong(const Touch &touch) { return touch.access & STRONG; }

bool comes_before(const Touch &earlier, const Touch &own, bool is_shared) {
    const BlockHistory &history = running_block->history;
    const WarpClocks &clocks = earlier.access & WRITES ? history.after_writes : history.after_reads;
    if (earlier.block_number != own.block_number) {
        // The same memory serves one block after the other.
        if (is_shared)
            return true;
    } else if (earlier.rank == own.rank || earlier.clock < history.last_barrier) {
        return true;
    } else if (earlier.rank / WARP_SIZE == own.rank / WARP_SIZE && own.rank < clocks.size() &&
               earlier.clock < clocks[own.rank][earlier.rank % WARP_SIZE]) {
        return true;
    }
    // A fence and an atomic flag may have passed the data on. Which flag it was is not followed.
    if (!history.has_listened)
        return false;
    const auto &fences = get_state().last_fences;
    const auto fence = fences.find(earlier.block_number);
    return fence != fences.end() && earlier.clock < fence->second;
}

bool is_race(const Touch &earlier, const Touch &own, bool is_shared) {
    return earlier.access && are_in_conflict(earlier.access, own.access) &&
           !comes_before(earlier, own, is_shared);
}

// Call `visit` with the shadow of each word or byte of a span.
template <class Visit> void for_each_shadow(Span span, Visit visit) {
    State &state = get_state();
    const u64 end = u64(span.end);
    const bool is_whole_words = (u64(span.start) | end) % WORD == 0;
    for (u64 address = u64(span.start); address < end;) {
        if (state.shadow_bytes > MOST_SHADOW_BYTES) {
            state.pages.clear();
            state.shadow_bytes = 0;
        }
        ShadowPage &page = state.pages[address / PAGE];
        const u64 old_count = page.size();
        if (page.empty())
            page.resize(PAGE / WORD);
        if (!is_whole_words && page.size() < PAGE) {
            page.resize(PAGE);
            for (u64 byte = PAGE; byte-- > 0;)
                page[byte] = page[byte / WORD];
        }
        state.shadow_bytes += (page.size() - old_count) * sizeof(Shadow);
        const u64 step = page.size() == PAGE ? 1 : WORD;
        const u64 end_in_page = std::min(end, (address / PAGE + 1) * PAGE);
        for (; address < end_in_page; address += step)
            visit(page[address % PAGE / step]);
    }
}

void record_read(Shadow &shadow, const Touch &own, bool is_shared) {
    Touch &oldest = shadow.reads[0];
    const bool is_outdated =
        !oldest.access || (!is_strong(own) && comes_before(oldest, own, is_shared));
    (is_outdated ? oldest : shadow.reads[1]) = own;
}

void record_write(Shadow &shadow, const Touch &own) {
    // Other threads' atomic operations do not race with this one, but with a plain write.
    if (!is_strong(own))
        shadow.reads[0] = shadow.reads[1] = {};
    else if (shadow.write.access && !is_strong(shadow.write))
        shadow.reads[0] = shadow.write;
    shadow.write = own;
}

void report_race(const Race &race) {
    const Launch &launch = *race.launch;
    auto &reported = get_state().reported;
    void *rivals_place = reinterpret_cast<char *>(launch.loaded.kernel->entry) + race.rival.place;
    if (reported.size() >= MOST_REPORTS ||
        !reported.insert(std::minmax(race.access.return_address, rivals_place)).second)
        return;
    auto describe = [&](const Touch &touch) {
        const std::string thread = describe_thread(launch, touch.block_number, touch.rank);
        return format("%s %s it", thread.c_str(), name_access(touch.access));
    };
    const TitledStack rival = race.rival_task ? race.rival_task->describe("in another stream")
                                              : TitledStack{describe(race.rival), {rivals_place}};
    const std::string memory = describe_memory(launch, race.access.address);
    report("race", "data race on " + memory + ": " + describe(race.own), {{"", race.stack}, rival});
}

// Let each of some lanes follow all that any of them has followed, and what they have done so far.
void join_clocks(WarpClocks &warp_clocks, u32 warp_number, u32 lanes, u32 clock) {
    const u32 first_rank = warp_number * WARP_SIZE;
    if (warp_clocks.size() < first_rank + WARP_SIZE)
        warp_clocks.resize(first_rank + WARP_SIZE);
    std::array<u32, WARP_SIZE> joined = {};
    for (u32 lane = 0; lane < WARP_SIZE; lane++) {
        if (!(lanes >> lane & 1))
            continue;
        for (u32 other = 0; other < WARP_SIZE; other++)
            joined[other] = std::max(joined[other], warp_clocks[first_rank + lane][other]);
        joined[lane] = clock;
    }
    for (u32 lane = 0; lane < WARP_SIZE; lane++)
        if (lanes >> lane & 1)
            warp_clocks[first_rank + lane] = joined;
}

} // namespace

void BlockHistory::note_meeting(u32 warp_number, u32 lanes, WarpOperation operation) {
    clock++;
    join_clocks(after_reads, warp_number, lanes, clock);
    if (operation == WarpOperation::SYNC)
        join_clocks(after_writes, warp_number, lanes, clock);
}

void BlockHistory::note_fence() {
    get_state().last_fences[u32(block_number)] = ++clock;
    get_running_task().has_fenced = true;
}

void check(const CheckedAccess &access) {
    BlockHistory &history = running_block->history;
    const Launch &launch = running_block->get_launch();
    const Touch own = {u32(history.block_number), history.clock,
                       s32(u64(access.return_address) - u64(launch.loaded.kernel->entry)),
                       u16(manycell_running.thread.rank), u16(access.access)};
    const bool writes = own.access & WRITES;
    std::optional<Touch> rival;
    for_each_shadow(access.get_span(), [&](Shadow &shadow) {
        if (is_race(shadow.write, own, access.is_shared))
            rival = shadow.write;
        if (!writes) {
            record_read(shadow, own, access.is_shared);
            return;
        }
        for (const Touch &read : shadow.reads)
            if (!rival && is_race(read, own, access.is_shared))
                rival = read;
    });
    history.has_listened |= is_strong(own) && (own.access & READS);
    std::optional<stream_races::Rival> rival_task;
    if (!access.is_shared)
        rival_task =
            stream_races::note_access(access.get_span(), access.access, history.has_listened);
    std::unique_ptr<Race> race;
    if (rival || rival_task)
        race.reset(new Race{access, own, rival.value_or(Touch{}), rival_task,
                            running_block->capture_stack(), &launch});
    if (writes)
        get_state().last_write = {access.get_span(), own, hash_bytes(access.get_span()),
                                  std::move(race)};
    else if (race)
        report_race(*race);
}

void judge_last_write() {
    LastWrite &write = get_state().last_write;
    const Span span = write.span;
    if (!span.start)
        return;
    write.span = {};
    const bool has_changed = hash_bytes(span) != write.old_hash;
    if (write.race && !has_changed) {
        // Either of the two may now read the value as its own.
        for_each_shadow(span, [](Shadow &shadow) { shadow.write = {}; });
        if (write.race->rival_task)
            stream_races::forget(span);
        return;
    }
    if (write.race)
        report_race(*write.race);
    if (has_changed || is_strong(write.own))
        for_each_shadow(span, [&](Shadow &shadow) { record_write(shadow, write.own); });
}

void forget(Span span) {
    stream_races::forget(span);
    if (!running_block)
        return;
    judge_last_write();
    for_each_shadow(span, [](Shadow &shadow) { shadow = {}; });
}

void end_launch() {
    judge_last_write();
    State &state = get_state();
    state.pages.clear();
    state.shadow_bytes = 0;
    state.last_fences.clear();
}

} // namespace manycell::races
