from msgspec.structs import replace
from samples import cell

from manycell.model.results import Benchmark
from manycell.report.benchmark_table import format_benchmark_tables


def lines(**benchmarks_by_cell):
    cells = [
        replace(cell("linux-64-gcc"), id=name, benchmarks=benchmarks)
        for name, benchmarks in benchmarks_by_cell.items()
    ]
    return [line.split() for line in format_benchmark_tables(cells) if line]


def test_times_and_counts_have_a_table_each():
    timed = [Benchmark("t.py::a", 0.9999e-6, instructions=12), Benchmark("b", rates={"MB/s": 2})]
    assert lines(x86=timed, arm=[Benchmark("t.py::a", instructions=1500)], none=[]) == [
        *(["time", "x86"], ["a", "1", "us"], ["b", "2", "MB/s"]),
        *(["instructions", "x86", "arm"], ["a", "12", "1,500"]),
    ]


def test_a_large_table_is_cut_and_says_so():
    benchmarks = [Benchmark(f"b{number}", 1) for number in range(15)]
    table = lines(**{f"{number:020}": benchmarks for number in range(7)})
    assert (len(table), len(table[0])) == (14, 6)
    assert " ".join(table[-1]) == "The report has 3 more benchmarks and 2 more cells."
