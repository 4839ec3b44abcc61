#include "device_calls.h"

#include <stdio.h>
#include <string.h>

#include <chrono>

#include "access.h"
#include "api.h"
#include "block.h"
#include "memory.h"

namespace manycell {
namespace {

// Beyond this, output is written at once. A GPU would lose it.
constexpr u64 MOST_KEPT_OUTPUT = 1 << 20;

struct Output {
    std::mutex mutex;
    std::string text;

    void flush() {
        fwrite(text.data(), 1, text.size(), stdout);
        fflush(stdout);
        text.clear();
    }
};

Output &get_output() {
    static Output &output = *new Output;
    return output;
}

std::string read_text(const char *address) {
    std::string text;
    for (char letter; (letter = *reach_for_reading(address)); address++)
        text += letter;
    return text;
}

// The arguments of printf, which the kernel has put into a struct.
class Arguments {
  public:
    explicit Arguments(const char *start) : start_(start) {}

    template <class T> T take() {
        offset_ = (offset_ + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
        count++;
        if (!start_)
            return T();
        return *reach_for_reading(reinterpret_cast<const T *>(start_ + offset_) - 1);
    }

    int count = 0;

  private:
    const char *start_;
    u64 offset_ = 0;
};

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
// Return the text for one conversion, such as "%-5d".
std::string convert(std::string conversion, Arguments &arguments) {
    for (u64 star; (star = conversion.find('*')) != std::string::npos;)
        conversion.replace(star, 1, std::to_string(arguments.take<int>()));
    const char letter = conversion.back();
    const char *pattern = conversion.c_str();
    if (letter == '%')
        return "%";
    if (letter == 's') {
        const char *text = arguments.take<const char *>();
        return format(pattern, text ? read_text(text).c_str() : "(null)");
    }
    if (strchr("aAeEfFgG", letter) && !strchr(pattern, 'L'))
        return format(pattern, arguments.take<double>());
    if (!strchr("cdiouxXp", letter))
        return conversion;
    if (letter == 'p' || strpbrk(pattern, "lzjt"))
        return format(pattern, arguments.take<s64>());
    return format(pattern, arguments.take<int>());
}

} // namespace

void flush_kernel_output() {
    Output &output = get_output();
    const std::lock_guard lock(output.mutex);
    if (!output.text.empty())
        output.flush();
}

u64 manycell_read_clock() {
    // A loop that waits for some time must not keep the other threads from running.
    running_block->yield();
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

void manycell_trap() {
    running_block->fail(cudaErrorLaunchFailure, "trap",
                        running_block->describe_thread() + " has trapped");
}

} // namespace manycell

using namespace manycell;

API int manycell_vprintf(const char *pattern_address, const char *argument_bytes) {
    if (!pattern_address)
        return -1;
    const std::string pattern = read_text(pattern_address);
    Arguments arguments(argument_bytes);
    std::string text;
    for (u64 position = 0; position < pattern.size();) {
        const u64 start = pattern.find('%', position);
        const u64 end = pattern.find_first_not_of("-+ #0123456789.*hlLzjt", start + 1);
        if (start == std::string::npos || end == std::string::npos) {
            text += pattern.substr(position);
            break;
        }
        text += pattern.substr(position, start - position);
        text += convert(pattern.substr(start, end + 1 - start), arguments);
        position = end + 1;
    }
    Output &output = get_output();
    const std::lock_guard lock(output.mutex);
    output.text += text;
    if (output.text.size() > MOST_KEPT_OUTPUT)
        output.flush();
    return arguments.count;
}

API void manycell_assertfail(const char *condition) {
    running_block->fail(cudaErrorAssert, "assert",
                        format("the assertion `%s` has failed in %s", read_text(condition).c_str(),
                               running_block->describe_thread().c_str()));
}

API void *manycell_malloc(u64 size) { return allocate(size, MemoryKind::DEVICE); }

API void manycell_free(void *address) {
    if (address && !release(address))
        running_block->fail(cudaErrorLaunchFailure, "bad-free",
                            running_block->describe_thread() +
                                " frees memory that is not allocated");
}
