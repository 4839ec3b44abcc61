"""Choose other people's projects by a rule that knows nothing of manycell, and fetch them.

Debian 12's source packages are ranked by how many others name one of their binaries in
Build-Depends. A project is taken if it needs no library beyond C's, its release is under 450 kB,
and that holds native sources and a file with `test` in its path.

- C, C++ and Fortran: those that make a lib*-dev package, from their upstream tarball. They are
  grouped by the build system that Debian uses, or else by what the tarball has.
- Python: those that compile a python3-* package without Rust, from their newest release on PyPI.
"""

import lzma
import re
import tarfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from debian.deb822 import Deb822
from msgspec import Struct

from manycell.host import apt_sources, machine
from manycell.provision import uv, web
from manycell.system import archives
from manycell.system.errors import StageError
from manycell.system.files import remove_path
from manycell.system.process import Launcher

_DEBIAN_RELEASE = "bookworm"
_SIZE_LIMIT_BYTES = 450_000
_NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".f", ".f90", ".pyx")

_NAMED_BUILD_SYSTEMS = ("meson", "cmake")
"""The build systems that a package names in Build-Depends if it uses them."""
_BUILD_SYSTEM_FILES = {
    "autotools": ("configure.ac", "configure.in"),
    "make": ("Makefile", "makefile", "GNUmakefile"),
}
"""The files by which the other build systems are recognised."""

_NON_LIBRARY_DEV_PACKAGES = ("dpkg-dev", "autotools-dev")
_PYTHON_HEADER_PACKAGES = ("python3-all-dev", "python3-dev")
_OTHER_LANGUAGE_TOOL = re.compile(r"cargo|rustc|dh-(ocaml|golang)|ghc|default-jdk|gnat|valac|qt")

# Example: `a` and `b` in "a (>= 1), b | c"
_NAME_IN_LIST = re.compile(r"(?:^|,)\s*([\w.+-]+)")
# Example of a line in the field Files: 0123abcd 141454 jansson_2.14.orig.tar.gz
_UPSTREAM_TARBALL = re.compile(
    r"(?P<size>\d+) (?P<name>\S+\.orig\.tar\.(?:gz|xz|bz2))$", re.MULTILINE
)
# Example of a line in the field Package-List: python3-msgpack deb python optional arch=any
_COMPILED_PYTHON_PACKAGE = re.compile(r"\n python3-(?P<name>\S+) .* arch=any")


class SourcePackage(Struct, frozen=True):
    """An entry in Debian's index of source packages."""

    name: str
    binaries: list[str]
    build_dependencies: list[str]
    directory: str
    """The package's folder on a mirror."""
    files: str
    """The field Files, which has a line for each file in that folder."""
    package_list: str
    """The field Package-List, which has a line for each binary package."""


class Corpus:
    """The projects that the rule takes, in its order. They are unpacked into a folder on demand."""

    def __init__(self, folder: Path) -> None:
        """Download Debian's index of source packages, unless the folder has it already."""
        self._folder = folder
        preferred_sources = next(apt_sources.list_source_choices(_DEBIAN_RELEASE))
        self._mirror = preferred_sources[0].mirror
        index_url = f"{self._mirror}/dists/{_DEBIAN_RELEASE}/main/source/Sources.xz"
        self._ranked_packages = _rank_packages(_read_index(self._download_once(index_url)))

    def fetch_native_projects(self, build_system: str) -> Iterator[Path]:
        """Yield the folder of each C, C++ or Fortran project that has this build system."""
        for package in self._list_self_contained_packages(binary_pattern=r"lib.*-dev"):
            named_system = _find_named_build_system(package)
            if build_system in _NAMED_BUILD_SYSTEMS:
                may_fit = named_system == build_system
            else:
                may_fit = named_system is None
            tarball = _UPSTREAM_TARBALL.search(package.files)
            if not may_fit or not tarball or int(tarball["size"]) >= _SIZE_LIMIT_BYTES:
                continue

            url = f"{self._mirror}/{package.directory}/{tarball['name']}"
            project = self._fetch_release(package.name, url)
            if project is None:
                continue
            if named_system or _detect_build_system(project) == build_system:
                yield project

    def fetch_python_projects(self) -> Iterator[Path]:
        """Yield the folder of each Python package that has compiled modules."""
        for package in self._list_self_contained_packages(binary_pattern=r"python3-.*"):
            needs_python_headers = any(
                name in package.build_dependencies for name in _PYTHON_HEADER_PACKAGES
            )
            compiled_binary = _COMPILED_PYTHON_PACKAGE.search(package.package_list)
            if not needs_python_headers or not compiled_binary:
                continue

            # PyPI knows a project by the name of either Debian's source package or its binary.
            source_name = package.name.removeprefix("python-")
            url = self._find_sdist_url(source_name)
            if not url and compiled_binary["name"] != source_name:
                url = self._find_sdist_url(compiled_binary["name"])
            if not url:
                continue
            project = self._fetch_release(f"py-{source_name}", url)
            if project:
                yield project

    def _list_self_contained_packages(self, binary_pattern: str) -> Iterator[SourcePackage]:
        """Yield the packages that make such a binary, and need no library or other language."""
        # The index may have several versions of a package.
        seen_names = set()
        for package in self._ranked_packages:
            if package.name in seen_names or not _is_self_contained(package):
                continue
            if any(re.fullmatch(binary_pattern, binary) for binary in package.binaries):
                seen_names.add(package.name)
                yield package

    def _find_sdist_url(self, name: str) -> str | None:
        """Return the URL of a package's newest source release, or None if it has no small one."""
        requirements_file = self._folder / "wanted.in"
        requirements_file.write_text(name)
        lock_file = self._folder / "pylock.toml"
        arguments = ["pip", "compile", "--no-deps", "--upgrade"]
        arguments += [str(requirements_file), "-o", str(lock_file)]
        try:
            uv.run_uv("looking it up", arguments, Launcher(), machine.get_cache_folder())
        except StageError:
            return None

        locked_package = tomllib.loads(lock_file.read_text())["packages"][0]
        sdist = locked_package.get("sdist", {})
        if sdist.get("size", 0) >= _SIZE_LIMIT_BYTES:
            return None
        url: str | None = sdist.get("url")
        return url

    def _fetch_release(self, name: str, url: str) -> Path | None:
        """Download and unpack a release, and return its folder.

        Return None if the mirror lacks it, or the rule leaves it out.
        """
        try:
            file = self._download_once(url)
        except StageError:
            return None
        if file.stat().st_size >= _SIZE_LIMIT_BYTES or not tarfile.is_tarfile(file):
            return None

        project = self._folder / name
        with tarfile.open(file) as archive:
            if not _has_native_code_and_tests(archive):
                return None
            if not project.exists():
                _unpack_archive(archive, project)
        return project

    def _download_once(self, url: str) -> Path:
        """Return the file at a URL, which is downloaded unless an earlier call has done that."""
        file = self._folder / "downloads" / url.rpartition("/")[2]
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            partial_file = file.with_name("partial")
            web.download_file(url, partial_file, Launcher(), progress=lambda size: None)
            partial_file.rename(file)
        return file


