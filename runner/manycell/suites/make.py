"""`make check`, or `make test`. Automake's tests each get a record; any other target is one."""

import re
from pathlib import Path

from msgspec.structs import replace

from manycell.builders.ninja.queries import NinjaQueries
from manycell.builders.tools import NINJA
from manycell.model.results import Benchmark, Conclusion, Test
from manycell.suites import automake, command
from manycell.suites.base import SuiteContext
from manycell.system.errors import StageError
from manycell.system.process import Launcher

TARGETS = (
    "check",
    "test",
    "tests",
    "runtest",
    "runtests",
    "run-tests",
    "run_tests",
    "selftest",
    "tst",
)
_IDLE = re.compile(
    r"make: (Nothing to be done for .*|.* is up to date)\.|(?s:.*)No tests were found!!!(?s:.*)"
)


def run_suite(run: SuiteContext) -> Conclusion:
    if run.make_variables is None and (run.folders.tree / "CMakeCache.txt").exists():
        return _as_one_test(run, _for_cmake(run))
    if run.make_variables is None and any(run.folders.lib.iterdir()):
        raise StageError(f"'{run.name}' is a make suite, and the build is not make's")
    run = replace(run, suite=replace(run.suite, command=("make",)))
    folder, env = command.place(run)
    has_target = _names_target(run)
    if not has_target and automake.has_tests(folder):
        return automake.Automake(run, folder, run.for_scripts(env) | run.native_malloc).run()
    return _as_one_test(run, ["make"] if has_target else ["make", _target(run, folder, env)])


def _as_one_test(run: SuiteContext, words: list[str]) -> Conclusion:
    outputs = list[str]()

    def report(tests: list[Test], benchmarks: list[Benchmark]) -> None:
        outputs.extend(test.output.strip() for test in tests)
        run.report(tests, benchmarks)

    whole = replace(run, suite=replace(run.suite, command=tuple(words)), report=report)
    ended = command.run_suite(whole)
    if any(map(_IDLE.fullmatch, outputs)):
        return Conclusion("failed", f"`{' '.join(words)}` ran nothing: {outputs[0]}")
    return ended


def _names_target(run: SuiteContext) -> bool:
    return any(re.fullmatch(r"[A-Za-z][^=]*", word) for word in run.suite.args[:1])


def _for_cmake(run: SuiteContext) -> list[str]:
    """Only a custom target with a command counts: any other would pass by merely building."""
    ninja = NINJA.get(run.provisioner)
    tree = run.folders.tree
    own = NinjaQueries(ninja, tree).custom_targets()
    is_named = _names_target(run)
    for name in run.suite.args[:1] if is_named else TARGETS:
        if name in own:
            return [str(ninja), "-C", str(tree), *[name] * (not is_named)]
    raise StageError(
        f"the suite '{run.name}' has no test: CMake has no such custom target with a command. "
        "Name one in `args`, or use `kind: ctest`"
    )


def _target(run: SuiteContext, folder: Path, env: dict[str, str]) -> str:
    """Automake gives every project a `check`, also one that has only a `test` of its own."""
    question = ["make", "-pqr", *run.suite.args, "--", ".DEFAULT"]
    asker = Launcher(run.launcher.stop, limit=1 << 26, view=run.runtime.view)
    rules = asker.run(question, env=env | {"LC_ALL": "C"}, cwd=folder, timeout=run.patience).output
    for name in TARGETS[1:] if (folder / "Makefile.am").exists() else TARGETS:
        if re.search(rf"(?m)(?<!^# Not a target:\n)^{name}:", rules):
            return name
    raise StageError(
        f"the suite '{run.name}' has no test: the Makefile has none under `check` or `test`. "
        "Name the target in `args`"
    )
