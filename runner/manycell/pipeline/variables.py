"""A cell's environment variables, and the scripts on its PATH that replace host programs."""

from pathlib import Path

from msgspec import Struct

from manycell.axes import LIBC, combine_contributions
from manycell.host import machine
from manycell.pipeline.plan import Plan
from manycell.pipeline.recipe import Recipe
from manycell.provision.provisioner import Provisioner
from manycell.pyenv import drivers, headers
from manycell.runtimes import python_config
from manycell.runtimes.base import PreparedRuntime, Runtime
from manycell.system.process import environment
from manycell.toolchains import any_case, dialects, search_path
from manycell.toolchains.base import Compilers
from manycell.toolchains.cuda import Toolkit

_CORE_COUNT_VARIABLES = (
    # OpenBLAS and `nproc` follow this one too.
    "OMP_NUM_THREADS",
    "PYTHON_CPU_COUNT",
    "PYTEST_XDIST_AUTO_NUM_WORKERS",
    "MESON_NUM_PROCESSES",
)
"""The variables that give the number of cores to programs that do not look at a cgroup's quota."""
_FEWEST_CORES_SHOWN = 2
"""With one thread, a test of parallel code could pass in spite of a race."""


class CellVariables(Struct, frozen=True):
    """A cell's variables, whole and in the parts that caches are keyed by."""

    plain: dict[str, str]
    """The basic variables for starting the target's programs, without any from the settings."""
    chosen: dict[str, str]
    """The variables that the settings and the axes give."""
    whole: dict[str, str]
    other_nvccs: list[str]
    """The folders of the user's PATH that have an nvcc."""
    script_python: Path | None
    """The Python that the build must find, if the host's will not do for it or for its tests."""


def make_variables(
    recipe: Recipe,
    compilers: Compilers,
    toolkit: Toolkit | None,
    prepared: PreparedRuntime | None,
    shortfall: str,
    provisioner: Provisioner,
) -> CellVariables:
    """Return the variables for a cell's build and tests."""
    plan = recipe.plan
    plain = _make_plain_variables(plan)
    chosen = _make_chosen_variables(recipe)
    env = plain | chosen | {"MANYCELL_ID": plan.id}
    # The cell's folder lies in the user's repository, which git must not find from there.
    environment.prepend_to_search_path(env, "GIT_CEILING_DIRECTORIES", [plan.work])
    if prepared:
        env |= prepared.runtime.make_variables(env)

    path = compilers.env.get("PATH") or env.get("PATH", "")
    env["PATH"], other_nvccs = search_path.replace_nvcc(path, toolkit, provisioner)
    if prepared:
        _add_stand_ins(env, recipe, prepared, shortfall, provisioner)
    script_python = None
    with_headers = None if shortfall else _find_python_with_headers(recipe, provisioner)
    python_scripts = drivers.make_python_scripts(with_headers)
    if python_scripts and (with_headers or recipe.has_python_scripts):
        script_python = provisioner.ensure_scripts("drivers", python_scripts) / drivers.PYTHON_NAME
        environment.prepend_to_search_path(env, "PATH", [script_python.parent])
        if with_headers:
            # A build that has found another Python must start afresh.
            environment.prepend_to_search_path(chosen, "PATH", [script_python.parent])
    if recipe.programs:
        programs = provisioner.fetch_bundle(recipe.programs) / "bin"
        environment.prepend_to_search_path(env, "PATH", [programs])
        environment.prepend_to_search_path(chosen, "PATH", [programs])

    system = plan.cell.platform.system
    if system.ignores_case and system is not machine.detect_host().system:
        env |= any_case.make_any_case_variables(compilers, plan.folders, env, provisioner)
    return CellVariables(plain, chosen, env, other_nvccs, script_python)


def _make_plain_variables(plan: Plan) -> dict[str, str]:
    env = environment.get_basic_variables()
    env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(plan.folders.tmp))
    env |= dialects.make_private_server_variables(plan.cell, plan.work)
    quota = machine.find_core_quota()
    if quota:
        env |= dict.fromkeys(_CORE_COUNT_VARIABLES, str(max(quota, _FEWEST_CORES_SHOWN)))
    if plan.variant:
        # ccache cannot see what a variant's instruments add.
        env["CCACHE_DISABLE"] = "1"
    return env


def _make_chosen_variables(recipe: Recipe) -> dict[str, str]:
    plan = recipe.plan
    passed = list(plan.settings.pass_env)
    for effects in recipe.effects:
        passed += effects.passed_variables
    return {
        **environment.select_variables(passed),
        **plan.settings.env,
        **combine_contributions(plan.cell).env,
    }


def _add_stand_ins(
    env: dict[str, str],
    recipe: Recipe,
    prepared: PreparedRuntime,
    shortfall: str,
    provisioner: Provisioner,
) -> None:
    """Hide or replace the host's programs on PATH that would be wrong for the cell."""
    runtime = prepared.runtime
    if runtime.emulator or runtime.libc or recipe.has_intrusive_instrument:
        # Test scripts use valgrind if they find it, and the host's cannot run this cell's programs.
        env["PATH"] = search_path.hide_program("valgrind", env["PATH"], provisioner)
    scripts = dict(prepared.lookalikes)
    # The host's `python3-config` serves only a native cell that has no Python of its own.
    if recipe.needs_python or runtime.emulator:
        python = None if shortfall else _find_python_at_hand(recipe, runtime, provisioner)
        scripts |= python_config.make_python_config_scripts(python, runtime)
    if scripts:
        environment.prepend_to_search_path(
            env, "PATH", [provisioner.ensure_scripts("lookalikes", scripts)]
        )


def _find_python_with_headers(recipe: Recipe, provisioner: Provisioner) -> Path | None:
    """Return a native cell's Python, if its build needs headers that the host's Python lacks."""
    plan = recipe.plan
    host = machine.detect_host()
    is_native = plan.cell.platform == host and not plan.cell[LIBC].is_musl
    if not is_native or not host.system.has_posix_tools:
        return None
    # A Python package is built in the cell's Python in any case.
    if not recipe.python or not recipe.needs_python or recipe.system.needs_python:
        return None
    is_compiler_fetched = bool(recipe.toolchain.list_bundles())
    if not headers.would_miss_headers(plan.folders.source_files, is_compiler_fetched):
        return None
    return recipe.python.locate(provisioner)


def _find_python_at_hand(recipe: Recipe, runtime: Runtime, provisioner: Provisioner) -> Path | None:
    """Return the cell's Python, unless it would have to be fetched just for this."""
    fetched = [*recipe.to_execute, *recipe.for_python]
    if not recipe.python or not recipe.python.is_at_hand(fetched):
        return None
    return runtime.python.make_startable(recipe.python.locate(provisioner), provisioner)
