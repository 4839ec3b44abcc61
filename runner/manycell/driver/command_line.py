"""Reading a command line in the dialect of gcc and clang."""

import os

C_AND_CXX_ENDINGS = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
FORTRAN_ENDINGS = (
    *(".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08"),
    *(".F", ".FOR", ".F77", ".F90", ".F95", ".F03", ".F08"),
)
_INPUT_ENDINGS = (*C_AND_CXX_ENDINGS, ".o", ".obj", ".lo", ".a", ".so", ".dll", ".s", ".S", ".def")
_HEADER_ENDINGS = (".h", ".hh", ".hpp", ".hxx")
_TEXT_OPTIONS = {"-E", "-S", "-M", "-MM"}
"""With one of these, the compiler writes text that a script may read."""
_NO_OBJECT_OPTIONS = {*_TEXT_OPTIONS, "-fsyntax-only", "--analyze"}
_STATIC_OPTIONS = {"-static", "--static", "-static-pie", "-r"}
_OPTIONS_WITH_VALUE = {
    *("-o", "-MF", "-MT", "-MQ", "-include", "-imacros"),
    *("-isystem", "-I", "-L", "-x", "-specs"),
}
_JOINED_OUTPUT_OPTIONS = ("--output=", "-Wl,-o,", "-o")
# In the paths of the files with which CMake and Meson try a compiler.
_PROBE_FOLDERS = ("/CMakeTmp/", "/CMakeScratch/", "/CompilerId", "/share/cmake", "meson-private")
_AUTOCONF_PROBE_NAME = "conftest"
PROBE_VARIABLE = "MANYCELL_PROBE"
"""A stub sets this if a script named `configure` has called it."""
_WITHOUT_C_LIBRARY = {"-nostdlib", "-nodefaultlibs", "-nostartfiles", "-nolibc"}
_C_LIBRARIES = {"-lc", "-lmsvcrt"}
_SCRIPT_OPTIONS = ("-T", "--script")
_ADDRESS_OPTIONS = ("-Ttext", "-Tdata", "-Tbss")
_WIDTH_OPTIONS = {"-m16", "-m31", "-m32", "-m64", "-mx32"}


