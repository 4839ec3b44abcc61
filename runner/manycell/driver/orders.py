"""What the driver is told about a cell. `installation` writes these values into its script."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from msgspec import Struct

    Record = Struct
else:
    # SimpleNamespace takes the same keyword arguments as a Struct, and costs nothing to import.
    from types import SimpleNamespace as Record

COMPILER_ROLES = ("c", "cxx", "fortran")
LINKER_ROLE = "lld-link"
"""The role of the linker in a toolset that takes cl's flags."""


class RealTool(Record):
    """A real compiler or binary utility, with the options that aim it at the cell's platform."""

    command: tuple[str, ...]
    needs_lld_for_lto: bool = False
    """Whether the compiler has no plugin with which GNU ld could link its -flto objects."""
    refuses_linker_files: bool = False
    """Whether it takes no object file or static library after -Xlinker, as zig does not."""
    lacks_debug_runtime: bool = False
    """Whether programs from /MDd or /MTd could not start, so that they get the usual runtime."""
    tag_flags: tuple[str, ...] = ()
    """The flags that tag an object as the driver's, where objects can hold a tag; see `tags`."""


class ProgramAdapter(Record):
    """What a runtime needs done so that a program starts by its path as soon as it is linked.

    `./configure` and `make check` start such programs themselves, and know of no emulator.
    """

    loader: str = ""
    """The dynamic loader to link with. A program that has it needs no launcher."""
    run_paths: tuple[str, ...] = ()
    """The folders to pass as -rpath, after the build's own."""
    inherits_run_paths: bool = False
    """Whether the loader looks there for the libraries of libraries too."""
    launch_script: str = ""
    """The script that each launcher (see `programs`) calls. If empty, no launcher is written."""
    wine_script: str = ""
    """The script that starts a Windows program, as binfmt_misc would call it."""
    dll_folder: str = ""
    """A folder that gets a link to each DLL, since Windows has no run paths."""
    refused_flags: tuple[tuple[str, str], ...] = ()
    """Flags whose programs the runtime cannot run, each with the error message for it."""

    @property
    def hides_programs(self) -> bool:
        """Whether a launcher takes the place of every program, and not only of static ones."""
        return bool(self.launch_script and not self.loader)


class SortedFlags(Record):
    """The matrix's flags for one language or for links, by their place in a command."""

    warnings: tuple[str, ...] = ()
    """They come first, so that a project can still turn a warning off for a file."""
    silencers: tuple[str, ...] = ()
    """The flags that turn warnings off. They come last."""
    defaults: tuple[str, ...] = ()
    """More flags that come first, such as -fPIE."""
    deciding: tuple[str, ...] = ()
    """The flags of which the last one counts, such as -O0. They come last."""
    once: tuple[tuple[str, ...], ...] = ()
    """Any other flag with its value. It comes last, unless the command has it already."""


class MatrixFlags(Record):
    """The flags that a cell's settings and axes name."""

    by_language: dict[str, SortedFlags]
    """The flags for `c`, `cxx` and `fortran`."""
    for_links: SortedFlags
    exempt_globs: tuple[str, ...] = ()
    """The sources that are compiled just as the build says."""
    project: str = ""
    """The folder that those globs start from."""


class NvccFlags(Record):
    """The flags that a cell's settings name for nvcc."""

    text: str
    """The flags as a part of nvcc's variable NVCC_APPEND_FLAGS."""
    exempt_globs: tuple[str, ...] = ()
    project: str = ""


class Additions(Record):
    """What one instrument, or the matrix, adds to the build's compilations and links."""

    matrix_flags: MatrixFlags | None = None
    """The flags that count as the build's own, and so come before those of any instrument."""
    nvcc_flags: NvccFlags | None = None
    flags: tuple[str, ...] = ()
    """The last words of each call of a compiler."""
    silences_warnings: bool = False
    """Whether to add -w, so that -Werror does not end a build over a warning of `flags`."""
    link_first: tuple[str, ...] = ()
    """The first words of each link."""
    program_link_first: tuple[str, ...] = ()
    """More first words for a link that makes a program."""
    partial_link_first: tuple[str, ...] = ()
    """The first words of a link with -r, which makes an object file and gets none of the others."""
    link_last: tuple[str, ...] = ()
    """The last words of each link but those of a configure step's probes."""
    objects: tuple[str, ...] = ()
    """Object files for each link but a probe's, if it is for the cell's platform and C library."""
    run_paths: tuple[str, ...] = ()
    """More folders to pass as -rpath, after the build's own."""
    keeps_symbols: bool = False
    """Whether `strip` must leave all symbols in."""
    delegate: str = ""
    """A module whose function `run_compiler` takes over each command on the project's code."""
    delegate_option: str = ""
    """The last argument for the delegate's `run_compiler`."""


class LinkLog(Record):
    """Where a cell's driver logs its links, and how it knows the cell's own code in them."""

    folder: str
    """It is the build tree, so that the logs last as long as the build's binaries."""
    own_mark: bytes = b""
    """A part of the mark that the cell's compiler leaves, if code with that mark needs no tag."""


class DriverOrders(Record):
    """The driver's configuration. Each folder of stubs has one."""

    tools: dict[str, RealTool]
    """The real tools by role, such as `c`, `cxx` or `strip`."""
    bits: int
    """The width of the cell's pointers."""
    triple: str
    line_flags: tuple[str, ...] = ()
    """The flags that put the sources' line numbers into a binary, where binaries can hold them."""
    tag_script: str = ""
    """The path of the linker script that gives the tag a place."""
    adapter: ProgramAdapter | None = None
    additions: tuple[Additions, ...] = ()
    work: str = ""
    """The cell's folder, which has the log. It is empty for compilers that cells share."""
    link_log: LinkLog | None = None

    @property
    def stands_in_for_cl(self) -> bool:
        """Whether the tools are clang-cl's, which have the command lines of MSVC's."""
        return LINKER_ROLE in self.tools

    @property
    def decorates_names(self) -> bool:
        """Whether the name of a C function is spelt otherwise in an object than in a .def file."""
        return self.stands_in_for_cl and self.bits == 32
