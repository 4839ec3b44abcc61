"""`--changed`: a cell's last pass stands for as long as nothing that it depended on differs."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from manycell import __version__
from manycell.build.tools import NINJA
from manycell.engine.plan import Plan
from manycell.engine.workshop import Workshop
from manycell.host import machine
from manycell.model import events
from manycell.suites.supervisor import setup
from manycell.system import trees
from manycell.system.files import content_hash, digest, stamp, write_atomic
from manycell.system.process import environment, probe

FORMAT = 1
_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|cuh|inc|inl|f\d*|s)$", re.IGNORECASE)
_SCRIPTS = (".py", ".sh", ".bat", ".ps1")


class _Pass(msgspec.Struct):
    format: int
    fingerprint: str
    events: list[events.Event]


def forget(plan: Plan) -> None:
    with suppress(OSError):
        (plan.work / "last-pass.json").unlink()


class Memory:
    def __init__(self, shop: Workshop) -> None:
        self._shop, self._file = shop, shop.plan.work / "last-pass.json"
        self._stamps: dict[Path, object] = {}
        self._fingerprint = ""
        # A file that cannot be read is doubt, and doubt means that the tests run.
        with suppress(OSError):
            self._fingerprint = self._measure()

    def recall(self) -> list[events.Event] | None:
        with suppress(OSError, msgspec.DecodeError):
            last = msgspec.json.decode(self._file.read_bytes(), type=_Pass)
            if (last.format, last.fingerprint) == (FORMAT, self._fingerprint):
                return last.events
        return None

    def forget(self) -> None:
        forget(self._shop.plan)

    def keep(self, happened: list[events.Event]) -> None:
        tests = (
            it
            for event in happened
            if isinstance(event, events.TestsRecorded)
            for it in event.tests
        )
        with suppress(OSError):
            steady = all(stamp(file) == before for file, before in self._stamps.items())
            if self._fingerprint and steady and not any(it.outcome == "flaky" for it in tests):
                write_atomic(
                    self._file, msgspec.json.encode(_Pass(FORMAT, self._fingerprint, happened))
                )

    def _measure(self) -> str:
        shop = self._shop
        plan, job = shop.plan, shop.job
        paths = [
            plan.root / path.partition("::")[0] for it in plan.suites.values() for path in it.path
        ]
        tops = dict.fromkeys(it for it in (plan.root, job.source, *paths) if it.exists())
        files = [file for top in tops for file in ([top] if top.is_file() else trees.walk(top))]
        self._stamps = {file: stamp(file) for file in files}
        # The settings stand for the matrix file, and the binaries for what was compiled.
        spoken_for = {Path(plan.matrix_file)} | self._compiled(files, paths)
        built = [*shop.built.files, *job.lib.iterdir(), *job.tree.rglob("CTestTestfile.cmake")]
        return digest(
            (__version__, setup.plugin_key(), machine.description(), shop.recipe.no_gpu),
            (
                plan.cell.axes,
                msgspec.to_builtins(plan.settings),
                plan.options.seed,
                plan.options.selection,
            ),
            (job.chosen_env, environment.matching(["LANG", "LC_*", "TZ", "CI"])),
            (job.runtime, job.prefixes, job.toolkit, shop.venv and shop.venv.contents.instance),
            sorted((str(file), content_hash(file)) for file in built),
            [(str(it), content_hash(it)) for it in files if it not in spoken_for],
        )

    def _compiled(self, files: list[Path], suites: list[Path]) -> set[Path]:
        """Sources that Ninja compiled, unless they lie in a suite or a script names them."""
        job = self._shop.job
        if not (job.tree / ".ninja_deps").exists():
            return set()
        listing = probe([NINJA.get(job.supplies), "-C", job.tree, "-t", "deps"]) or ""
        names = {line.strip() for line in listing.splitlines() if line.startswith("    ")}
        used = {os.path.normpath(os.path.join(job.tree, name)) for name in names}
        sources = {it for it in files if str(it) in used and _SOURCE.search(it.name)}
        named = {
            word
            for it in files
            if it.suffix in _SCRIPTS
            for word in _file_names(it, self._stamps[it])
        }
        for listing_file in job.tree.rglob("CTestTestfile.cmake"):
            named |= _file_names(listing_file, stamp(listing_file))
        for suite in self._shop.plan.suites.values():
            named |= _names_in(" ".join([*suite.command, *suite.args]))
        return {
            it for it in sources if it.name not in named and not any(map(it.is_relative_to, suites))
        }


@lru_cache(maxsize=1 << 16)
def _file_names(script: Path, version: object) -> frozenset[str]:
    return _names_in(script.read_text("utf-8", "replace"))


def _names_in(text: str) -> frozenset[str]:
    return frozenset(filter(_SOURCE.search, re.findall(r"(?<![\w.-])[\w.-]+\.\w+(?![\w.-])", text)))
