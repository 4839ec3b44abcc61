"""Console scripts for a Windows virtualenv. The host's uv writes them as if for the host."""

import io
import zipfile
from importlib import metadata, resources
from pathlib import Path

from manycell.system.files import remove

_MAIN = "import sys\nfrom {module} import {first}\nsys.exit({function}())\n"


def write_all(site: Path, python: Path, bits: int) -> None:
    """Each is distlib's launcher, then the interpreter's name, then a zip file with the script."""
    launcher = resources.files("distlib").joinpath(f"t{bits}.exe").read_bytes()
    for program in site.glob("bin/*.exe"):
        program.replace(python.with_name(program.name))
    if not any(site.glob("bin/__init__.py")):
        remove(site / "bin")
    for distribution in metadata.distributions(path=[str(site)]):
        for entry in distribution.entry_points.select(group="console_scripts"):
            first = entry.attr.partition(".")[0]
            script = _MAIN.format(module=entry.module, first=first, function=entry.attr)
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                archive.writestr("__main__.py", script)
            line = f"#!<launcher_dir>\\{python.name}\n".encode()
            python.with_name(f"{entry.name}.exe").write_bytes(launcher + line + packed.getvalue())
