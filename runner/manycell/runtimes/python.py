"""What a runtime does for the cell's Python, whose child processes must start as well."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from manycell.provision.provisioner import Provisioner
from manycell.system.keys import identify_file


class PythonSupport(Struct, frozen=True, kw_only=True):
    """This base class is for a Python that the host starts as it is."""

    startup_fix: str = ""
    """A line that the Python must run first."""

    def make_startable(self, python: Path, provisioner: Provisioner) -> Path:
        """Return a form of the target's Python that starts by its path."""
        return python


def make_python_prefix(
    real: Path, write_executable: Callable[[Path], object], inputs: object, provisioner: Provisioner
) -> Path:
    """Return a new executable in a folder of the cache that has all else of the real Python."""

    def fill(prefix: Path) -> None:
        (prefix / "bin").mkdir()
        write_executable(prefix / "bin/python3")
        for name in ("lib", "lib64", "include"):
            folder = real.parent.with_name(name)
            if folder.exists():
                (prefix / name).symlink_to(folder)

    prefix = provisioner.derive_folder("python", (inputs, identify_file(real)), fill, version=1)
    return prefix / "bin/python3"