def _read_index(file: Path) -> list[SourcePackage]:
    """Return the packages in a file Sources.xz."""
    packages = []
    with lzma.open(file, "rt", encoding="utf-8") as lines:
        for stanza in Deb822.iter_paragraphs(lines, use_apt_pkg=False):
            build_dependencies = _parse_names(stanza, "Build-Depends")
            build_dependencies += _parse_names(stanza, "Build-Depends-Arch")
            package = SourcePackage(
                name=stanza["Package"],
                binaries=_parse_names(stanza, "Binary"),
                build_dependencies=build_dependencies,
                directory=stanza["Directory"],
                files=stanza.get("Files", ""),
                package_list=stanza.get("Package-List", ""),
            )
            packages.append(package)
    return packages


def _parse_names(stanza: Deb822, field: str) -> list[str]:
    """Return the packages that a field lists, without versions and alternatives."""
    return _NAME_IN_LIST.findall(stanza.get(field, ""))


def _rank_packages(packages: list[SourcePackage]) -> list[SourcePackage]:
    """Return the packages, those first whose binaries most others need for building."""
    dependent_counts: Counter[str] = Counter()
    for package in packages:
        dependent_counts.update(set(package.build_dependencies))

    def count_dependents(package: SourcePackage) -> int:
        return sum(dependent_counts[binary] for binary in package.binaries)

    return sorted(packages, key=count_dependents, reverse=True)


def _is_self_contained(package: SourcePackage) -> bool:
    """Return whether a package builds without another language, and any library but Python."""
    for name in package.build_dependencies:
        if _OTHER_LANGUAGE_TOOL.match(name):
            return False
        is_library = name.endswith("-dev") and name not in _NON_LIBRARY_DEV_PACKAGES
        if is_library and "python" not in name:
            return False
    return True


def _find_named_build_system(package: SourcePackage) -> str | None:
    """Return the build system that a package names in Build-Depends, if it names one."""
    for build_system in _NAMED_BUILD_SYSTEMS:
        if build_system in package.build_dependencies:
            return build_system
    return None


def _detect_build_system(project: Path) -> str | None:
    """Return "autotools" or "make" if a project has the files of one."""
    for build_system, file_names in _BUILD_SYSTEM_FILES.items():
        if any((project / name).exists() for name in file_names):
            return build_system
    return None


def _has_native_code_and_tests(archive: tarfile.TarFile) -> bool:
    """Return whether a release has a native source file, and a path with `test` in it."""
    # The top folder is left out, because the project's own name may contain "test".
    paths = [name.partition("/")[2].lower() for name in archive.getnames()]
    has_native_code = any(path.endswith(_NATIVE_SUFFIXES) for path in paths)
    has_tests = any("test" in path for path in paths)
    return has_native_code and has_tests


def _unpack_archive(archive: tarfile.TarFile, project: Path) -> None:
    """Unpack an archive as the folder `project`, without the archive's top folder if it has one."""
    scratch_folder = project.with_name("unpacking")
    archives.extract_safely(archive, scratch_folder)
    top_entries = list(scratch_folder.iterdir())
    unpacked_project = top_entries[0] if len(top_entries) == 1 else scratch_folder
    unpacked_project.rename(project)
    remove_path(scratch_folder)
