"""Making a built program start by its path, where the kernel would not start it rightly.

An ELF program gives its place to a launcher: three lines of shell with the program behind them, so
that it can be copied like the program. A Windows program gets a link without `.exe`, and can be
made its own launcher. This runs at each link, so it imports little.
"""

import os

from manycell.artifacts import elf, magic, pe

# A shell takes a file that the kernel refuses for a script, and Windows never reads these bytes.
IN_DOS_HEADER = magic.PE_AS_SCRIPT + b'eval "$(command -p tail -n1 "$0")"\n'


class ProgramAdapter:
    def __init__(
        self,
        *,
        interpreter: str = "",
        search: tuple[str, ...] = (),
        is_inherited: bool = False,
        launch: str = "",
        wine: str = "",
        marks: bool = False,
        dlls: str = "",
        refused: tuple[str, ...] = (),
        flags: tuple[str, ...] = (),
        link_first: tuple[str, ...] = (),
        in_programs: tuple[str, ...] = (),
    ) -> None:
        self.interpreter = interpreter
        """The dynamic loader to link with. A program that has it needs nothing more."""
        self.search = search
        """Where that loader is to look last."""
        self.is_inherited = is_inherited
        """Whether it looks there for the libraries of libraries too."""
        self.launch = launch
        """The script that launchers call. Without one, ELF programs stay as they are."""
        self.wine = wine
        """The script that starts a Windows program, as binfmt_misc would call it."""
        self.marks = marks
        """Whether a Windows program must be a shell script too."""
        self.dlls = dlls
        """A folder that gets a link to each DLL, since Windows has no RPATH."""
        self.refused = refused
        """Sanitizers whose shadow memory would make QEMU take all of the machine's."""
        self.flags = flags
        """The last words of each call of a compiler."""
        self.link_first = link_first
        """The first words of each link."""
        self.in_programs = in_programs
        """More of those, where it makes a program."""

    def changed(self, **changes: object) -> "ProgramAdapter":
        copy = ProgramAdapter()
        vars(copy).update(vars(self) | changes)
        return copy

    def __repr__(self) -> str:
        return f"ProgramAdapter(**{vars(self)!a})"

    @property
    def hides_programs(self) -> bool:
        """Whether a launcher takes the place of every program, and not only of static ones."""
        return bool(self.launch and not self.interpreter)

    def adapt(self, file: str, *, is_program: bool = False) -> None:
        """Any other file, and one that has been adapted, is left alone."""
        if os.path.islink(file) or not os.path.isfile(file):
            return
        if self.wine:
            self._adapt_for_wine(file)
        elif self.launch:
            found = elf.read_interpreter(file)
            is_program = found is not None or (is_program and magic.is_elf(file))
            if is_program and not (found and found == self.interpreter):
                self.write_launcher(file, _read(file))

    def write_launcher(self, file: str, program: bytes) -> None:
        line = f'exec {_quoted(self.launch)} "$0" "$@"\n'
        _replace(file, magic.LAUNCHER + os.fsencode(line) + program)

    def _adapt_for_wine(self, file: str) -> None:
        kind = pe.read_kind(file)
        if kind is None:
            return
        if kind == "library":
            os.makedirs(self.dlls, exist_ok=True)
            os.symlink(os.path.abspath(file), draft := f"{self.dlls}/{os.getpid()}.tmp")
            os.replace(draft, f"{self.dlls}/{os.path.basename(file)}")
            return
        last = os.fsencode(f'\nexec {_quoted(self.wine)} "$0" "$0" "$@"\n')
        if self.marks and not (data := _read(file)).endswith(last):
            _replace(file, IN_DOS_HEADER + data[len(IN_DOS_HEADER) :] + last)
        # Not a script: Wine would prefer it to the program, and could not wait for it.
        if not os.path.lexists(short := file.removesuffix(".exe")):
            os.symlink(os.path.basename(file), short)


def _read(file: str, size: int = -1) -> bytes:
    with open(file, "rb") as opened:
        return opened.read(size)


def _replace(file: str, data: bytes) -> None:
    """As a new file: the old one may be running, or have other names."""
    with open(draft := f"{file}.{os.getpid()}.tmp", "wb") as opened:
        opened.write(data)
    os.chmod(draft, os.stat(file).st_mode)
    os.replace(draft, file)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
