"""A cell's environment variables, and the stand-ins that come first on its PATH."""

from pathlib import Path

from msgspec import Struct

from manycell.axes import contribution
from manycell.axes.sanitizer import SETTINGS
from manycell.host import machine
from manycell.pipeline.recipe import Recipe
from manycell.provision.provisioner import Provisioner
from manycell.pyenv import drivers
from manycell.runtimes import python_config
from manycell.runtimes.base import Runtime
from manycell.system.process import environment
from manycell.toolchains import any_case, dialects, search_path
from manycell.toolchains.base import Compilers
from manycell.toolchains.cuda import Toolkit


class CellVariables(Struct, frozen=True):
    plain: dict[str, str]
    """What starts the target's programs, with nothing of the cell's settings."""
    chosen: dict[str, str]
    """What the settings and the axes give."""
    whole: dict[str, str]
    other_nvccs: list[str]
    driver_python: Path | None


def of(
    recipe: Recipe,
    compilers: Compilers,
    toolkit: Toolkit | None,
    runtime: Runtime | None,
    shortfall: str,
    provisioner: Provisioner,
) -> CellVariables:
    plan = recipe.plan
    plain = environment.for_cells() | dict.fromkeys(
        ("TMPDIR", "TEMP", "TMP"), str(plan.folders.tmp)
    )
    plain |= dialects.own_servers(plan.cell, plan.work)
    # ccache cannot see what a variant's compilers add.
    plain |= {"CCACHE_DISABLE": "1"} if plan.variant else {}
    passed = [*plan.settings.pass_env, *(SETTINGS if recipe.sanitizer else ())]
    chosen = {**environment.matching(passed), **plan.settings.env, **contribution(plan.cell).env}
    env = plain | chosen | {"MANYCELL_ID": plan.id}
    # The cell's folder lies in the user's repository, which git must not find from there.
    environment.prepend(env, "GIT_CEILING_DIRECTORIES", [plan.work])
    env |= runtime.variables(env) if runtime else {}
    path = compilers.env.get("PATH") or env.get("PATH", "")
    env["PATH"], other_nvccs = search_path.with_nvcc(path, compilers, toolkit, provisioner)
    if runtime and (runtime.emulator or runtime.libc or recipe.sanitizer):
        # Test scripts use it if they find it, and it cannot start this cell's programs.
        env["PATH"] = search_path.hiding("valgrind", env["PATH"], provisioner)
    if runtime and (scripts := _lookalikes(recipe, runtime, provisioner, shortfall)):
        environment.prepend(env, "PATH", [provisioner.scripts("lookalikes", scripts)])
    driver = None
    if recipe.has_drivers and (scripts := drivers.scripts()):
        driver = provisioner.scripts("drivers", scripts) / drivers.NAME
        environment.prepend(env, "PATH", [driver.parent])
    if recipe.programs:
        for variables in (env, chosen):
            environment.prepend(variables, "PATH", [provisioner.get(recipe.programs) / "bin"])
    if (system := plan.cell.platform.system).ignores_case and system is not machine.host().system:
        env |= any_case.variables(compilers, plan.folders, env, provisioner)
    return CellVariables(plain, chosen, env, other_nvccs, driver)


def _lookalikes(
    recipe: Recipe, runtime: Runtime, provisioner: Provisioner, shortfall: str
) -> dict[str, str]:
    """The host's `python3-config` serves only a native cell that has no Python of its own."""
    scripts = dict(runtime.lookalikes)
    if not (recipe.needs_python or runtime.emulator):
        return scripts
    python = None
    if (
        recipe.python
        and not shortfall
        and recipe.python.is_at_hand([*recipe.to_execute, *recipe.for_python])
    ):
        python = runtime.interpreter(recipe.python.locate(provisioner), provisioner)
    return scripts | python_config.scripts(python, runtime)
