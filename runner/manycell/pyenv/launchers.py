"""Console scripts for a Windows virtualenv. The host's uv writes them as if for the host."""

from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from installer.scripts import Script

from manycell.system.files import remove_path

if TYPE_CHECKING:
    from installer.scripts import LauncherKind


def write_console_scripts(site_packages: Path, python: Path, bits: int) -> None:
    """Replace the scripts that uv has put into `site_packages` with launchers beside `python`."""
    scripts_folder = python.parent
    uvs_folder = site_packages / "bin"
    # A wheel can also bring real programs, which need only be moved.
    for program in uvs_folder.glob("*.exe"):
        program.replace(scripts_folder / program.name)
    is_python_package = (uvs_folder / "__init__.py").exists()
    if not is_python_package:
        remove_path(uvs_folder)

    # The launcher fills in this placeholder when it starts, so it works in a copy of the folder.
    relative_python = f"<launcher_dir>\\{python.name}"
    launcher_kind: LauncherKind = "win-amd64" if bits == 64 else "win-ia32"
    for distribution in metadata.distributions(path=[str(site_packages)]):
        for entry_point in distribution.entry_points.select(group="console_scripts"):
            script = Script(entry_point.name, entry_point.module, entry_point.attr, "console")
            file_name, content = script.generate(relative_python, launcher_kind)
            (scripts_folder / file_name).write_bytes(content)
