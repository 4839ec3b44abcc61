"""This module composes the text of a project's first matrix file."""

from manycell.axes import starter
from manycell.commands.init.benchmarks import NativeBenchmarks, detect_benchmarks
from manycell.commands.init.build_tools import find_build_tools
from manycell.commands.init.builds import DetectedBuild, detect_build, has_extension_module
from manycell.commands.init.project_files import ProjectFiles
from manycell.commands.init.python_tests import PythonTests, detect_python_tests
from manycell.config.writing import format_flow_yaml
from manycell.platforms.platform import DEBIAN_12_NUMPY
from manycell.pyenv.metadata import read_supported_pythons
from manycell.pyenv.sources import PYTHON_VERSIONS
from manycell.toolchains.gcc import NEWEST_VERSION

_OTHER_SUITE_NAMES = ("tests", "native")
_LONGEST_SUITE_NAME = 60


def render_matrix_file(files: ProjectFiles) -> str:
    """Examine a project, and return a matrix file that builds it and runs its tests."""
    build = detect_build(files)
    package_folder = build.source if build.is_python_package else None
    has_native_tests = build.native_tests.suite_kind is not None
    python_tests = detect_python_tests(files, package_folder, has_native_tests=has_native_tests)
    benchmarks = detect_benchmarks(files, build.system, build.source)

    lines = _render_matrix_section(files, build, python_tests)
    options = {} if benchmarks.conda_packages else benchmarks.build_options
    lines += _render_build_section(files, build, python_tests, options)
    if python_tests and python_tests.deps:
        lines.append(f"deps: {format_flow_yaml(python_tests.deps)}")
    lines += _render_suites_section(build, python_tests, benchmarks)
    lines += _render_overrides_section(benchmarks)
    return "\n".join(lines) + "\n"


def _render_matrix_section(
    files: ProjectFiles, build: DetectedBuild, python_tests: PythonTests | None
) -> list[str]:
    """Return the lines that list the cells, each with a comment on the bugs that it finds."""
    needs_python = build.is_python_package or python_tests is not None
    python_versions = _list_python_versions(files, build) if needs_python else []
    has_cuda = any(name.endswith(".cu") for name in files.own_names)
    needs_new_numpy = False
    if python_tests:
        needs_new_numpy = python_tests.excludes_version("numpy", DEBIAN_12_NUMPY)
    starter_cells = starter.choose_starter_cells(
        NEWEST_VERSION, python_versions, has_cuda=has_cuda, needs_new_numpy=needs_new_numpy
    )
    comments_by_entry = {format_flow_yaml(axes): comment for axes, comment in starter_cells}
    width = max(len(entry) for entry in comments_by_entry)

    lines = ["matrix:", "  include:"]
    for entry, comment in comments_by_entry.items():
        lines.append(f"    - {entry.ljust(width)}  # {comment}")
    return lines


def _list_python_versions(files: ProjectFiles, build: DetectedBuild) -> list[str]:
    """Return the minor versions of Python that both manycell and the project support."""
    supported_range = read_supported_pythons(files.root / build.source)
    # A late patch release stands for its minor version, so that ">=3.10.2" admits 3.10.
    return [version for version in PYTHON_VERSIONS if f"{version}.99" in supported_range]


def _render_build_section(
    files: ProjectFiles,
    build: DetectedBuild,
    python_tests: PythonTests | None,
    benchmark_options: dict[str, str],
) -> list[str]:
    """Return the lines of `build:`, without the settings that have their default value."""
    lines = ["build:", f"  system: {format_flow_yaml(build.system)}"]
    if build.source != ".":
        lines.append(f"  source: {format_flow_yaml(build.source)}")
    if build.command:
        lines.append(f"  command: {format_flow_yaml(build.command)}")
    options = build.native_tests.build_options | benchmark_options
    if options:
        lines.append(f"  options: {format_flow_yaml(options)}")
    tools = find_build_tools(files, build.system)
    if tools:
        lines.append(f"  tools: {format_flow_yaml(tools)}")
    if build.is_python_package and not has_extension_module(files, build.source):
        lines.append("  allow_pure: true")
    if python_tests and python_tests.extras:
        lines.append(f"  extras: {format_flow_yaml(python_tests.extras)}")
    return lines


def _render_suites_section(
    build: DetectedBuild, python_tests: PythonTests | None, benchmarks: NativeBenchmarks
) -> list[str]:
    lines = ["suites:"]
    if python_tests:
        lines.append(f"  tests: {format_flow_yaml(python_tests.suite_settings)}")
    if build.native_tests.suite_kind:
        native_settings: dict[str, object] = {"kind": build.native_tests.suite_kind}
        if build.native_tests.suite_args:
            native_settings["args"] = build.native_tests.suite_args
        lines.append(f"  native: {format_flow_yaml(native_settings)}")
    for program in benchmarks.programs:
        settings: dict[str, object] = {"kind": "benchmark", "command": [program]}
        if benchmarks.conda_packages:
            settings["enabled"] = "false"
        lines.append(f"  {_name_benchmark_suite(program)}: {format_flow_yaml(settings)}")
    if not python_tests and not build.native_tests.suite_kind and not benchmarks.programs:
        lines += [
            "  # No test was found, so the cells only build. Put a suite in this one's place.",
            "  tests: {enabled: false}",
        ]
    return lines


def _render_overrides_section(benchmarks: NativeBenchmarks) -> list[str]:
    """Return the lines that turn benchmarks on in the cells that can get their framework."""
    if not benchmarks.conda_packages:
        return []
    suites = {_name_benchmark_suite(name): {"enabled": "true"} for name in benchmarks.programs}
    lines = [
        "overrides:",
        "  # The benchmarks need a framework, which conda-forge has for these cells.",
        f"  - when: {format_flow_yaml(starter.CELLS_WITH_CONDA_PACKAGES)}",
        f"    native_deps: {format_flow_yaml({'conda': benchmarks.conda_packages})}",
    ]
    if benchmarks.build_options:
        lines.append(f"    build: {format_flow_yaml({'options': benchmarks.build_options})}")
    return [*lines, f"    suites: {format_flow_yaml(suites)}"]


def _name_benchmark_suite(program: str) -> str:
    name = program[-_LONGEST_SUITE_NAME:].lstrip(".+-")
    return f"{name}-speed" if name in _OTHER_SUITE_NAMES else name
