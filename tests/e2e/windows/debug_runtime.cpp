// What a program can ask of the debug runtime. It prints "all is well" if each answer is right.
#define _CRTDBG_MAP_ALLOC
#include <crtdbg.h>
#include <direct.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <filesystem>
#include <iostream>
#include <regex>
#include <sstream>
#include <thread>

static int failures;
#define CHECK(condition) ((condition) || (failures++, printf("failed: %d: %s\n", __LINE__, #condition)))

__declspec(dllimport) int *allocate_in_dll();

static char reports[2000];

static int keep_report(int, char *text, int *) {
    strcat_s(reports, text);
    return 1;
}

template <class Allocate, class Free> static bool is_counted(Allocate allocate, Free free_it) {
    _CrtMemState before, after, difference;
    _CrtMemCheckpoint(&before);
    auto memory = allocate();
    _CrtMemCheckpoint(&after);
    bool is_seen = _CrtMemDifference(&difference, &before, &after) && difference.lCounts[_NORMAL_BLOCK] == 1;
    free_it(memory);
    return is_seen && !_CrtDumpMemoryLeaks();
}
#define IS_COUNTED(allocation, freeing) is_counted([] { return allocation; }, [](auto memory) { freeing; })

static void use_the_cxx_library() {
    thread_local std::string of_this_thread;
    std::ostringstream text(std::string(100, 'a'));
    text << 1.5 << std::string(500, 'b') << std::filesystem::current_path() << of_this_thread;
    std::thread([&] { std::cout << text.str().size() << '\n'; }).join();
    CHECK(std::regex_search(text.str(), std::regex("b+")));
    try {
        std::vector<int>().at(1);
    } catch (const std::exception &) {
    }
}

static void check_leaks() {
    use_the_cxx_library();
    CHECK(!_CrtDumpMemoryLeaks());
    CHECK(IS_COUNTED(malloc(3), free(memory)));
    CHECK(IS_COUNTED(realloc(calloc(2, 2), 5000), free(memory)));
    CHECK(IS_COUNTED(strdup("text"), free(memory)));
    CHECK(IS_COUNTED(_wgetcwd(nullptr, 0), free(memory)));
    CHECK(IS_COUNTED(_aligned_realloc(_aligned_malloc(9, 64), 90, 64), _aligned_free(memory)));
    CHECK(IS_COUNTED(new int[3], delete[] memory));
    CHECK(IS_COUNTED(new (_NORMAL_BLOCK, __FILE__, __LINE__) int, delete memory));
    CHECK(IS_COUNTED(allocate_in_dll(), delete memory));

    reports[0] = 0;
    void *leaked = malloc(7); const int line = __LINE__;
    CHECK(_CrtDumpMemoryLeaks() && strstr(reports, "Detected memory leaks!") && strstr(reports, "7 bytes long"));
    CHECK(strstr(reports, ("debug_runtime.cpp(" + std::to_string(line) + ")").c_str()));
    free(leaked);

    int flags = _CrtSetDbgFlag(0);
    void *ignored = malloc(1);
    _CrtSetDbgFlag(flags);
    CHECK(!_CrtDumpMemoryLeaks());
    free(ignored);
}

static void check_contents() {
    auto bytes = (unsigned char *)malloc(2);
    CHECK(bytes[1] == 0xCD && _msize(bytes) == 2 && _CrtIsValidHeapPointer(bytes) && _CrtCheckMemory());
    for (int outside : {-1, 2}) {
        bytes[outside] ^= 1;
        CHECK(!_CrtCheckMemory());
        bytes[outside] ^= 1;
    }
    bytes = (unsigned char *)_recalloc(bytes, 2, 2);
    CHECK(bytes[1] == 0xCD && bytes[3] == 0 && !_CrtIsValidHeapPointer(&failures));
    CHECK(!calloc(SIZE_MAX / 2, 4) && !malloc(SIZE_MAX) && !_aligned_malloc(SIZE_MAX, 8));
    CHECK(((uintptr_t)_aligned_offset_malloc(100, 256, 3) + 3) % 256 == 0);

    _crtDbgFlag |= _CRTDBG_DELAY_FREE_MEM_DF;
    free(bytes);
    CHECK(_CrtCheckMemory());
    bytes[0] = 1;
    CHECK(!_CrtCheckMemory());
}

int main() {
    CHECK(_CrtSetReportHook2(_CRT_RPTHOOK_INSTALL, keep_report) == 1);
    _RPT1(_CRT_WARN, "%d", 42);
    _ASSERTE(failures < 0);
    CHECK(strncmp(reports, "42", 2) == 0 && strstr(reports, "Assertion failed: failures < 0"));
    check_leaks();
    check_contents();

    _CrtSetAllocHook([](int action, void *, size_t, int, long, const unsigned char *, int) -> int { return action != _HOOK_ALLOC; });
    CHECK(!malloc(1));
    _CrtSetAllocHook(nullptr);
    puts(failures ? "something is wrong" : "all is well");
}
