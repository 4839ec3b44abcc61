// What C++ programs for MSVC count on. It prints each check that fails.
#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <complex>
#include <filesystem>
#include <format>
#include <fstream>
#include <future>
#include <iostream>
#include <map>
#include <random>
#include <regex>
#include <shared_mutex>
#include <sstream>
#include <thread>
#include <typeinfo>
#include <vector>

#include <windows.h>

static int failures;
#define CHECK(condition) ((condition) || (failures++, std::cout << "failed: " #condition "\n"))

static std::atomic<int> alive;

struct Counted {
    Counted() { alive++; }
    virtual ~Counted() { alive--; }
};
struct alignas(64) Aligned : Counted {};

static struct Reporter {
    ~Reporter() { std::cout << (failures ? "FAILED" : "all is well") << std::endl; }
} reporter;

template <class Call> static std::string read_error(Call call) {
    try {
        call();
    } catch (const std::exception &error) {
        return error.what();
    }
    return "";
}

static void check_exceptions() {
    CHECK(read_error([] { Counted local; throw std::runtime_error("plain"); }) == "plain" && !alive);
    CHECK(!read_error([] { return std::vector<int>().at(1); }).empty());
    CHECK(!read_error([] { Counted base; return dynamic_cast<Aligned &>(base); }).empty());
    for (int round = 0; round < 20; round++) {
        auto later = std::async(std::launch::async, [] { throw std::logic_error("in a thread"); });
        CHECK(read_error([&] { later.get(); }) == "in a thread");
    }
    auto made = std::make_exception_ptr(std::range_error("made"));
    CHECK(read_error([&] { std::rethrow_exception(made); }) == "made");
}

static void use_objects() {
    thread_local Counted of_thread;
    static Counted shared;
}

static void check_threads() {
    std::vector<std::thread> threads;
    for (int count = 0; count < 4; count++)
        threads.emplace_back(use_objects);
    for (auto &thread : threads)
        thread.join();
    CHECK(alive == 1);
}

static std::atomic<int> allocations;

void *operator new(size_t size) { return allocations++, malloc(size); }
void operator delete(void *block) noexcept { free(block); }

static DWORD read_exception_code() {
    __try {
        RaiseException(0xE0000001, 0, 0, nullptr);
    } __except (EXCEPTION_EXECUTE_HANDLER) {
        return GetExceptionCode();
    }
    return 0;
}

int main() {
    std::string text(100, 'x');
    CHECK(allocations == 1 && text.append(1000, 'y').size() == 1100 && allocations == 2);
    CHECK(read_exception_code() == 0xE0000001);
    check_exceptions();
    check_threads();
    std::unique_ptr<Counted> aligned(new Aligned);
    CHECK(reinterpret_cast<uintptr_t>(aligned.get()) % 64 == 0);
    CHECK(std::string(typeid(Aligned).name()) == "struct Aligned");
    CHECK(std::format("{:.1f}", std::abs(std::complex<double>(3, 4))) == "5.0");
    CHECK(std::isnan(std::nan("")) && std::regex_match("ab", std::regex("a.")));
    std::ofstream("written.txt") << 1.5;
    CHECK(std::filesystem::file_size("written.txt") == 3);
    return failures;
}
