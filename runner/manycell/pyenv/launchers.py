"""Console scripts for a Windows virtualenv. The host's uv writes them as if for the host."""

from importlib import metadata
from pathlib import Path

from installer.scripts import Script

from manycell.system.files import remove


def write_all(site: Path, python: Path, bits: int) -> None:
    for program in site.glob("bin/*.exe"):
        program.replace(python.with_name(program.name))
    if not any(site.glob("bin/__init__.py")):
        remove(site / "bin")
    for distribution in metadata.distributions(path=[str(site)]):
        for entry in distribution.entry_points.select(group="console_scripts"):
            name, data = Script(entry.name, entry.module, entry.attr, "console").generate(
                f"<launcher_dir>\\{python.name}", "win-amd64" if bits == 64 else "win-ia32"
            )
            python.with_name(name).write_bytes(data)
