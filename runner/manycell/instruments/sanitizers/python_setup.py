"""Getting a sanitizer into the cell's Python, which was built without one."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from manycell.instruments.base import TestedCell
from manycell.instruments.sanitizers import libraries
from manycell.instruments.sanitizers.files import PYTHON_ORDERS
from manycell.instruments.sanitizers.in_python.startup import PythonOrders
from manycell.instruments.sanitizers.settings import SanitizerSettings
from manycell.suites.supervisor.setup import read_package
from manycell.toolchains.base import find_compiler_library

PACKAGE = "manycell_sanitizers"
"""The name that the folder `in_python` has in a cell's virtualenv."""
_STARTUP_PTH = (
    f"import os, sys; file = sys.prefix + '/../{PYTHON_ORDERS}'; os.path.exists(file) and "
    f"__import__('{PACKAGE}.startup').startup.enter_sanitizer(file)\n"
)
# Python's own leaks and races must not change how it ends.
_QUIET_EXIT = {"asan": "leak_check_at_exit=0", "tsan": "exitcode=0"}
# Until it is activated by the first instrumented library, ASan takes no stacks.
_WHOLE_STACKS = "fast_unwind_on_malloc=0:malloc_context_size=12:start_deactivated=1"


class PythonPlan(Struct, frozen=True):
    """The orders for the Pythons of one suite."""

    usual: PythonOrders
    with_whole_stacks: PythonOrders | None
    """Slower orders that record whole allocation stacks, or None if no extension was built.

    An extension allocates through Python, which has no frame pointers, so the usual stacks end
    before the extension's frame. With these orders Python allocates about ten times as slowly.
    """


def list_python_files() -> dict[str, str]:
    """Return the files for a cell's site-packages. They do nothing while no sanitizer watches."""
    modules = read_package(Path(__file__).with_name("in_python"), PACKAGE)
    # The "0-" makes Python run this before other .pth files, which may load native code.
    return modules | {"0-manycell-sanitizers.pth": _STARTUP_PTH}


def plan_python(
    tested: TestedCell,
    settings: SanitizerSettings,
    library_files: Sequence[Path],
    leak_helper: Path | None,
) -> PythonPlan | None:
    """Return how the cell's Python starts under its sanitizers, if the cell has a Python."""
    if not tested.venv:
        return None
    # A free-threaded Python has a heap of its own, in which no pointer would be seen.
    uses_malloc = not tested.venv.python.traits.free_threaded
    has_checker = bool(library_files) or settings.active.has_valgrind
    second_library = libraries.find_gcc_ubsan_beside_asan(library_files)
    usual = PythonOrders(
        env=_make_env(tested, settings, library_files, _QUIET_EXIT),
        command=settings.list_valgrind_words("python"),
        finds_leaks=settings.finds_leaks and uses_malloc and has_checker,
        leak_helper=str(leak_helper) if leak_helper else None,
        second_library=str(second_library) if second_library else None,
        second_report_path=str(settings.reports_link / "python-second"),
        copy=str(settings.folders.copy),
    )
    exports = [name for binary in tested.binaries for name in binary.exports]
    if not any(name.startswith("PyInit_") for name in exports):
        return PythonPlan(usual, None)
    slow_options = _QUIET_EXIT | {"asan": f"{_QUIET_EXIT['asan']}:{_WHOLE_STACKS}"}
    slow_env = _make_env(tested, settings, library_files, slow_options)
    return PythonPlan(usual, usual._replace(env=slow_env))


def _make_env(
    tested: TestedCell,
    settings: SanitizerSettings,
    library_files: Sequence[Path],
    options: Mapping[str, str],
) -> dict[str, str]:
    assert tested.venv
    python = tested.venv.python
    env = settings.list_variables("python", options)
    if not python.traits.free_threaded and settings.active.names != ("ubsan",):
        env["PYTHONMALLOC"] = "malloc"
    if library_files and settings.active.has_shadow_memory:
        # ASan looks up C++'s `throw` as it starts. If libstdc++ is not loaded by then, ASan aborts
        # at the first exception.
        preloaded = [*library_files, _find_libstdcxx(tested)]
        env |= python.runtime.loader.list_preload_variables(
            preloaded, tested.venv.activate(settings.env)
        )
    return env


def _find_libstdcxx(tested: TestedCell) -> Path:
    """Return the compiler's own library, or else a bare name for the loader to look up."""
    name = "libstdc++.so.6"
    build = tested.build
    if build.is_foreign:
        return Path(name)
    return find_compiler_library(
        build.compilers.without_cell_changes.c, name, build.platform
    ) or Path(name)
