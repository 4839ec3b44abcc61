#include "races.h"

#include <string.h>

#include <algorithm>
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

// Many threads may store the same value, as to a flag. That is known only after the store.
struct SuspectWrite {
    Race race;
    std::string old_bytes;
};

struct State {
    std::unordered_map<u64, ShadowPage> pages;
    u64 shadow_bytes = 0;
    // By the number of a block: the time of its last fence.
    std::unordered_map<u32, u32> last_fences;
    std::optional<SuspectWrite> suspect;
    std::set<std::pair<void *, void *>> reported;
};

State &get_state() {
    static State &state = *new State;
    return state;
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

// Call `visit` with the shadow of each word or byte of an access.
template <class Visit> void for_each_shadow(const CheckedAccess &access, Visit visit) {
    State &state = get_state();
    const u64 end = u64(access.real) + access.size;
    const bool is_whole_words = (u64(access.real) | access.size) % WORD == 0;
    for (u64 address = u64(access.real); address < end;) {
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
    for_each_shadow(access, [&](Shadow &shadow) {
        if (is_race(shadow.write, own, access.is_shared))
            rival = shadow.write;
        if (!writes) {
            Touch &oldest = shadow.reads[0];
            const bool is_outdated =
                !oldest.access || (!is_strong(own) && comes_before(oldest, own, access.is_shared));
            (is_outdated ? oldest : shadow.reads[1]) = own;
            return;
        }
        for (const Touch &read : shadow.reads)
            if (!rival && is_race(read, own, access.is_shared))
                rival = read;
        // Other threads' atomic operations do not race with this one, but with a plain write.
        if (!is_strong(own))
            shadow.reads[0] = shadow.reads[1] = {};
        else if (shadow.write.access && !is_strong(shadow.write))
            shadow.reads[0] = shadow.write;
        shadow.write = own;
    });
    history.has_listened |= is_strong(own) && (own.access & READS);
    std::optional<stream_races::Rival> rival_task;
    if (!access.is_shared)
        rival_task = stream_races::note_access({access.real, access.real + access.size},
                                               access.access, history.has_listened);
    if (!rival && !rival_task)
        return;
    const Race race = {
        access, own, rival.value_or(Touch{}), rival_task, running_block->capture_stack(), &launch};
    if (writes)
        get_state().suspect = {race, std::string(access.real, access.size)};
    else
        report_race(race);
}

void judge_last_write() {
    auto &suspect = get_state().suspect;
    if (!suspect)
        return;
    const CheckedAccess &access = suspect->race.access;
    if (memcmp(access.real, suspect->old_bytes.data(), access.size) != 0) {
        report_race(suspect->race);
    } else {
        // Either of the two may now read the value as its own.
        for_each_shadow(access, [](Shadow &shadow) { shadow.write = {}; });
        if (suspect->race.rival_task)
            stream_races::forget({access.real, access.real + access.size});
    }
    suspect.reset();
}

void end_launch() {
    judge_last_write();
    State &state = get_state();
    state.pages.clear();
    state.shadow_bytes = 0;
    state.last_fences.clear();
}

} // namespace manycell::races
