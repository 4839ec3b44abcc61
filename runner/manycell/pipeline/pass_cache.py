"""`--changed`: a cell's last pass stands for as long as nothing that it depended on differs."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from manycell.artifacts.code_hash import code_hash
from manycell.axes import contribution
from manycell.build.base import BuildOutput
from manycell.host import machine
from manycell.model import events
from manycell.pipeline.plan import Plan
from manycell.system import trees
from manycell.system.files import SCANNING, read_text, survey, write_atomic
from manycell.system.keys import code_key, content_hash, digest, stamp
from manycell.system.patterns import lazy
from manycell.system.process import environment

FORMAT, FILE = 1, "last-pass.json"
_FOR_CTEST = lazy(r"(CTest\w+|_tests|_include)\.cmake$")
_SCRIPTS = (".py", ".sh", ".bat", ".ps1")


class _Pass(msgspec.Struct):
    format: int
    fingerprint: str
    events: list[events.Event]


class PassCache:
    def __init__(self, plan: Plan, output: BuildOutput, surroundings: object) -> None:
        """`surroundings` is whatever else the tests run with, such as packages and variables."""
        self._plan, self._folders = plan, plan.folders
        self._stamps: dict[Path, object] = {}
        self._fingerprint = ""
        # A file that cannot be read is doubt, and doubt means that the tests run.
        with SCANNING, suppress(OSError):
            self._fingerprint = digest(self._measure(output), surroundings)

    def recall(self) -> list[events.Event] | None:
        with suppress(OSError, msgspec.DecodeError):
            last = msgspec.json.decode((self._plan.work / FILE).read_bytes(), type=_Pass)
            if (last.format, last.fingerprint) == (FORMAT, self._fingerprint):
                return last.events
        return None

    @staticmethod
    def forget(plan: Plan) -> None:
        with suppress(OSError):
            (plan.work / FILE).unlink()

    def keep(self, happened: list[events.Event]) -> None:
        """Only a clean pass, and only if no file changed meanwhile."""
        kept: list[events.Event] = []
        for event in happened:
            if isinstance(event, events.TestsRecorded):
                if any(test.outcome == "flaky" for test in event.tests):
                    return
                kept.append(event)
            elif isinstance(event, events.StageEnded):
                if event.stage.status == "failed":
                    return
                kept.append(events.StageEnded(event.cell, replace(event.stage, waiting_seconds=0)))
        with SCANNING, suppress(OSError):
            if self._fingerprint and all(stamp(file) == was for file, was in self._stamps.items()):
                data = msgspec.json.encode(_Pass(FORMAT, self._fingerprint, kept))
                write_atomic(self._plan.work / FILE, data)

    def _measure(self, output: BuildOutput) -> object:
        plan, folders = self._plan, self._folders
        named = [path for suite in plan.suites.values() for path in suite.path]
        paths = [plan.root / path.partition("::")[0] for path in named]
        tops = dict.fromkeys([plan.root, folders.source, *paths])
        listed = [entry for top in tops for entry in trees.entries(top)]
        files, large = [entry.path for entry in listed if entry.kind == "file"], trees.bulk(listed)
        self._stamps = {file: stamp(file) for file in files}
        listings = [folders.tree / name for name in survey(folders.tree) if _FOR_CTEST.search(name)]
        # The settings stand for the matrix file, and the binaries for what was compiled.
        spoken_for = {Path(plan.matrix_file)} | self._compiled(output, files, paths, listings)

        def content(entry: trees.Entry) -> object:
            if entry.kind != "file" or entry.name in large:
                return entry.signature
            return content_hash(entry.path), entry.path.stat().st_mode

        built = sorted([*output.files, *folders.lib.iterdir(), *listings])
        built += [output.wheel] if output.wheel and plan.options.wheels else []
        own = (entry for entry in listed if entry.kind != "output" and entry.path not in spoken_for)
        return (
            (code_key(), machine.description(), environment.matching(["LANG", "LC_*", "TZ", "CI"])),
            (contribution(plan.cell), msgspec.to_builtins(plan.settings)),
            (plan.options.seed, plan.options.selection),
            [(file, code_hash(file)) for file in built],
            [(entry.path, content(entry)) for entry in own],
        )

    def _compiled(
        self, output: BuildOutput, files: list[Path], suites: list[Path], listings: list[Path]
    ) -> set[Path]:
        """Sources that Ninja compiled, unless they lie in a suite or a script names them."""
        scripts = [*listings, *(file for file in files if file.suffix in _SCRIPTS)]
        scripts = scripts if output.compiled else []
        named = {name for script in scripts for name in _file_names(script, stamp(script))}
        for suite in self._plan.suites.values():
            named |= _names_in(" ".join([*suite.command, *suite.args]))
        unnamed = (
            file
            for file in output.compiled
            if trees.is_source(file.name) and file.name not in named
        )
        return {file for file in unnamed if not any(map(file.is_relative_to, suites))}


@lru_cache(maxsize=1 << 16)
def _file_names(script: Path, version: object) -> frozenset[str]:
    return _names_in(read_text(script))


def _names_in(text: str) -> frozenset[str]:
    return frozenset(
        filter(trees.is_source, re.findall(r"(?<![\w.-])[\w.-]+\.\w+(?![\w.-])", text))
    )
