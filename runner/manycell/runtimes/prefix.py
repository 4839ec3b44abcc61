"""A prefix for a Python whose executable the host cannot start as it is."""

from collections.abc import Callable
from pathlib import Path

from manycell.provision.provisioner import Provisioner
from manycell.system.keys import identity


def with_executable(
    real: Path, write: Callable[[Path], object], inputs: object, provisioner: Provisioner
) -> Path:
    """`write` makes the executable. All else is that of the real one."""

    def make(prefix: Path) -> None:
        (prefix / "bin").mkdir()
        write(prefix / "bin/python3")
        for name in ("lib", "lib64", "include"):
            if (folder := real.parent.with_name(name)).exists():
                (prefix / name).symlink_to(folder)

    return provisioner.derive("python", (inputs, identity(real)), make, version=1) / "bin/python3"
