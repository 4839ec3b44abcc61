"""How a cell's programs find their shared libraries."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from manycell.artifacts.headers import is_binary_for
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.system.process import environment, query_program


class Loader(Struct, frozen=True):
    """The target's dynamic loader. This base class is the host's own."""

    platform: Platform
    system_folders: tuple[Path, ...] = ()
    """Where the target's own libraries are, if that is not where the host's are."""
    private_folder: Path | None = None
    """A folder of the cell's whose libraries the host's programs could not run with."""

    def add_folders(self, env: dict[str, str], folders: Iterable[Path]) -> None:
        """Change the variables so that programs look for libraries in these folders first."""
        kept = [folder for folder in folders if not self._would_break_host(folder)]
        environment.prepend_to_search_path(env, self.platform.system.library_path_variable, kept)

    def _would_break_host(self, folder: Path) -> bool:
        """Return whether a folder would hide a library of the host's, such as the libz of ctest.

        The cell's own programs find it by their run path.
        """
        if folder != self.private_folder:
            return False
        return any(_host_has_library(file.name, self.platform) for file in folder.glob("*.so.*"))

    def has_library(self, name: str) -> bool:
        """Return whether the target's system has a library."""
        if self.system_folders:
            return find_library(name, self.system_folders, self.platform) is not None
        return _host_has_library(name, self.platform)

    def is_for_another_libc(self, program: Path) -> bool:
        """Return whether a program names another loader than the cell's."""
        return False

    def list_preload_variables(
        self, files: Sequence[Path], env: Mapping[str, str]
    ) -> dict[str, str]:
        """Return the variables with which a program loads these libraries before all others."""
        variables = {}
        # The loader would split a path at a space, so such a file is found by its name.
        with_spaces = [file for file in files if " " in str(file)]
        if with_spaces:
            name = self.platform.system.library_path_variable
            variables[name] = env.get(name, "")
            folders = [file.parent for file in with_spaces]
            environment.prepend_to_search_path(variables, name, folders)
        names = ":".join(file.name if file in with_spaces else str(file) for file in files)
        return variables | self._spell_preload(names)

    def _spell_preload(self, names: str) -> dict[str, str]:
        """Return the variables that hand a list of libraries to the target's loader."""
        return {self.platform.system.preload_variable: names}


def find_library(name: str, folders: Iterable[Path], platform: Platform) -> Path | None:
    """Return a platform's library of that name, in any letter case, from these folders."""
    if os.path.isabs(name):
        return Path(name) if os.path.exists(name) else None
    wanted = name.rpartition("/")[2].lower()
    for folder in filter(Path.is_dir, folders):
        for entry in os.listdir(folder):
            if entry.lower() == wanted and is_binary_for(folder / entry, platform):
                return folder / entry
    return None


def _host_has_library(name: str, platform: Platform) -> bool:
    """Return whether a library is in the host's usual folders, or known to its ldconfig."""
    if os.name == "nt":
        windows = Path(os.environ["SYSTEMROOT"])
        system_folders = [windows / "System32", windows / "SysWOW64"]
        return find_library(name, system_folders, platform) is not None
    usual = ["/lib64", "/usr/lib64", "/usr/lib", f"/usr/lib/{machine.detect_host().multiarch}"]
    if find_library(name, map(Path, usual), platform):
        return True
    return f"\t{name} (" in _read_loader_cache()


@cache
def _read_loader_cache() -> str:
    ldconfig = machine.find_host_program("ldconfig") or "/sbin/ldconfig"
    return query_program([ldconfig, "-p"]) or ""
