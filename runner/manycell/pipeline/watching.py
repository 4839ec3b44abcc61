"""Setting a watch for the cell's sanitizers, and for those in the project's own flags."""

from collections.abc import Mapping
from pathlib import Path

from manycell.axes import SANITIZER
from manycell.axes.sanitizer import COMPILED, Sanitizers
from manycell.pipeline.prepare import Inspected
from manycell.runtimes.sanitized import REPORTS
from manycell.suites.sanitizers import SanitizerWatch
from manycell.suites.sanitizers.settings import SanitizerSettings
from manycell.toolchains import sanitizers
from manycell.toolchains.base import own_file

_IN_PYTHON = {"asan": "leak_check_at_exit=0", "tsan": "exitcode=0"}
"""Python's own leaks and races must not change how it ends."""
# Until it is activated by the first instrumented library, ASan takes no stacks.
_WHOLE_STACKS = "fast_unwind_on_malloc=0:malloc_context_size=12:start_deactivated=1"


def watch_for(cell: Inspected, env: Mapping[str, str]) -> SanitizerWatch | None:
    build = cell.build
    chosen = cell.plan.cell[SANITIZER]
    built_with = {name for binary in cell.binaries for name in binary.sanitizers}
    compiled = [name for name in COMPILED if name in built_with or name in chosen.names]
    others = () if chosen.gpu_tool and cell.recipe.no_gpu else chosen.names
    if not (active := Sanitizers(tuple(dict.fromkeys([*compiled, *others])))):
        return None
    symbolizer = sanitizers.symbolizer(build.compilers.plain) if compiled else None
    is_emulated = bool(cell.recipe.runtime and cell.recipe.runtime.emulated)
    settings = SanitizerSettings(
        cell.plan.cell, active, cell.sanitizer, build.folders, env, is_emulated, symbolizer
    )
    if not cell.venv:
        return SanitizerWatch(settings, {})
    exports = (name for binary in cell.binaries for name in binary.exports)
    has_extension = any(name.startswith("PyInit_") for name in exports)
    slow = _IN_PYTHON | {"asan": f"{_IN_PYTHON['asan']}:{_WHOLE_STACKS}"}
    whole = _for_python(cell, settings, slow) if has_extension else None
    return SanitizerWatch(settings, _for_python(cell, settings, _IN_PYTHON), whole)


def _for_python(
    cell: Inspected, settings: SanitizerSettings, options: Mapping[str, str]
) -> dict[str, object]:
    """plugin/sanitized.py reads this."""
    assert cell.venv
    active = settings.active
    python = cell.venv.python
    files = _libraries(cell, settings.active)
    # A free-threaded Python has a heap of its own, in which no pointer would be seen.
    uses_malloc = not python.traits.free_threaded
    env = settings.variables("python", options)
    env |= {"PYTHONMALLOC": "malloc"} if uses_malloc and active.names != ("ubsan",) else {}
    if files and active.has_shadow_memory:
        env |= python.runtime.preloading(_with_cxx(cell, files), cell.venv.activate(settings.env))
    second = sanitizers.second_of(files)
    return {
        "env": env,
        "command": settings.valgrind("python", leaks_at_exit=False),
        "leaks": settings.finds_leaks and uses_malloc and bool(files or active.valgrind),
        "helper": cell.sanitizer.leak_helper and str(cell.sanitizer.leak_helper),
        "second": second and [second, str(settings.folders.work / REPORTS / "python-second")],
        "root": str(settings.folders.copy),
    }


def _libraries(cell: Inspected, active: Sanitizers) -> list[Path]:
    own = cell.sanitizer.libraries
    if own and active.compiled == cell.plan.cell[SANITIZER].compiled:
        return list(own.files)
    return sanitizers.of_compiler(active.compiled, cell.build.compilers.plain, cell.build.platform)


def _with_cxx(cell: Inspected, files: list[Path]) -> list[Path]:
    """ASan looks for C++'s `throw` as it starts, and aborts at the first if there was none."""
    name = "libstdc++.so.6"
    build = cell.build
    own = not build.foreign and own_file(build.compilers.plain.c, name, build.platform)
    return [*files, own or Path(name)]
