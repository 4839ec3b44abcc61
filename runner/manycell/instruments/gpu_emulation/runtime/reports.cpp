#include "reports.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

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

struct Call {
    std::string binary;
    // From where the binary was loaded, and as its file has it.
    u64 offset, address;
};

// Return nothing for a call in the emulator's own code.
std::optional<Call> find_call(void *return_address) {
    Dl_info own, found;
    link_map *binary;
    dladdr(reinterpret_cast<void *>(find_call), &own);
    if (!dladdr1(return_address, &found, reinterpret_cast<void **>(&binary), RTLD_DL_LINKMAP) ||
        found.dli_fbase == own.dli_fbase)
        return {};
    char path[PATH_MAX];
    if (!realpath(*binary->l_name ? binary->l_name : "/proc/self/exe", path))
        return {};
    const u64 call = u64(return_address) - 1;
    return Call{path, call - u64(found.dli_fbase), call - binary->l_addr};
}

// Print the lines of the innermost calls, as far as they are in one binary.
void print_lines(const Stack &stack) {
    std::vector<std::string> words = {find_own_file("../llvm-addr2line"), "-Cfip", "-e"};
    std::string binary;
    for (void *return_address : stack) {
        const auto call = find_call(return_address);
        if (call && binary.empty())
            words.push_back(binary = call->binary);
        if (call && call->binary != binary)
            break;
        if (call)
            words.push_back(format("0x%lx", call->address));
    }
    if (binary.empty())
        return;
    std::vector<char *> arguments;
    for (std::string &word : words)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    char *no_variables[] = {nullptr};
    pid_t child;
    if (posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), no_variables) == 0)
        waitpid(child, nullptr, 0);
    posix_spawn_file_actions_destroy(&actions);
}

} // namespace

void report(const char *kind, const std::string &message, const std::vector<TitledStack> &stacks) {
    std::string line = message;
    std::replace(line.begin(), line.end(), '\n', ' ');
    fprintf(stderr, "manycell: %s\n", line.c_str());

    // The folder exists only while a suite runs. Under `exec` nobody would read the file.
    const int file = open_among_reports(std::to_string(getpid()));
    if (file < 0) {
        for (const TitledStack &titled : stacks) {
            if (!titled.title.empty())
                fprintf(stderr, "manycell: %s:\n", titled.title.c_str());
            print_lines(titled.stack);
        }
        return;
    }
    std::string text = format("report %s %s\n", kind, line.c_str());
    for (const TitledStack &titled : stacks) {
        text += "stack " + titled.title + "\n";
        for (void *return_address : titled.stack)
            if (const auto call = find_call(return_address))
                text += format("frame %lx %s\n", call->offset, call->binary.c_str());
    }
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
