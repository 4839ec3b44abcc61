"""How a project is built, how its build system's tests are turned on, and which tools it calls."""

import os
import re
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from manycell.builders import systems
from manycell.commands.init import pytests
from manycell.commands.init.project_files import ProjectFiles
from manycell.suites import automake
from manycell.suites.make import TARGETS
from manycell.workspace import file_kinds

_USUAL_FOLDERS = ("src", "kernels", "native", "csrc", "c", "cpp", "lib")
_FOR_TESTS = re.compile(
    r"(?i)(?:.*[-_]|build|enable|with)?(?:unit_?)?test(?:s|ing|_?suite)?(?:_enabled?)?"
)
_NOT_THE_USUAL = re.compile(
    r"(?i)(^|[-_])(no|not|skip|disable\w*|without|install\w*|fuzz\w*|bench\w*|perf\w*|stress|long|slow"
    r"|manual|extended|extra|large|big|valgrind|coverage|network|online|integration|system|external|cuda|gpu"
    r"|interactive|privileged|doc|compile|header|module|strict|verbose|only)[-_]"
)
# conda-forge's name, how build files ask for it, and the sources that it must have to work on.
_TOOLS = {
    "flex": (r"\b(AC_PROG_LEX|AM_PROG_LEX|FLEX|LEX|flex)\b", r"\.(l|ll|lex|lpp)$"),
    "bison": (r"\b(AC_PROG_YACC|BISON|YACC|bison|yacc)\b", r"\.(y|yy|ypp)$"),
    "nasm": (r"(?i)\b(ASM_)?nasm\b", r"\.(asm|nasm)$"),
    "gperf": (r"(?i)\bgperf\b", r"\.gperf$"),
    "re2c": (r"(?i)\bre2c\b", r"\.re(2c)?$"),
    "swig": (r"(?i)\bswig\b", r"\.(i|swg)$"),
    "texinfo": (r"_TEXINFOS\b", r"\.texi(nfo)?$"),
    "help2man": (r"(?i)\bhelp2man\b", r"\.am$"),
    "gettext": (r"AM_GNU_GETTEXT|i18n\.gettext|Gettext|\bmsgfmt\b", r"\.po$"),
}
_BUILD_FILES = {
    "cmake": r"(^|/)CMakeLists\.txt$|\.cmake$",
    "meson": r"(^|/)meson\.build$",
    "autotools": r"(^|/)configure\.(ac|in)$|\.am$",
    "command": r"(?i)(^|/)(gnu)?makefile(\.in)?$|\.mk$",
    "python": r"(^|/)(setup\.py|CMakeLists\.txt|meson\.build)$",
}


class NativeBuild(Struct, frozen=True):
    system: str
    source: str
    suite: str | None = None
    """The kind that runs its own tests, if it has any."""
    options: dict[str, str] = {}
    command: tuple[str, ...] = ()


def choose(files: ProjectFiles) -> NativeBuild:
    """Of several ways to build, the nearest one that has tests."""
    found = [
        _EXAMINERS.get(each.system, lambda files, build: build)(files, each)
        for each in _candidates(files)
    ]
    found = found or _inner_packages(files) or [NativeBuild("none", ".")]
    if found[0].system == "python" and pytests.places(files):
        return found[0]
    return next((each for each in found if each.suite), found[0])


def _candidates(files: ProjectFiles) -> Iterator[NativeBuild]:
    root = files.root
    folders = [
        root,
        *(root / name for name in _USUAL_FOLDERS),
        *systems.elsewhere(files.everything),
    ]
    for folder in dict.fromkeys(folders):
        source = folder.relative_to(root).as_posix()
        names = systems.native_systems(folder)
        if systems.detect(folder) == "python":
            yield NativeBuild("python", source)
        # Where the top folder can be built, these are only parts of it.
        is_part = (
            source in _USUAL_FOLDERS
            and systems.native_systems(root)
            and folder not in systems.elsewhere(files.everything)
        )
        for name in () if is_part else names:
            yield NativeBuild(name, source)
        if os.access(folder / "configure", os.X_OK) and not {"autotools", "command"} & set(names):
            yield NativeBuild("command", source)


def _inner_packages(files: ProjectFiles) -> list[NativeBuild]:
    names = files.matching(r"^(?!tests?/)([^/]+/){1,2}(setup\.py|pyproject\.toml)$")
    folders = sorted({name.rpartition("/")[0] for name in names}, key=lambda n: (n.count("/"), n))
    packages = (name for name in folders if systems.detect(files.root / name) == "python")
    return [NativeBuild("python", name) for name in packages]


def _below(build: NativeBuild, pattern: str) -> str:
    return pattern if build.source == "." else rf"^(?={re.escape(build.source)}/).*({pattern})"


def _is_for_tests(name: str) -> bool:
    return bool(_FOR_TESTS.fullmatch(name)) and not _NOT_THE_USUAL.search(name)


