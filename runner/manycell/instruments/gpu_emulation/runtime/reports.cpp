#include "reports.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <algorithm>

#include "block.h"
#include "settings.h"

namespace manycell {
namespace {

constexpr int DEEPEST_STACK = 24;
constexpr int EXIT_CODE_FOR_LACK = 78;

int open_among_reports(const std::string &name) {
    const std::string path = find_own_file("reports/") + name;
    return open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
}

// Return a line with the offset of a call and its binary, or nothing for the emulator's own code.
std::string describe_frame(void *return_address) {
    Dl_info own, found;
    link_map *binary;
    dladdr(reinterpret_cast<void *>(describe_frame), &own);
    if (!dladdr1(return_address, &found, reinterpret_cast<void **>(&binary), RTLD_DL_LINKMAP) ||
        found.dli_fbase == own.dli_fbase)
        return "";
    char path[PATH_MAX];
    if (!realpath(*binary->l_name ? binary->l_name : "/proc/self/exe", path))
        return "";
    return format("frame %lx %s\n", u64(return_address) - 1 - u64(found.dli_fbase), path);
}

} // namespace

void report(const char *kind, const std::string &message, const std::vector<TitledStack> &stacks) {
    std::string line = message;
    std::replace(line.begin(), line.end(), '\n', ' ');
    fprintf(stderr, "manycell: %s\n", line.c_str());

    std::string text = format("report %s %s\n", kind, line.c_str());
    for (const TitledStack &titled : stacks) {
        text += "stack " + titled.title + "\n";
        for (void *return_address : titled.stack)
            text += describe_frame(return_address);
    }
    // The folder exists only while a suite runs.
    const int file = open_among_reports(std::to_string(getpid()));
    if (file < 0)
        return;
    if (write(file, text.data(), text.size()) < 0)
        perror("manycell: cannot write the emulator's report");
    close(file);
}

void leave_mark(const char *name) {
    const int file = open_among_reports(name);
    if (file >= 0)
        close(file);
}

Stack capture_host_stack() {
    void *addresses[DEEPEST_STACK];
    return Stack(addresses, addresses + backtrace(addresses, DEEPEST_STACK));
}

std::string format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    char *text;
    const int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (length < 0)
        return "";
    const std::string result(text, length);
    free(text);
    return result;
}

std::string count_bytes(u64 count) { return format("%lu byte%s", count, count == 1 ? "" : "s"); }

void manycell_lack(const char *name) {
    const Stack stack = running_block ? running_block->capture_stack() : capture_host_stack();
    report("lack", format("the GPU emulator lacks %s", name), {{"", stack}});
    // Whatever the program did next would be no verdict on its code.
    fflush(nullptr);
    _exit(EXIT_CODE_FOR_LACK);
}

} // namespace manycell
