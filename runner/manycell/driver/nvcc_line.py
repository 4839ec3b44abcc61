"""Reading a command line in nvcc's dialect, for a cell in which clang does nvcc's work."""

import os
import re
import shlex
from collections.abc import Collection
from typing import NamedTuple

from manycell.driver.nvcc import FLAGS_VARIABLE

_PREPEND_VARIABLE = "NVCC_PREPEND_FLAGS"
# Each row has an option's short name and its long name.
_WITH_VALUE = """
    o output-file, include pre-include, l library, D define-macro, U undefine-macro, I include-path,
    isystem system-include, L library-path, odir output-directory, O optimize, x x, std std,
    MF dependency-output, MT dependency-target-name, optf options-file, fmad fmad, cudart cudart,
    Xcompiler compiler-options, Xlinker linker-options, rdc relocatable-device-code,
    arch gpu-architecture, gencode generate-code, ftemplate-depth ftemplate-depth,
    code gpu-code, ccbin compiler-bindir, arbin archiver-binary, cudadevrt cudadevrt, m machine,
    ldir libdevice-directory, target-dir target-directory, opt-info optimization-info, e entries,
    Ofc Ofast-compile, dopt dopt, ftemplate-backtrace-limit ftemplate-backtrace-limit, t threads,
    Xarchive archive-options, Xptxas ptxas-options, Xnvlink nvlink-options, Xfatbin fatbin-options,
    Xcudafe cudafe-options, Xcicc cicc-options, split-compile split-compile, keep-dir keep-dir,
    split-compile-extended split-compile-extended, time time, maxrregcount maxrregcount, ftz ftz,
    prec-div prec-div, prec-sqrt prec-sqrt, default-stream default-stream, Werror Werror,
    diag-error diag-error, diag-suppress diag-suppress, diag-warn diag-warn, run-args run-args,
    static-global-template-stub static-global-template-stub, hls host-linker-script,
    device-entity-has-hidden-visibility device-entity-has-hidden-visibility, jtd jump-table-density,
    brief-diag brief-diagnostics, device-stack-protector device-stack-protector,
    compress-mode compress-mode, frandom-seed frandom-seed, fdevice-time-trace fdevice-time-trace
"""
_WITHOUT_VALUE = """
    c compile, dc device-c, dw device-w, dlink device-link, link link, lib lib, run run, ptx ptx,
    cubin cubin, fatbin fatbin, optix-ir optix-ir, ltoir ltoir, cuda cuda, E preprocess,
    M generate-dependencies, MM generate-nonsystem-dependencies, MP generate-dependency-targets,
    MD generate-dependencies-with-compile, MMD generate-nonsystem-dependencies-with-compile,
    shared shared, g debug, v verbose, dryrun dryrun, V version, h help, noeh no-exceptions,
    code-ls list-gpu-code, arch-ls list-gpu-arch, r host-relocatable-link, w disable-warnings,
    G device-debug, lineinfo generate-line-info, dlto dlink-time-opt, lto lto, m64 m64, pg profile,
    gen-opt-lto gen-opt-lto, objtemp objdir-as-tempdir, use_fast_math use_fast_math, keep keep,
    allow-unsupported-compiler allow-unsupported-compiler, use-local-env use-local-env,
    nohdinitlist no-host-device-initializer-list, nohdmoveforward no-host-device-move-forward,
    expt-relaxed-constexpr expt-relaxed-constexpr, extended-lambda extended-lambda,
    expt-extended-lambda expt-extended-lambda, forward-unknown-opts forward-unknown-opts,
    forward-unknown-to-host-compiler forward-unknown-to-host-compiler, save-temps save-temps,
    forward-unknown-to-host-linker forward-unknown-to-host-linker, nodlink no-device-link,
    extra-device-vectorization extra-device-vectorization, src-in-ptx source-in-ptx,
    keep-device-functions keep-device-functions, restrict restrict, res-usage resource-usage,
    Wdefault-stream-launch Wdefault-stream-launch, Wmissing-launch-bounds Wmissing-launch-bounds,
    Wext-lambda-captures-this Wext-lambda-captures-this, ewp extensible-whole-program,
    Wno-deprecated-gpu-targets Wno-deprecated-gpu-targets, no-compress no-compress,
    err-no display-error-number, no-err-no no-display-error-number, reloc-ptx relocatable-ptx
"""
_JOINED_TO_VALUE = ("-D", "-U", "-I", "-L", "-l", "-O")
_TARGET = re.compile(r"(?:compute|sm|lto)_(\d+[af]?)")
_JOINED_NUMBER = re.compile(r"-t\d+")
# A comma ends a value, unless it is escaped or between quotation marks.
_LISTED_VALUE = re.compile(r'(?:\\.|"[^"]*"|[^,])+')
_VARIABLES_WORD = re.compile(r'(?:"[^"]*"|\S)+')


