"""Benchmark suites with a `command`, and instruction counts, with the real frameworks and QEMU."""

import json

import pytest
from harness import CMAKE, Project

KERNELS = """
    #include <stdlib.h>
    __attribute__((noinline)) unsigned spin(int n) { volatile unsigned x = 1; while (n--) x = x * x + 7; return x | 1; }
    __attribute__((noinline)) unsigned add(int n) { volatile unsigned x = 1; while (n--) x = x + 7; return x | 1; }
    volatile int extra = 0;
    unsigned work(int n) { return spin(n) + add(n + extra); }
    unsigned crash(void) { return *(volatile int *)0; }
    """
GOOGLE = r"""
    #include <benchmark/benchmark.h>
    #include <cstdio>
    #include <thread>
    extern "C" unsigned work(int), spin(int), crash();
    static int greeting = printf("started at %ld\n", (long)clock());
    static void plain(benchmark::State &s) {
        for (auto _ : s) work(1000);
        s.SetBytesProcessed(s.iterations() * 1000);
        s.counters["depth"] = 3;
        s.counters["undefined"] = __builtin_nan("");
    }
    static void paused(benchmark::State &s) { for (auto _ : s) { s.PauseTiming(); spin(9000); s.ResumeTiming(); work(1000); } }
    static void helped(benchmark::State &s) { for (auto _ : s) { std::thread t(work, 100000); t.join(); } }
    static void crashes(benchmark::State &s) { for (auto _ : s) crash(); }
    static void errs(benchmark::State &s) { s.SkipWithError("no input"); }
    static void skips(benchmark::State &s) { s.SkipWithMessage("no AVX"); }
    static void empty(benchmark::State &s) { for (auto _ : s) {} }
    BENCHMARK(crashes); BENCHMARK(plain); BENCHMARK(plain)->Threads(2); BENCHMARK(helped);
    BENCHMARK(paused)->Name("a (b) [c] {d} ^$+*|\\?.");
    BENCHMARK(plain)->Name("twins"); BENCHMARK(plain)->Name("twins");
    BENCHMARK(errs); BENCHMARK(skips); BENCHMARK(empty);
    BENCHMARK_MAIN();
    """
CATCH2 = """
    #include <catch2/benchmark/catch_benchmark.hpp>
    #include <catch2/catch_test_macros.hpp>
    extern "C" unsigned work(int), spin(int);
    TEST_CASE("a test") { REQUIRE(work(1)); }
    TEST_CASE("hidden, [odd]", "[!benchmark]") {
        BENCHMARK("spin") { return spin(1000); };
        SECTION("part") { BENCHMARK("work") { return work(1000); }; }
    }
    TEST_CASE("wrong") { REQUIRE(spin(0) == 2); }
    """
OWN = r"""
    #include <stdio.h>
    #include <time.h>
    unsigned work(int);
    static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1e9 + t.tv_nsec; }
    int main(int argc, char **argv) {
        double start = now();
        for (int i = 0; i < 500; i++) work(1000);
        double each = argc > 2 ? 5 : (now() - start) / 500;
        fprintf(fopen(argv[1], "w"), "[{\"name\": \"work\", \"unit\": \"ns\", \"value\": %f}]", each);
    }
    """
PAUSED = "a (b) [c] {d} ^$+*|\\?."
OWN_CMAKE = CMAKE + "add_executable(own own.c)\ntarget_link_libraries(own demo)\n"
OWN_SUITE = 'own: {kind: benchmark, command: [own, "{benchmarks}"], count: true}'


def figures(cell, name):
    return {benchmark["id"]: benchmark[name] for benchmark in cell["benchmarks"]}


def compare(project, *arguments):
    ran = project.call("compare", "HEAD", "--json", *arguments)
    result = json.loads(ran.out.splitlines()[-1])
    return ran.code, {row["id"]: row for row in result["comparisons"]}, result


