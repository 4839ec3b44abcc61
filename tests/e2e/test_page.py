"""index.html in a real Chromium and a real Firefox."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import browsers
import pytest
from harness import REPOSITORY, Project, eventually
from msgspec.structs import replace
from samples import cell, run, with_options
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from manycell.analysis.count_verdicts import choose_verdict
from manycell.analysis.findings import analyse_run
from manycell.model.comparison import ComparisonReport, CountVerdict, GrownFunction
from manycell.model.failures import Failure, FailureKind
from manycell.model.results import (
    Benchmark,
    Binary,
    CompilerWarning,
    KernelUsage,
    SourceSnippet,
    Stage,
    Test,
)
from manycell.report import files
from manycell.report.comparison_file import write_comparison
from manycell.report.folder import ReportFolder

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("page")]
MARKUP = "</script><img/src=x/onerror=alert(1)><!--&#?%"
LONG_NAME = "tests/of/the/reader.py::test_reads_a_header_that_is_longer_than_the_buffer[utf8]"
LOG = "$ make\n" + "cc -c other.c\n" * 700 + "map.c:2:1: error: no mmap\n" + "more\n" * 700 + "end"
VIEWS = [
    *("problems", "tests", "test?suite=s&id=crash", "cells", "warnings", "changes"),
    *("cell?id=linux-32-gcc", "log?cell=windows-64-mingw&stage=build", "benchmarks", "nonsense"),
]


def sample(number):
    """Run 3 breaks a build, crashes, and fails a test. Run 2 is slower than those before it."""
    is_last = number == 3

    def tests(crashes=False, fails=False):
        crash = Test("s", "crash", "crashed", 0, "SIGSEGV in unpack", native_location="pack.c:8")
        odd = Test("s", f"t.py::{MARKUP}", "failed", 0, MARKUP, MARKUP * 2, MARKUP, MARKUP)
        return [
            crash if crashes else Test("s", crash.id, "passed", 0, ""),
            odd if fails else Test("s", odd.id, "passed", 0, ""),
            Test("s", LONG_NAME, "skipped", 0, "there is no GPU"),
            Test("s", "moody", "flaky" if number == 1 else "passed", 0, ""),
        ]

    def timed(result, scale):
        seconds = scale * (2e-6 if number >= 2 else 1e-6)
        timings = [
            Benchmark(f"dot[{name}]", times * seconds, "s", 0, seconds / 2, rates={"GB/s": 12.5})
            for name, times in (("simd", 1), ("plain", 4))
        ]
        return replace(result, benchmarks=timings)

    error = "map.c:2:1: error: no mmap"
    broken = Stage("build", "failed", 1, "build failed: map.c:2: no mmap", error, "map.c:2")
    broken = replace(broken, failure=Failure(FailureKind.MISSING_HEADER, "mman.h"), log="build.log")
    waited = [Stage("build", "passed", 1, waiting_seconds=40), Stage("test:s", "passed", 1)]
    common = CompilerWarning("a.c:1", MARKUP)
    cut = CompilerWarning("pack.c:8", "a pointer is cut")
    cells = [
        replace(timed(cell("linux-64-gcc", *tests(), stages=waited), 1), warnings=[common]),
        replace(cell("linux-64-clang", *tests(crashes=is_last)), warnings=[common, cut]),
        replace(timed(cell("linux-32-gcc", *tests(fails=is_last)), 2), warnings=[common]),
        cell("windows-64-msvc", stages=[Stage("provision", "skipped", 0, "no MSVC here")]),
        cell("windows-64-mingw", stages=[broken])
        if is_last
        else cell("windows-64-mingw", *tests()),
    ]
    return run(
        *cells,
        started=f"2026-01-01T00:00:0{number}.000+00:00",
        project="demo",
        commit=str(number) * 40,
        commit_title=MARKUP,
        dirty=is_last,
        snippets={"pack.c:8": SourceSnippet(7, [MARKUP, "return *at;", "}"])},
    )


def written(folder, *runs, keep=9):
    for results in runs:
        files.write_reports(analyse_run(results), ReportFolder(folder), keep)
    return (folder / "index.html").as_uri()


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("reports")).joinpath("build.log").write_text(LOG)
    written(folder, *map(sample, range(4)))
    return folder


@pytest.fixture(scope="module")
def url(reports):
    return (reports / "index.html").as_uri()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with getattr(browsers, request.param)() as driver:
        yield browsers.Page(driver)


@pytest.fixture
def page(browser):
    browser.errors.clear()
    yield browser
    assert browser.errors == []


def test_the_first_screen_has_every_problem_and_the_first_ones_remedy(page, url):
    page.open(url)
    assert page.texts(".index li") == [
        "✗ build failed map.c:2: no mmap in windows-64-mingw",
        "↯ crashed SIGSEGV in unpack at pack.c:8 in linux-64-clang",
        f"✗ failed {MARKUP} in linux-32-gcc",
    ]
    assert all(map(page.sees, page.all(".index li, .square, article:first-child .fact")))
    build, crash, failure = page.texts("article")
    assert "Fix This platform has no mman.h" in build and "Last pass commit 2222222" in build
    assert "a pointer is cut" in crash and page.texts("article mark") == ["return *at;"]
    assert "pointers are 32 bits" in failure and "mman.h" not in crash + failure
    assert page.shows("– skipped windows-64-msvc no MSVC here")
    assert page.shows(f"demo · commit 3333333 {MARKUP} · with uncommitted changes", "header")


def test_the_keyboard_copies_a_command_and_follows_a_square(page, url):
    def tab_to(name):
        for _ in range(80):
            page.press(Keys.TAB)
            if name in page.driver.switch_to.active_element.accessible_name:
                return page.press(Keys.ENTER)
        raise AssertionError(f"Tab never reaches {name}")

    page.open(url)
    tab_to("Copy")
    assert page.shows("Copied")
    tab_to("linux-64-gcc: passed")
    assert page.driver.switch_to.active_element.text == "✓ passed linux-64-gcc"
    assert page.texts(".stages tbody tr")[0] == "build ✓ passed 1.0 s 40.0 s"
    page.go("tests").one("[name=q]").click()
    ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
    assert page.one("[name=q]").get_property("value") == "manycell run windows-64-mingw"


def test_the_table_says_in_words_what_did_not_run_and_why(page, url):
    page.open(f"{url}#tests?q=READER")
    assert page.texts(".words") == ["– skipped in 3 cells: there is no GPU · not run in 2 cells"]
    assert page.shows("No test ran in windows-64-msvc: no MSVC here")
    assert "windows-64-msvc" in page.texts("thead th")


def test_back_forward_and_reload_keep_the_controls_and_the_table_together(page, url):
    def is_at(query, show, rows):
        script = "return [...document.querySelectorAll('[name=q], [name=show]')].map(e => e.value)"
        return eventually(
            lambda: (page.js(script), len(page.all("tbody tr"))) == ([query, show], rows), 20
        )

    page.open(f"{url}#tests")
    Select(page.one("[name=show]")).select_by_value("failing")
    page.one("[name=q]").send_keys("&#?%")
    assert is_at("&#?%", "failing", 1)
    page.click(MARKUP)
    page.driver.refresh()
    assert page.texts("h2") == [f"t.py::{MARKUP}"]
    for step, state in (
        (page.driver.back, ("&#?%", "failing", 1)),
        (page.driver.back, ("", "failing", 2)),
        (page.driver.back, ("", "all tests", 4)),
        (page.driver.forward, ("", "failing", 2)),
        (page.driver.refresh, ("", "failing", 2)),
    ):
        step()
        assert is_at(*state)


def test_a_log_opens_at_its_error_and_whole_where_it_is_served(page, url, reports):
    page.open(url).click("Log of build")
    assert page.shows("Lines 642 to 841 of 1,403") and page.sees(page.one("mark"))
    assert page.texts("mark") == ["map.c:2:1: error: no mmap"]
    handler = partial(SimpleHTTPRequestHandler, directory=reports)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.open(f"http://127.0.0.1:{server.server_port}/").click("Log of build")
        page.click("Show the whole log")
        page.driver.refresh()
        assert page.shows("All 1,403 lines") and page.sees(page.one("mark"))
        server.shutdown()


def test_changes_history_flaky_tests_and_warnings(page, url):
    page.open(f"{url}#changes")
    assert page.shows("newly broken build in windows-64-mingw, since it passed at commit 2222222")
    assert page.shows("moody passed only on a retry in 1 of 4 runs")
    page.click("crash")
    assert page.shows("linux-64-clang ↯ ✓ ✓ ✓", "tbody tr")
    assert page.texts("thead th") == ["Cell", "this run", "2222222", "1111111", "0000000"]
    telling, common = page.go("warnings").texts("main li")
    assert "a pointer is cut Only in linux-64-clang" in telling and common == f"a.c:1: {MARKUP}"


def test_kernels_that_differ_are_listed_and_a_cell_has_all_of_its_own(page, url, tmp_path, axe):
    def built(toolkit, registers):
        kernels = [
            KernelUsage(MARKUP, "90", registers, 0, 0),
            KernelUsage("same()", "90", 8, 0, 1024),
        ]
        binary = Binary("libk.so", "library", "ELF", "x86", 64, kernels=kernels)
        result = cell(f"linux-64-gcc-cuda{toolkit}")
        return replace(result, axes=result.axes | {"cuda": toolkit}, binaries=[binary])

    assert not any(text.startswith("Kernels") for text in page.open(url).texts("nav a"))
    runs = [
        run(
            built("12.9", 32),
            built("13.0", registers),
            started=f"2026-01-0{day}T00:00:00.000+00:00",
            commit=str(day) * 40,
        )
        for day, registers in ((1, 32), (2, 40))
    ]
    page.open(f"{written(tmp_path, *runs)}#kernels").js(axe)
    assert page.texts("tbody th") == [MARKUP, MARKUP] and not page.all("img")
    assert page.shows("registers: 32 → 40, since commit 1111111")
    assert page.shows("registers: 32 with CUDA 12.9, 40 with CUDA 13.0")
    assert page.js("return axe.run().then(r => r.violations.map(v => v.id))") == []
    page.go("cell?id=linux-64-gcc-cuda13.0").js(
        "for (const d of document.querySelectorAll('details')) d.open = true"
    )
    assert page.shows("same() sm_90 8 0 1,024", "tbody tr")


def test_variants_and_cells_share_a_scale_and_a_step_is_marked(page, url):
    page.open(f"{url}#benchmarks")
    widths = [bar.rect["width"] for bar in page.all("rect")]
    assert [round(width / widths[0]) for width in widths] == [1, 2, 4, 8]
    ticks = [
        tick.get_property("textContent").replace("\xa0", " ") for tick in page.all("thead text")
    ]
    assert ticks == ["0 s", "5 µs", "10 µs", "15 µs", "20 µs"]
    assert page.shows("2 µs (1.5 µs to 2.5 µs), 12.5 GB/s")
    assert page.shows("Step: 2× slower from commit 2222222") and len(page.all(".step")) == 4
    Select(page.one("[name=variant]")).select_by_value("simd")
    page.driver.refresh()
    assert len(page.all("rect")) == 2


def test_every_view_is_accessible_in_both_themes_and_keeps_text_as_text(page, url, axe):
    check = "return axe.run().then(r => r.violations.map(v => v.id + ': ' + v.nodes[0].html))"
    page.open(url).js(axe)
    for _ in ("light", "dark"):
        for view in [*VIEWS, page.go("problems").one(".index a").get_dom_attribute("href")]:
            assert page.go(view).js(check) == [], view
            assert not page.all("img")
        page.click("theme")


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    return browsers.axe_script(tmp_path_factory.mktemp("axe"))


def test_a_phone_shows_the_failures_and_breaks_no_word(page, url):
    broken_words = """const found = [], walker = document.createTreeWalker(document.body, 4);
        for (let node; (node = walker.nextNode()); ) for (const word of node.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
            if (range.getClientRects().length > 1 && !node.parentNode.closest("pre, .command")) found.push(word[0]);
        }
        return found"""
    page.open(url, 360, 700)
    for view in VIEWS:
        assert page.go(view).js("return document.documentElement.scrollWidth") <= 360, view
        assert page.js(broken_words) == [], view
    assert all(map(page.sees, page.go("cells").all(".square.bad")))
    assert page.go("cells").one(".results .words").rect["x"] < 100
    assert page.sees(page.go("tests").one(".words .bad"))


def test_the_theme_is_remembered(page, url):
    colour = "return getComputedStyle(document.body).backgroundColor"
    page.open(url).click("Dark theme")
    assert page.open(url).js(colour) == "rgb(20, 23, 28)"
    page.click("Light theme")
    assert page.open(url).js(colour) == "rgb(255, 255, 255)"


def test_the_results_and_history_of_format_1_open(page, tmp_path):
    shutil.copytree(REPOSITORY / "tests/unit/format-1", tmp_path / "reports")
    done = Project(tmp_path).call("report")
    page.open((done.reports / "index.html").as_uri())
    for name, result in done.cells.items():
        assert page.go(f"cell?id={name}").shows(f"{result['status']} {name}", "h2")
    for view in ("Problems", "Tests", "Cells", "Warnings", "Changes", "Benchmarks"):
        assert page.go(view.lower()).texts("[aria-current=true]")[0].startswith(view)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    def tests(n):
        failed = Test("s", "", "failed", 0, "no")
        return [
            "passed" if (n + k) % 97 else replace(failed, id=f"t.py::test_{k}", location=f"t:{k}")
            for k in range(2000)
        ]

    cells = [cell("linux-64-gcc", *tests(n), n=str(n)) for n in range(100)]
    return written(tmp_path_factory.mktemp("large"), run(*cells))


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_long_lists_say_that_they_are_cut_and_headers_stay_in_view(page, large):
    page.open(large)
    assert page.shows("These are 20 of 2,000.") and len(page.all("article")) == 20
    page.click("Show more problems")
    page.driver.refresh()
    assert len(page.all("article")) == 40
    page.go("tests").js("document.querySelector('.frame').scrollTop = 900")
    assert page.sees(page.one("thead th")) and not page.sees(page.one("tbody th"))
    page.js("document.querySelector('tbody tr:nth-child(20) a').click()")
    assert page.shows("History")
    page.driver.back()
    assert page.one(".frame").get_property("scrollTop") == 900


@pytest.mark.parametrize("view", ["problems", "tests"])
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_a_hundred_cells_of_two_thousand_tests_open_in_two_seconds(page, large, view):
    painted = """return new Promise(done =>
        requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))))"""

    def time_opening():
        """Other tests share the machine. Without them, it would take at most its CPU time."""
        cpu_before = page.measure_cpu_seconds()
        wall_seconds = page.open(f"{large}#{view}").js(painted)
        return min(wall_seconds, page.measure_cpu_seconds() - cpu_before)

    assert any(0 < time_opening() < 2 for _ in range(10))
    assert page.shows("2,000")


def test_a_cell_links_to_its_kept_files_and_lists_what_its_copy_lacked(page, tmp_path):
    name = "out/a <b>#?%.txt"
    Project(tmp_path / "cells/linux-64-gcc/files", files={name: "what was kept"})
    result = replace(cell("linux-64-gcc", "passed"), files=[name], left_out=[MARKUP])
    page.open(written(tmp_path, run(result)) + "#cell?id=linux-64-gcc")
    assert page.shows(MARKUP)
    page.click(name)
    assert page.shows("what was kept", "body")


def test_back_puts_the_focus_where_it_was(page, url):
    page.open(url)
    link = page.all("article a[href^='#cell']")[1]
    text = link.text
    link.send_keys(Keys.ENTER)
    assert page.shows(text, "h2")
    page.driver.back()
    assert page.shows("3 problems", "h2")
    assert page.driver.switch_to.active_element == page.all("article a[href^='#cell']")[1]


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        ("os=Win,compiler=gcc", ["windows-64-mingw"]),
        ("bits=32-bit '*-clang'", ["linux-32-gcc", "linux-64-clang"]),
        ("compiler=clang,compiler=msvc", ["linux-64-clang", "windows-64-msvc"]),
        ("linux-[!6]?-*", ["linux-32-gcc"]),
        ("msvc", ["windows-64-msvc"]),
        ("constructor=x [z-a] (", []),
    ],
)
def test_the_tests_view_takes_the_command_lines_selectors(page, url, selectors, expected):
    page.open(f"{url}#tests").one("[name=cells]").send_keys(selectors)
    assert sorted(page.texts("thead a")) == expected


def test_a_cell_that_ran_nothing_does_not_count_in_the_filters(page, url):
    page.open(f"{url}#tests?show=skipped or not run")
    assert page.texts("tbody th") == [LONG_NAME]


def test_each_problems_log_opens_at_its_own_test(page, tmp_path):
    lines = [f"FAIL: t{n}\n" + "noise\n" * 500 for n in range(30)]
    (tmp_path / "s.log").write_text("".join(lines))
    tests = [Test("s", f"t{n}", "failed", 0, "no", location=f"t.c:{n}") for n in (0, 17, 29, 99)]
    stages = [Stage("test:s", "failed", 1, log="s.log")]
    url = written(tmp_path, run(cell("linux-64-gcc", *tests, stages=stages)))
    for position, name in enumerate(["t0", "t17", "t29"]):
        page.open(url).all("article a[href^='#log']")[position].click()
        assert page.shows(f"FAIL: {name}", "mark") and page.sees(page.one("mark"))
    page.open(url).all("article a[href^='#log']")[3].click()
    assert page.shows("The log has no line about t99.") and not page.all("mark")


def test_benchmarks_name_the_cells_without_a_figure_and_survive_one_that_is_long_cached(
    page, tmp_path
):
    def timed(name, **fields):
        tests = [Test(suite, "dot", "passed", 0, "") for suite in ("s", "big")]
        benchmarks = [Benchmark("dot", 1e-6, "s"), Benchmark("dot", 5e-6, "big")]
        return replace(cell(name, *tests), benchmarks=benchmarks, **fields)

    emulated = replace(timed("linux-64-clang", runtime="qemu"), benchmarks=[])
    skipped = cell("windows-64-msvc", stages=[Stage("provision", "skipped", 0, "no MSVC here")])
    runs = [
        run(
            *(timed("linux-64-gcc"), timed("linux-32-gcc", cached=n > 1), emulated, skipped),
            started=f"2026-01-01T00:00:{n:02}.000+00:00",
            commit=f"{n:07}",
        )
        for n in range(43)
    ]
    page.open(written(tmp_path, *runs, keep=50) + "#benchmarks")
    assert page.texts("[name=name] option") == ["dot (s)", "dot (big)"]
    assert page.shows("linux-32-gcc (cached)", "tbody th")
    assert page.shows("Not timed at any of them: linux-32-gcc")
    assert page.shows("linux-64-clang: it passed, but is not timed under QEMU")
    assert page.shows("windows-64-msvc: no MSVC here")


def test_counts_and_a_comparison_are_shown_as_what_they_are(page, tmp_path):
    def counted(number):
        benchmarks = [
            Benchmark("BM_sum/64", suite="s", instructions=2000 if number < 2 else 3000),
            Benchmark("BM_sum/8", suite="s", counters={MARKUP: 7}),
        ]
        stages = [
            Stage("build", "passed", 1),
            Stage("test:s", "passed", 1, kind="native-benchmark"),
        ]
        result = replace(cell("linux-64-gcc", "passed", stages=stages), benchmarks=benchmarks)
        return run(result, started=f"2026-01-01T00:00:0{number}.000+00:00", commit=f"{number:07}")

    address = written(tmp_path, *map(counted, range(3)))
    count = CountVerdict("slower", 1.5, 1.5, 1.5, 2000, 3000, [GrownFunction(MARKUP, 1, 1001)])
    verdicts = [choose_verdict(None, count, "linux-64-gcc", "s", "BM_sum/64")]
    folder = ReportFolder(tmp_path)
    write_comparison(folder, ComparisonReport(revision="main", comparisons=verdicts))
    files.write_pages(folder.load(), folder, [])

    page.open(address + "#benchmarks")
    assert page.texts("[name=name] option") == ["BM_sum"]
    assert page.shows("3,000 instructions") and page.shows(f"{MARKUP}: 7")
    assert page.shows("1.5× as many instructions")
    assert "Median time" not in page.texts("main")[0]
    page.open(address + "#comparison")
    assert page.shows("Comparison failed", "h1") and page.shows(f"grown from 1 to 1,001: {MARKUP}")

    files.write_pages(run(), folder, [])
    page.open(address + "?alone")
    assert page.shows("The working tree against main: 1 slower")


def test_earlier_results_are_marked_in_every_view(page, tmp_path, axe):
    failed = Test("s", "t.py::test_1", "failed", 0, "no", location="t.py:1")
    allowed = replace(cell("linux-32-gcc", "passed", failed), allow_failure=True)
    rest = cell("linux-64-gcc", failed)
    before = run(allowed, rest, commit="a" * 40, snippets={"t.py:1": SourceSnippet(1, ["old"])})
    one_test = with_options(cell("linux-64-gcc", "passed"), filters={"globs": ("*_0",)})
    now = run(one_test, commit="b" * 40, snippets={"t.py:1": SourceSnippet(1, ["new"])})
    files.write_reports(now, ReportFolder(tmp_path), 0, [before])

    page.open((tmp_path / "index.html").as_uri())
    assert page.shows("No problem in this run, and 1 in earlier results", "h2")
    assert page.shows("linux-64-gcc (earlier), linux-32-gcc (earlier, allowed)", "article")
    assert page.shows("Last run commit aaaaaaa") and page.texts("article mark") == ["old"]
    assert [square.accessible_name for square in page.all(".square")] == [
        "linux-32-gcc: failed (earlier, allowed)",
        "linux-64-gcc: passed, with 1 earlier failure",
    ]
    assert page.go("tests").shows("failed (earlier) in linux-64-gcc")
    assert page.go("cell?id=linux-32-gcc").shows("Not in this run. It last ran at commit aaaaaaa")
    check = "return axe.run().then(r => r.violations.map(v => v.id + ': ' + v.nodes[0].html))"
    page.js(axe)
    for view in ("problems", "tests", "cells", "test?suite=s&id=t.py::test_1"):
        assert page.go(view).js(check) == [], view
