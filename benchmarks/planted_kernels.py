"""Counts the bugs of planted_kernels.yaml that emulated cells find, with the right line.

    nox -s bench -- planted_kernels FOLDER

Each program runs with and without its bug, in a plain cell, with asan and with tsan.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import yaml
from common import (
    MANYCELL_COMMAND,
    build_environment,
    print_table_header,
    print_table_row,
    write_files,
)

_HELPERS = """\
#include <vector>
template <class T> T *upload(int count, T value) {
    std::vector<T> values(count, value);
    T *memory;
    cudaMalloc(&memory, count * sizeof(T));
    cudaMemcpy(memory, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    return memory;
}
template <class T> T download(const T *memory, int index) {
    T value = 0;
    cudaMemcpy(&value, memory + index, sizeof(T), cudaMemcpyDeviceToHost);
    return value;
}
"""
_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.21)
project(planted CUDA)
enable_testing()
file(GLOB sources *.cu)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
"""
_SANITIZERS = ("none", "asan", "tsan")
_MATRIX = f"""\
matrix: {{cuda: 12.9, gpu: emulated, sanitizer: [{", ".join(_SANITIZERS)}]}}
suites: {{all: {{kind: ctest}}}}
"""


def main() -> None:
    """Print what each cell says of each bug."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    project = parser.parse_args().folder
    bugs = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
    files = {"helpers.h": _HELPERS, "CMakeLists.txt": _CMAKE_LISTS, "matrix.yaml": _MATRIX}
    for number, bug in enumerate(bugs):
        correct = f'#include "helpers.h"\n{bug["kernel"]}int main() {{\n{bug["host"]}}}\n'
        assert correct.count(bug["bug"][0]) == 1, bug["name"]
        files[f"correct{number}.cu"] = correct
        files[f"wrong{number}.cu"] = correct.replace(*bug["bug"])
    write_files(project, files)
    subprocess.run(
        [*MANYCELL_COMMAND, "run"], cwd=project, env=build_environment(), capture_output=True
    )
    cells = json.loads((project / "reports/results.json").read_text())["cells"]
    tests_by_cell = [{test["id"]: test for test in cell["tests"]} for cell in cells]

    print_table_header(["bug", *_SANITIZERS], [])
    found_count = 0
    alarm_count = 0
    for number, bug in enumerate(bugs):
        answers = [_judge(tests[f"wrong{number}"], bug, files) for tests in tests_by_cell]
        print_table_row(bug["name"], *answers)
        found_count += "found" in answers
        alarm_count += any(
            tests[f"correct{number}"]["outcome"] != "passed" for tests in tests_by_cell
        )
    print(f"\n{found_count} of {len(bugs)} are found. {alarm_count} correct programs do not pass.")


def _judge(test: dict[str, Any], bug: dict[str, Any], files: dict[str, str]) -> str:
    """Return "found" if a test has failed with one of the bug's lines."""
    if test["outcome"] == "passed":
        return "passes"
    name, _, line_number = test.get("native_location", "").partition(":")
    if not name:
        return "fails without a line"
    line = files[name].split("\n")[int(line_number) - 1].strip()
    return "found" if line.startswith(tuple(bug["blame"])) else f"names `{line}`"


if __name__ == "__main__":
    main()