class CommandLine:
    """The arguments of one call of a compiler, and what they ask for."""

    def __init__(self, arguments: list[str]) -> None:
        self.words = expand_response_files(arguments)
        self.inputs = _find_inputs(self.words)
        self.sources = [name for name in self.inputs if name.endswith(C_AND_CXX_ENDINGS)]
        # The linker has an -E, an -M and an -S too.
        self._own_words = {
            word for previous, word in pair_with_previous(self.words) if previous != "-Xlinker"
        }

    @property
    def inputs_of_linker(self) -> list[str]:
        """The objects and static libraries behind `-Wl,`, which are not among the `inputs`."""
        parts = [part for word in self.words if word.startswith("-Wl,") for part in word.split(",")]
        return [part for part in parts if part.endswith((".a", ".o")) and os.path.isfile(part)]

    @property
    def writes_text(self) -> bool:
        """Whether the command only preprocesses, lists dependencies or writes assembly."""
        return not _TEXT_OPTIONS.isdisjoint(self._own_words)

    @property
    def makes_code(self) -> bool:
        """Whether the command has no option, such as -E, that stops before an object file."""
        return _NO_OBJECT_OPTIONS.isdisjoint(self._own_words)

    @property
    def links(self) -> bool:
        """Whether it runs the linker. `cc -v` does not, nor does precompiling a header."""
        if "-c" in self.words or not self.makes_code:
            return False
        if any(word.endswith(("c-header", "c++-header")) for word in self.words):
            return False
        inputs = [*self.inputs, *self.inputs_of_linker]
        return any(not name.endswith(_HEADER_ENDINGS) for name in inputs)

    @property
    def links_binary(self) -> bool:
        """Whether it links a program or a library, and not just a larger object file."""
        return self.links and "-r" not in self.words

    @property
    def links_dynamically(self) -> bool:
        """Whether the command links dynamically: without -static, -static-pie or -r."""
        return self.links and _STATIC_OPTIONS.isdisjoint(self.words)

    @property
    def has_linker_script(self) -> bool:
        """Whether the command replaces the linker's own script."""
        options = [part for word in self.words for part in word.split(",")]
        return any(
            option.startswith(_SCRIPT_OPTIONS) and not option.startswith(_ADDRESS_OPTIONS)
            for option in options
        )

    @property
    def is_probe(self) -> bool:
        """Whether a configure step is trying the compiler on a file of its own."""
        return PROBE_VARIABLE in os.environ or any(map(is_probe_file, self.sources))

    @property
    def is_probe_link(self) -> bool:
        """Whether it is a probe, or links one from objects, as CMake does."""
        return self.is_probe or is_probe_file(self.output)

    @property
    def output(self) -> str:
        """The output file that the command names, or an empty string."""
        output = ""
        for previous, word in pair_with_previous(self.words):
            if previous in ("-o", "--output"):
                output = word
                continue
            for option in _JOINED_OUTPUT_OPTIONS:
                if word.startswith(option) and word != option:
                    output = word.removeprefix(option)
                    break
        return output

    def links_usual_binary(self, bits: int, triple: str) -> bool:
        """Return whether it links with the C library, and names no other target than the cell's."""
        # libtool links C++ with -nostdlib, and names the C library itself.
        has_c_library = _WITHOUT_C_LIBRARY.isdisjoint(self.words) or not _C_LIBRARIES.isdisjoint(
            self.words
        )
        if not self.links_binary or not has_c_library:
            return False
        if _WIDTH_OPTIONS.intersection(self.words) - {f"-m{bits}"}:
            return False
        targets = self.list_values("--target=") + self.list_values("-target")
        return all(_is_same_target(target, triple) for target in targets)

    def list_values(self, option: str) -> list[str]:
        """Return the values of a short option, whether it is written `-Lx` or `-L x`."""
        values = []
        for previous, word in pair_with_previous(self.words):
            if previous == option:
                values.append(word)
            elif word.startswith(option) and word != option:
                values.append(word.removeprefix(option))
        return values

    def has_flag(self, flag: str) -> bool:
        """Return whether it has a flag such as `-fx=a`, alone or in a list such as `-fx=a,b`."""
        name, _, value = flag.partition("=")
        for word in self.words:
            given_name, _, given_values = word.partition("=")
            if given_name == name and value in given_values.split(","):
                return True
        return False

    def isolate_source(self, source: str) -> list[str]:
        """Return the words without the output and without any input but that source."""
        other_inputs = {name for name in self.inputs if name.endswith(_INPUT_ENDINGS)} - {source}
        kept = []
        for previous, word in pair_with_previous(self.words):
            is_output = previous == "-o" or word.startswith("-o")
            is_other_input = word in other_inputs and previous != "-Xlinker"
            if not is_output and not is_other_input:
                kept.append(word)
        return kept


def pair_with_previous(words: list[str]) -> list[tuple[str, str]]:
    """Return each word with the one before it, which is empty for the first."""
    return list(zip(["", *words], words, strict=False))


def _is_same_target(target: str, triple: str) -> bool:
    """Return whether a target is a triple such as x86_64-linux-gnu, perhaps with a vendor in it."""
    processor, _, system = triple.partition("-")
    return target.startswith(f"{processor}-") and target.endswith(f"-{system}")


def is_probe_file(file: str) -> bool:
    """Return whether a file is one with which a configure step tries the compiler."""
    if os.path.basename(file).startswith(_AUTOCONF_PROBE_NAME):
        return True
    path = os.path.abspath(file)
    return any(folder in path for folder in _PROBE_FOLDERS)


def _find_inputs(words: list[str]) -> list[str]:
    """Return the files, the libraries and the `-` for standard input among the words."""
    inputs = []
    for previous, word in pair_with_previous(words):
        if previous in _OPTIONS_WITH_VALUE:
            continue
        # A pipe, such as /dev/stdin, is an input too.
        is_file = os.path.exists(word) and not os.path.isdir(word)
        if word == "-" or word.startswith("-l") or is_file:
            inputs.append(word)
    return inputs


def expand_response_files(arguments: list[str]) -> list[str]:
    """Return the arguments with the words of each `@FILE` in its place."""
    words = []
    for argument in arguments:
        if argument.startswith("@") and os.path.isfile(argument[1:]):
            words += _read_response_file(argument)
        else:
            words.append(argument)
    return words


def _read_response_file(argument: str) -> list[str]:
    """Return the words of an `@FILE`. One with an open quote is left for the compiler to read."""
    import shlex

    with open(argument[1:], "rb") as file:
        text = os.fsdecode(file.read())
    try:
        return shlex.split(text)
    except ValueError:
        return [argument]
