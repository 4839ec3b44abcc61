"""Choosing other people's projects by a rule that knows nothing of manycell, and fetching them.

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

from manycell.host import apt_sources, machine
from manycell.provision import uv, web
from manycell.system import archives
from manycell.system.errors import StageError
from manycell.system.files import remove_path
from manycell.system.process import Launcher

LARGEST = 450_000
GROUPS = ("autotools", "cmake", "meson", "make")
_OTHER_LANGUAGES = re.compile(r"cargo|rustc|dh-(ocaml|golang)|ghc|default-jdk|gnat|valac|qt")


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._mirror = next(apt_sources.list_source_choices("bookworm"))[0].mirror
        index = self._download(f"{self._mirror}/dists/bookworm/main/source/Sources.xz")
        texts = lzma.decompress(index.read_bytes()).decode().strip().split("\n\n")
        uses = Counter(name for text in texts for name in set(_needs(text)))
        score = {text: sum(uses[name] for name in _field(text, "Binary")) for text in texts}
        self._ranked = sorted(texts, key=lambda text: -score[text])

    def native(self, group: str) -> Iterator[Path]:
        for text in self._self_contained(r"lib.*-dev"):
            used = next((name for name in ("meson", "cmake") if name in _needs(text)), None)
            tarball = re.search(r"(\d+) (\S+\.orig\.tar\.(?:gz|xz|bz2))$", text, re.MULTILINE)
            fits = used == group if group in ("meson", "cmake") else not used
            if fits and tarball and int(tarball[1]) < LARGEST:
                url = f"{self._mirror}/{Deb822(text)['Directory']}/{tarball[2]}"
                project = self._unpack(_field(text, "Package")[0], url)
                if project and (used or _group_of(project)) == group:
                    yield project

    def python(self) -> Iterator[Path]:
        for text in self._self_contained(r"python3-.*"):
            compiles = {"python3-all-dev", "python3-dev"} & set(_needs(text))
            if compiles and (found := re.search(r"\n python3-(\S+) .* arch=any", text)):
                source = _field(text, "Package")[0].removeprefix("python-")
                urls = filter(None, map(self._release, dict.fromkeys([source, found[1]])))
                if (url := next(urls, None)) and (project := self._unpack(f"py-{source}", url)):
                    yield project

    def _self_contained(self, binary: str) -> Iterator[str]:
        seen = set()
        for text in self._ranked:
            needs = _needs(text)
            (name,) = _field(text, "Package")
            libraries = [need for need in needs if need.endswith("-dev") and "python" not in need]
            is_plain = set(libraries) <= {"dpkg-dev", "autotools-dev"}
            is_plain = is_plain and not any(map(_OTHER_LANGUAGES.match, needs))
            makes = any(re.fullmatch(binary, each) for each in _field(text, "Binary"))
            if is_plain and makes and name not in seen:
                seen.add(name)
                yield text

    def _release(self, name: str) -> str | None:
        wanted = self.folder / "wanted.in"
        listing = self.folder / "pylock.toml"
        wanted.write_text(name)
        arguments = ["pip", "compile", "--no-deps", "--upgrade", str(wanted), "-o", str(listing)]
        try:
            uv.run_uv("looking it up", arguments, Launcher(), machine.get_cache_folder())
        except StageError:
            return None
        release = tomllib.loads(listing.read_text())["packages"][0].get("sdist", {})
        return release.get("url") if release.get("size", 0) < LARGEST else None

    def _unpack(self, name: str, url: str) -> Path | None:
        """None if the mirror lacks it, or the rule leaves it out."""
        try:
            file = self._download(url)
        except StageError:
            return None
        if file.stat().st_size >= LARGEST or not tarfile.is_tarfile(file):
            return None
        with tarfile.open(file) as archive:
            names = [name.partition("/")[2].lower() for name in archive.getnames()]
            has_code = any(
                name.endswith((".c", ".cc", ".cpp", ".f", ".f90", ".pyx")) for name in names
            )
            if not has_code or not any("test" in name for name in names):
                return None
            if not (project := self.folder / name).exists():
                archives.extract_safely(archive, scratch := self.folder / "unpacking")
                (inner[0] if len(inner := list(scratch.iterdir())) == 1 else scratch).rename(
                    project
                )
                remove_path(scratch)
        return project

    def _download(self, url: str) -> Path:
        file = self.folder / "downloads" / url.rpartition("/")[2]
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            web.download_file(
                url, draft := file.with_name("partial"), Launcher(), lambda size: None
            )
            draft.rename(file)
        return file


def _field(text: str, name: str) -> list[str]:
    """The names in a list, without versions and alternatives."""
    found = re.search(rf"^{name}: (.*(?:\n .*)*)", text, re.MULTILINE)
    return re.findall(r"(?:^|,)\s*([\w.+-]+)", found[1]) if found else []


def _needs(text: str) -> list[str]:
    return _field(text, "Build-Depends") + _field(text, "Build-Depends-Arch")


def _group_of(project: Path) -> str | None:
    if any((project / name).exists() for name in ("configure.ac", "configure.in")):
        return "autotools"
    has_makefile = any(
        (project / name).exists() for name in ("Makefile", "makefile", "GNUmakefile")
    )
    return "make" if has_makefile else None
