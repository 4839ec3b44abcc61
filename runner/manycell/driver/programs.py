"""Making a built program start by its path, where the kernel alone could not run it.

An ELF program is replaced by a "launcher": three lines of shell followed by the program's bytes, so
that it can still be copied as one file. A Windows program gets a symlink without `.exe`.
"""

import os

from manycell.artifacts import elf, magic, pe
from manycell.driver.orders import ProgramAdapter


class WatchedFiles:
    """Some files as they were before a tool ran."""

    def __init__(self, files: list[str]) -> None:
        self._before = {file: _read_state(file) for file in files}

    def list_changed(self) -> list[str]:
        """Return the files that have been written or replaced since."""
        return [file for file, state in self._before.items() if _read_state(file) != state]


def _read_state(file: str) -> tuple[int, int, int] | None:
    if not os.path.exists(file):
        return None
    status = os.stat(file)
    return status.st_ino, status.st_size, status.st_ctime_ns


def adapt_file(adapter: ProgramAdapter, file: str, *, is_program: bool = False) -> None:
    """Make a program able to start. Any other file, and an adapted one, is left alone.

    `is_program` is for a static, position-independent one, which looks like a library.
    """
    if os.path.islink(file) or not os.path.isfile(file):
        return
    if adapter.wine_script:
        _adapt_for_wine(adapter, file)
    elif adapter.launch_script and _needs_launcher(adapter, file, is_program):
        write_launcher(adapter, file, _read_bytes(file))


def _needs_launcher(adapter: ProgramAdapter, file: str, is_program: bool) -> bool:
    loader = elf.read_interpreter(file)
    if loader is None:
        return is_program and magic.is_elf(file)
    return not loader or loader != adapter.loader


def write_launcher(adapter: ProgramAdapter, file: str, program: bytes) -> None:
    """Replace a file with a launcher that has this program in it."""
    third_line = f'exec {_quote(adapter.launch_script)} "$0" "$@"\n'
    _replace_file(file, magic.LAUNCHER + os.fsencode(third_line) + program)


def _adapt_for_wine(adapter: ProgramAdapter, file: str) -> None:
    kind = pe.read_kind(file)
    if kind == "library":
        _link_dll(file, adapter.dll_folder)
    elif kind == "executable":
        # Use a symlink. Wine would start a script of that name instead of the .exe, and could not
        # wait for it to end.
        short_name = file.removesuffix(".exe")
        if not os.path.lexists(short_name):
            os.symlink(os.path.basename(file), short_name)


def _link_dll(file: str, folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    draft = f"{folder}/{os.getpid()}.tmp"
    os.symlink(os.path.abspath(file), draft)
    os.replace(draft, f"{folder}/{os.path.basename(file)}")


def _read_bytes(file: str) -> bytes:
    with open(file, "rb") as opened:
        return opened.read()


def _replace_file(file: str, content: bytes) -> None:
    """Put a new file in the place of one that may be running, or may have other names."""
    draft = f"{file}.{os.getpid()}.tmp"
    with open(draft, "wb") as opened:
        opened.write(content)
    os.chmod(draft, os.stat(file).st_mode)
    os.replace(draft, file)


def _quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