def _index_spellings(table: str) -> dict[str, str]:
    """Return the short name for each way to write an option."""
    spellings = {}
    for row in table.split(","):
        short_name, long_name = row.split()
        spellings[f"-{short_name}"] = short_name
        spellings[f"--{long_name}"] = short_name
    return spellings


_NAMES_WITH_VALUE = _index_spellings(_WITH_VALUE)
_NAMES_WITHOUT_VALUE = _index_spellings(_WITHOUT_VALUE)


class NvccUsageError(Exception):
    """nvcc would refuse the command line."""


class GpuTarget(NamedTuple):
    """One piece of device code that a command asks for."""

    virtual: str
    """The architecture that the source is compiled for, such as "75" or "90a"."""
    code: str
    """What becomes of that: machine code such as "sm_80", or PTX such as "compute_75"."""

    @property
    def number(self) -> int:
        """The virtual architecture without any letter."""
        return int(self.virtual.rstrip("af"))


class NvccLine:
    """The arguments of one call of nvcc, with those from its variables and its files of options."""

    def __init__(self, arguments: list[str]) -> None:
        self.items: list[tuple[str, str]] = []
        """Each option by its short name, with its value. An input has the name "input"."""
        before = _VARIABLES_WORD.findall(os.environ.get(_PREPEND_VARIABLE, ""))
        after = _VARIABLES_WORD.findall(os.environ.get(FLAGS_VARIABLE, ""))
        self._read_words([*before, *arguments, *after])

    def has(self, *names: str) -> bool:
        """Return whether the command has any of these options."""
        return any(name in names for name, _ in self.items)

    def list_values(self, wanted: str) -> list[str]:
        """Return the values of an option."""
        return [value for name, value in self.items if name == wanted]

    def get_value(self, wanted: str) -> str:
        """Return the last value of an option, or nothing."""
        values = self.list_values(wanted)
        return values[-1] if values else ""

    @property
    def is_relocatable(self) -> bool:
        """Whether device code may use that of other files."""
        return self.has("dc") or self.get_value("rdc") == "true"

    @property
    def flushes_subnormals(self) -> bool:
        """Whether device code takes the smallest floats for zero."""
        given = self.get_value("ftz")
        return given == "true" if given else self.has("use_fast_math")

    def is_cuda(self, source: str) -> bool:
        """Return whether an input is CUDA source."""
        language = self.get_value("x")
        return language == "cu" if language else source.endswith(".cu")

    def list_architectures(self) -> list[int]:
        """Return the virtual architectures that the command names, such as 75."""
        named = [*self.list_values("arch"), *self.list_values("gencode")]
        numbers = [re.search(r"(?:compute|sm)_(\d+)", value) for value in named]
        return sorted({int(number[1]) for number in numbers if number})

    def list_targets(self) -> list[GpuTarget]:
        """Return the targets that the command names by their numbers."""
        descriptions = self.list_values("gencode")
        architecture = _TARGET.fullmatch(self.get_value("arch"))
        if architecture:
            # Without -code, `-arch=sm_80` stands for both kinds, and `-arch=compute_80` for PTX.
            codes = self.list_values("code") or [architecture[0], f"compute_{architecture[1]}"]
            descriptions.append(" ".join([architecture[0], *codes]))
        targets = []
        for description in descriptions:
            found = list(_TARGET.finditer(description))
            targets += [GpuTarget(found[0][1], code[0]) for code in found[1:]]
        return list(dict.fromkeys(targets))

    def list_items(self, name: str) -> list[str]:
        """Return the items in the values of an option that takes lists, such as -L."""
        return [part.strip('"') for value in self.list_values(name) for part in _split_list(value)]

    def list_forwarded_words(self, name: str) -> list[str]:
        """Return the words that an option such as -Xlinker has for another tool."""
        return [word for value in self.list_values(name) for word in _split_forwarded(value)]

    def list_compiler_words(self, only: Collection[str] = ()) -> list[str]:
        """Return the options for the preprocessor and the host compiler, in gcc's dialect.

        With `only`, those of other names are left out.
        """
        words = []
        for name, value in self.items:
            if only and name not in only:
                continue
            if name in ("D", "U", "I"):
                words += [f"-{name}{part}" for part in _split_list(value)]
            elif name in ("isystem", "include"):
                for part in _split_list(value):
                    words += [f"-{name}", part.strip('"')]
            elif name in ("std", "ftemplate-depth"):
                words.append(f"-{name}={value}")
            elif name in ("O", "g", "w"):
                words.append(f"-{name}{value}")
            elif name == "noeh":
                words.append("-fno-exceptions")
            elif name == "Xcompiler":
                words += _split_forwarded(value)
            elif name == "unknown":
                words.append(value)
        return [word.replace('"', "") if word.startswith("-I") else word for word in words]

    def list_linker_words(self, objects: dict[str, str]) -> list[str]:
        """Return the inputs and the linker's options. `objects` has the object for each source."""
        inputs = []
        options = []
        for name, value in self.items:
            if name == "input":
                inputs.append(objects.get(value, value))
            elif name in ("L", "l"):
                options += [f"-{name}" + part.strip('"') for part in _split_list(value)]
            elif name == "Xlinker":
                for word in _split_forwarded(value):
                    options += ["-Xlinker", word]
            elif name in ("shared", "r"):
                options.append(f"-{name}")
        # nvcc lets its inputs stand in any order.
        return ["-Wl,--start-group", *inputs, *options, "-Wl,--end-group"]

    def _read_words(self, words: list[str]) -> None:
        remaining = iter(words)
        for word in remaining:
            option, equals, value = word.partition("=")
            if word in _NAMES_WITHOUT_VALUE:
                self.items.append((_NAMES_WITHOUT_VALUE[word], ""))
            elif option in _NAMES_WITH_VALUE:
                given = value if equals else next(remaining, None)
                if given is None:
                    raise NvccUsageError(f"argument expected after '{word}'")
                self._add_option(_NAMES_WITH_VALUE[option], given)
            elif word.startswith(_JOINED_TO_VALUE) or _JOINED_NUMBER.fullmatch(word):
                self._add_option(word[1], word[2:])
            elif word.startswith("@"):
                self._add_option("optf", word[1:])
            elif word:
                self.items.append(("unknown" if word.startswith("-") else "input", word))

    def _add_option(self, name: str, value: str) -> None:
        if name != "optf":
            self.items.append((name, value))
            return
        for path in _split_list(value):
            try:
                with open(path.strip('"'), "rb") as file:
                    self._read_words(shlex.split(os.fsdecode(file.read())))
            except (OSError, ValueError) as error:
                raise NvccUsageError(f"cannot read the options in {path}: {error}") from None


def _split_list(value: str) -> list[str]:
    return [re.sub(r'\\([,"])', r"\1", part) for part in _LISTED_VALUE.findall(value)]


def _split_forwarded(value: str) -> list[str]:
    """Return the words for another tool. nvcc puts them into a command for the shell."""
    try:
        return shlex.split(" ".join(_LISTED_VALUE.findall(value)))
    except ValueError as error:
        raise NvccUsageError(f"cannot read {value}: {error}") from None
