"""Asking an Automake project's Makefiles which tests they have, without running any."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from manycell.system import trees
from manycell.system.files import read_text

_LISTS_TESTS = re.compile(r"(?m)^[^#\n]*\bTESTS\s*\+?=")
_HAS_OWN_RULE = re.compile(r"(?m)^(check(-local|-am)?\s*:|DEJATOOL)")
LISTING_TARGET = "manycell-list"
LISTING_RULE = f"""{LISTING_TARGET}:
\t@:$(info TESTS $(TESTS))$(info LOGS $(TEST_LOGS))$(info SUMMARY $(TEST_SUITE_LOG))
\t@:$(info BUILDS $(check_LIBRARIES) $(check_LTLIBRARIES) $(check_PROGRAMS))
\t@:$(info SUBDIRS $(SUBDIRS))
"""
"""A rule that prints a Makefile's variables, if make reads it after that Makefile."""


class AutomakeProgram(Struct, frozen=True):
    """One entry of a Makefile's TESTS."""

    id: str
    folder: Path
    name: str
    log: str | None
    """The target that runs it. It is None with the old, serial harness."""
    may_speak_tap: bool

    @property
    def make_name(self) -> str:
        """The word by which make selects it: its log, or with the serial harness its name."""
        return self.log or self.name

    def delete_results(self) -> None:
        """Delete the files of an earlier run, so that make runs the program again."""
        if self.log:
            (self.folder / self.log).unlink(missing_ok=True)
            (self.folder / self.log).with_suffix(".trs").unlink(missing_ok=True)


class AutomakeFolder(Struct, frozen=True, kw_only=True):
    """What one Makefile has for `make check`."""

    path: Path
    programs: list[AutomakeProgram]
    is_serial: bool
    """Whether it has the old harness, which writes no logs."""
    summary_log: str
    """The target that fails if a test has failed, usually test-suite.log."""
    test_builds: list[str]
    """The programs and libraries that only `make check` builds."""
    is_entered: bool
    """Whether SUBDIRS leads here. A rule of the project's own may enter other folders too."""


def has_tests(top: Path) -> bool:
    """Return whether a folder is an Automake project whose `make check` does anything."""
    if not (top / "Makefile.am").exists():
        return False
    return any(map(_LISTS_TESTS.search, _read_makefile_sources(top))) or has_own_rules(top)


def has_own_rules(top: Path) -> bool:
    """Return whether a project adds rules to `make check`, such as `check-local`."""
    return any(map(_HAS_OWN_RULE.search, _read_makefile_sources(top)))


def _read_makefile_sources(top: Path) -> list[str]:
    return [read_text(file) for file in trees.walk_files(top) if file.suffix in (".am", ".mk")]


class FolderLister:
    """Finds the folders that `make check` enters, and any others that have tests."""

    def __init__(self, top: Path, exe_suffix: str, ask_makefile: Callable[[Path], str]) -> None:
        """`ask_makefile` runs LISTING_RULE in a folder, and returns its output."""
        self._top = top
        self._exe_suffix = exe_suffix
        self._ask_makefile = ask_makefile
        self._seen: set[Path] = set()

    def list_folders(self) -> list[AutomakeFolder]:
        """Return the folders in the order of `make check`, followed by those outside SUBDIRS."""
        folders = self._list_entered_folders(self._top)
        for file in trees.walk_files(self._top):
            is_new = file.name == "Makefile" and file.parent.resolve() not in self._seen
            if is_new and _has_harness(read_text(file)):
                answer = self._ask_makefile(file.parent)
                folders.append(self._describe_folder(file.parent, answer, is_entered=False))
        return folders

    def _list_entered_folders(self, path: Path) -> list[AutomakeFolder]:
        if path.resolve() in self._seen or not (path / "Makefile").exists():
            return []
        self._seen.add(path.resolve())
        answer = self._ask_makefile(path)
        names = _read_words(answer, "SUBDIRS")
        # A folder's own turn is after those below it, unless SUBDIRS says otherwise.
        if "." not in names:
            names.append(".")
        folders = []
        for name in names:
            if name == ".":
                folders.append(self._describe_folder(path, answer, is_entered=True))
            else:
                folders += self._list_entered_folders(Path(os.path.normpath(path / name)))
        return folders

    def _describe_folder(self, path: Path, answer: str, *, is_entered: bool) -> AutomakeFolder:
        makefile = read_text(path / "Makefile")
        names = _read_words(answer, "TESTS") if _has_harness(makefile) else []
        logs = _read_words(answer, "LOGS")
        is_serial = "\nTEST_LOGS =" not in makefile
        if not is_serial and len(logs) != len(names):
            names = [log.removesuffix(".log") for log in logs]
        programs = []
        for number, name in enumerate(names):
            program = AutomakeProgram(
                id=os.path.relpath(path / name, self._top).removesuffix(self._exe_suffix),
                folder=path,
                name=name,
                log=None if is_serial else logs[number],
                may_speak_tap="tap-driver" in makefile,
            )
            programs.append(program)
        return AutomakeFolder(
            path=path,
            programs=programs,
            is_serial=is_serial,
            summary_log="".join(_read_words(answer, "SUMMARY")),
            test_builds=_read_words(answer, "BUILDS"),
            is_entered=is_entered,
        )


def _has_harness(makefile: str) -> bool:
    return "\ncheck-TESTS:" in makefile


def _read_words(answer: str, title: str) -> list[str]:
    return " ".join(re.findall(rf"(?m)^{title} (.*)", answer)).split()