def test_google_benchmark_and_catch2_are_timed_counted_and_compared(tmp_path):
    cmake = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C CXX)
        find_package(benchmark REQUIRED)
        find_package(Catch2 3 REQUIRED)
        add_library(demo STATIC demo.c)
        add_executable(google google.cc)
        target_link_libraries(google demo benchmark::benchmark)
        add_executable(catch2 catch2.cc)
        target_link_libraries(catch2 demo Catch2::Catch2WithMain)
        """
    matrix = """
        native_deps: {conda: [benchmark, catch2]}
        suites:
          google: {kind: benchmark, command: [google, --benchmark_min_time=0.002s], count: true}
          catch2: {kind: benchmark, command: [catch2, -r, console], count: true}
        """
    files = {"CMakeLists.txt": cmake, "demo.c": KERNELS, "google.cc": GOOGLE, "catch2.cc": CATCH2}
    project = Project(tmp_path, matrix, files).commit()
    ran = project.run()
    tests = {test["id"]: test for test in ran.cell["tests"]}
    others = {name: test["outcome"] for name, test in tests.items() if test["outcome"] != "passed"}
    assert others == {
        "crashes": "crashed",
        "errs": "failed",
        "skips": "skipped",
        "empty": "failed",
        "wrong": "failed",
    }, ran
    assert tests["crashes"]["native_location"] == "demo.c:6"
    assert (tests["errs"]["message"], tests["wrong"]["location"]) == ("no input", "catch2.cc:9")
    assert (ran.cell["asserts"], len(ran.cell["benchmarks"])) == (False, 7)

    seconds = figures(ran.cell, "median_seconds")
    assert all(1e-8 < each < 0.1 for each in seconds.values())
    assert figures(ran.cell, "counters")["plain"] == {"depth": 3}
    assert figures(ran.cell, "rates")["plain"]["GB/s"] > 0
    counts = figures(ran.cell, "instructions")
    assert 6000 < counts["plain"] < 20000
    for name in ("plain/threads:2", PAUSED, "hidden, [odd]/part::work"):
        assert counts[name] == pytest.approx(counts["plain"], rel=0.02), name
    assert counts[PAUSED] == pytest.approx(counts["plain"], abs=10)
    assert counts["twins"] == pytest.approx(2 * counts["plain"], rel=0.02)
    assert counts["helped"] == pytest.approx(100 * counts["plain"], rel=0.02)
    assert f"{counts['plain']:,}" in ran.out

    project.edit("demo.c", "extra = 0", "extra = 40")
    wanted = ["--test", "plain", "--test", "hidden*", "--test", "a (b)*"]
    code, found, result = compare(project, "--by", "instructions", *wanted)
    grown = {name: [f["name"] for f in row["instructions"]["grown"]] for name, row in found.items()}
    assert (code, result["problems"]) == (1, [])
    assert grown == {
        "plain": ["add"],
        PAUSED: ["add"],
        "hidden, [odd]::spin": [],
        "hidden, [odd]/part::work": ["add"],
    }
    paused_add, plain_add = (found[name]["instructions"]["grown"][0] for name in (PAUSED, "plain"))
    assert paused_add["old"] == pytest.approx(plain_add["old"], abs=3)
    assert found["plain"]["instructions"]["old"] == pytest.approx(counts["plain"], rel=0.001)

    project.edit("demo.c", "extra = 40", "extra = 4000")
    _, found, _ = compare(project, "--by", "time", "--suite", "google", "--test", "plain")
    assert (found["plain"]["verdict"], found["plain"]["by"]) == ("slower", "time")


def test_counts_leave_python_out_and_repeat_on_each_runtime(tmp_path):
    matrix = f"""
        matrix: {{include: [{{os: linux}}, {{arch: s390x}}, {{arch: armhf}}, {{os: windows}}]}}
        suites:
          {OWN_SUITE}
          python: {{kind: benchmark, count: true, args: --benchmark-max-time=0.01}}
        overrides: [{{when: {{bits: 32}}, suites: {{python: {{enabled: false}}}}}}]
        """
    tests = """
        import pytest
        @pytest.mark.parametrize("n", [0, 1000])
        def test_work(benchmark, cell, n):
            work = cell.load("demo").work
            benchmark(lambda: [str(x ** 0.5) for x in range(50)] and work(n))
        def test_python(benchmark): benchmark(sorted, "cba")
        def test_once(benchmark, cell):
            left = [1000]
            benchmark.pedantic(lambda: cell.load("demo").work(left.pop()))
        """
    cmake = OWN_CMAKE + "if(MINGW)\ntarget_link_libraries(own -static pthread)\nendif()\n"
    files = {"CMakeLists.txt": cmake, "demo.c": KERNELS, "own.c": OWN, "test_a.py": tests}
    ran = Project(tmp_path, matrix, files).run()
    assert set(ran.statuses.values()) == {"passed"}, ran
    for cell in ran.cells.values():
        counts = {name.rpartition("::")[2]: n for name, n in figures(cell, "instructions").items()}
        is_timed = {bool(each) for each in figures(cell, "median_seconds").values()}
        assert is_timed == {cell["runtime"] != "qemu"}
        assert 6000 < counts["work"] < 20000
        if cell["axes"]["bits"] == "64":
            assert 0 < counts["test_work[0]"] < 100 and not counts.get("test_python")
            assert counts["test_work[1000]"] == pytest.approx(counts["work"], rel=0.002)
            assert counts["test_once"] >= counts["test_work[1000]"]


def test_limits_and_figures_that_are_no_counts(tmp_path):
    matrix = """
        matrix: {include: [{os: linux}, {arch: s390x}]}
        suites:
          fits: {kind: benchmark, command: [own, "{benchmarks}"], limits: {"w*": {max_seconds: 1}}}
          slow:
            kind: benchmark
            command: [own, "{benchmarks}"]
            limits: {work: {max_instructions: 1e3}}
          constant: {kind: benchmark, command: [own, "{benchmarks}", constant]}
        """
    files = {"CMakeLists.txt": OWN_CMAKE, "demo.c": KERNELS, "own.c": OWN}
    ran = Project(tmp_path, matrix, files).run()
    native, emulated = (
        {stage["name"]: stage for stage in cell["stages"]} for cell in ran.cells.values()
    )
    suites = ["test:fits", "test:slow", "test:constant"]
    assert [native[name]["status"] for name in suites] == ["passed", "failed", "passed"], ran
    assert [emulated[name]["status"] for name in suites] == ["partial", "failed", "partial"]
    assert "`max_instructions` allows 1,000" in ran.out
    assert "max_seconds of work" in emulated["test:fits"]["message"]
    assert "does not follow from its instructions" in emulated["test:constant"]["message"]


def test_a_new_program_runs_against_the_old_code_and_the_result_is_reported(tmp_path):
    project = Project(
        tmp_path, f"suites: {{{OWN_SUITE}}}", {"CMakeLists.txt": CMAKE, "demo.c": KERNELS}
    )
    project.commit().write({"CMakeLists.txt": OWN_CMAKE, "own.c": OWN})
    project.edit("demo.c", "extra = 0", "extra = 4000")
    code, found, result = compare(project, "--max-seconds", "2")
    assert (code, found["work"]["verdict"]) == (1, "slower"), result
    assert found["work"]["time"] and found["work"]["instructions"]["grown"][0]["name"] == "add"
    assert "the revision has today's CMakeLists.txt, own.c" in result["notes"][0]
    assert "**slower**" in (tmp_path / "reports/summary.md").read_text()

    code, found, result = compare(project, "--own-benchmarks")
    assert (code, found, result["has_gaps"]) == (3, {}, True)
    assert "own: not found" in result["notes"][1]


def test_todays_benchmark_hides_no_slowdown_in_its_own_file(tmp_path):
    files = {"CMakeLists.txt": OWN_CMAKE, "demo.c": KERNELS, "own.c": OWN}
    project = Project(tmp_path, f"suites: {{{OWN_SUITE}}}", files).commit()
    project.edit("own.c", "i < 500; i++) work(1000)", "i < 500; ++i) work(1000)")
    code, found, result = compare(project, "--by", "instructions", "--strict")
    assert (code, found["work"]["verdict"]) == (0, "unchanged"), result

    project.edit("own.c", "work(1000)", "work(2000)")
    code, found, result = compare(project, "--by", "instructions", "--strict")
    assert (code, found["work"]["verdict"]) == (3, "inconclusive"), result
    assert found["work"]["ratio"] == pytest.approx(1, rel=0.001)
    assert found["work"]["high"] == pytest.approx(2, rel=0.01)
    assert "own benchmark it is slower" in found["work"]["why"] and not result["identical"]

    project.edit("own.c", r"\"work\"", r"\"renamed\"")
    code, found, result = compare(project, "--by", "instructions", "--strict")
    assert code == 3 and "cannot run its own renamed" in result["notes"][-1], result


def test_compare_names_what_it_has_left_out_and_no_report_has_a_secret(tmp_path):
    matrix = """
        build: {system: none}
        pass_env: [MY_TOKEN]
        suites: {s: {kind: benchmark, command: [sh, speed.sh], expect_fail: [zero]}}
        """
    script = """
        entry() { echo '{"name": "'$1'", "unit": "'$2'", "value": '$3'}'; }
        echo "[$(entry a s 1), $(entry gone s 1), $(entry zero s 0), $(entry size "$MY_TOKEN" 5)]" > "$MANYCELL_BENCHMARKS"
        """
    project = Project(tmp_path, matrix, {"speed.sh": script}).commit()
    project.edit("speed.sh", "$(entry gone s 1), ", "")
    secret = "ghp_0123456789abcdef"
    ran = project.call("compare", "HEAD", "--strict", MY_TOKEN=secret)
    assert ran.code == 3 and "1 unchanged." in ran.out, ran
    assert "gone is only in the revision" in ran.out and "no time or rate for size" in ran.out
    ran = project.run(MY_TOKEN=secret)
    assert ran.code == 0 and "copies lack" not in ran.out, ran
    assert secret not in ran.out + json.dumps(ran.results)


def test_the_example_gives_a_verdict_on_its_neon_path(tmp_path):
    project = Project.copy_of("examples/benchmark", tmp_path).commit()
    project.edit("sums.c", "done + 4 <= count", "done + 4 <= count / 2 && values[done]")
    code, found, result = compare(project, "linux-64-gcc-aarch64")
    verdicts = {(row["verdict"], row["by"]) for row in found.values()}
    assert (code, len(found), verdicts) == (1, 2, {("slower", "instructions")}), result