def _cmake(files: ProjectFiles, build: NativeBuild) -> NativeBuild:
    text = files.code(_BUILD_FILES["cmake"])
    own = files.code(_below(build, _BUILD_FILES["cmake"]))
    if not re.search(
        r"(?i)\b(add_test|\w+_discover_tests|gtest_add_tests)\s*\(",
        text if re.search(r"(?i)add_subdirectory\s*\(.*\.\.", own) else own,
    ):
        target = rf"(?i:add_custom_target)\s*\(\s*({'|'.join(TARGETS)})\s+(?!DEPENDS|ALL\s*\)|\))\S"
        return replace(build, suite="make") if re.search(target, own) else build
    declared = dict(
        re.findall(r'(?i)option\s*\(\s*(\w+)\s+(?:"(?:[^"\\]|\\.)*"|[^\s)]+)?\s*([^\s)]*)', own)
    )
    cached = dict(re.findall(r"(?i)\bset\s*\(\s*(\w+)\s+(\S+)\s+CACHE\b", own))
    asked = dict.fromkeys(re.findall(r"(?i)\bif\s*\(\s*(\w+)\s*\)", own), "")
    unset = {name: "" for name in asked if not re.search(rf"(?i)\bset\s*\(\s*{name}\b", own)}
    # The module turns the option on, unless the project has dealt with it before.
    if re.search(r"(?i)include\s*\(\s*CTest\s*\)", own.partition("BUILD_TESTING")[0]):
        unset["BUILD_TESTING"] = "ON"
    defaults = unset | cached | declared
    off = [
        name
        for name, value in defaults.items()
        if value.strip('"').upper() not in ("ON", "TRUE", "YES", "1")
    ]
    return replace(build, suite="ctest", options=dict.fromkeys(filter(_is_for_tests, off), "ON"))


def _meson(files: ProjectFiles, build: NativeBuild) -> NativeBuild:
    if not re.search(r"(?m)^\s*test\s*\(", files.code(_below(build, _BUILD_FILES["meson"]))):
        return build
    text = files.text(f"{build.source}/meson.options") or files.text(
        f"{build.source}/meson_options.txt"
    )
    options = {}
    for name, rest in re.findall(r"(?s)option\s*\(\s*'([\w-]+)'(.*?)(?=\boption\s*\(|\Z)", text):
        if _is_for_tests(name) and (off := re.search(r"value\s*:\s*'?(false|disabled)", rest)):
            options[name] = {"false": "true", "disabled": "enabled"}[off[1]]
    return replace(build, suite="meson", options=options)


def _autotools(files: ProjectFiles, build: NativeBuild) -> NativeBuild:
    rules = files.text(f"{build.source}/Makefile.am") or files.text(f"{build.source}/Makefile.in")
    has_tests = automake.has_tests(files.root / build.source) or _has_target(rules)
    text = files.text(f"{build.source}/configure.ac") + files.text(f"{build.source}/configure.in")
    names = [
        name
        for name in re.findall(r"--enable-([\w-]+)", text)
        if _is_for_tests(name.removesuffix("-build"))
    ]
    options = [f"--enable-{name}" for name in names]
    # Bindings would link with the host's Python, which a cell for another platform cannot.
    options += re.findall(r"--(?:without|disable)-[cp]ython(?:[-_]bindings?)?(?![\w-])", text)
    return replace(
        build, suite="make" if has_tests else None, options=dict.fromkeys(options, "yes")
    )


def _make(files: ProjectFiles, build: NativeBuild) -> NativeBuild:
    names = ("GNUmakefile", "Makefile", "makefile", "Makefile.in")
    texts = [files.text(f"{build.source}/{name}") for name in names]
    needs_configure = os.access(files.root / build.source / "configure", os.X_OK)
    command = ("sh", "-c", "./configure && make") if needs_configure else ()
    return replace(build, suite="make" if _has_target("\n".join(texts)) else None, command=command)


def _has_target(rules: str) -> bool:
    return bool(re.search(rf"(?m)^([\w.-]+ +)*({'|'.join(TARGETS)})( +[\w.-]+)* *:(?!=)", rules))


_EXAMINERS: dict[str, Callable[[ProjectFiles, NativeBuild], NativeBuild]] = {
    "cmake": _cmake,
    "meson": _meson,
    "autotools": _autotools,
    "command": _make,
}


def has_extension(files: ProjectFiles, build: NativeBuild) -> bool:
    """In doubt it has, so that one that fails to compile is noticed."""
    text = "".join(
        files.text(f"{build.source}/{name}") for name in ("setup.py", "setup.cfg", "pyproject.toml")
    )
    has_sources = any(map(file_kinds.is_source, files.names)) or files.matching(r"\.pyx$")
    backend = files.table(f"{build.source}/pyproject.toml", "build-system").get(
        "build-backend", "setuptools"
    )
    is_plain = str(backend).startswith(("setuptools", "flit")) and not files.text(
        f"{build.source}/setup.py"
    )
    return bool(
        re.search(
            r"ext[-_]modules|tool.extension-helpers|cffi_modules|mypyc|maturin|setuptools.rust",
            text,
        )
        or (has_sources and not is_plain)
    )


def tools(files: ProjectFiles, build: NativeBuild) -> list[str]:
    text = files.code(_BUILD_FILES.get(build.system, "(?!)"))
    return [
        name
        for name, (words, sources) in _TOOLS.items()
        if re.search(words, text) and _has_inputs(files, sources)
    ]


def _has_inputs(files: ProjectFiles, pattern: str) -> bool:
    return any(re.search(pattern, name.rpartition("/")[2]) for name in files.everything)
