"""A folder of unpacked Debian packages, made to work where it lies."""

import os
import shutil
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from manycell.artifacts import elf
from manycell.artifacts.headers import is_binary_for
from manycell.platforms.platform import Platform
from manycell.system.errors import StageError
from manycell.system.process import Argv, Launcher


def unpack(file: Path, root: Path) -> None:
    import tarfile

    from debian.arfile import ArError
    from debian.debfile import DebFile

    from manycell.system import archives

    try:
        with file.open("rb") as opened:
            is_source = ".orig.tar." in file.name
            with (
                tarfile.open(fileobj=opened)
                if is_source
                else DebFile(fileobj=opened).data.tgz() as tar
            ):
                archives.extract(tar, root)
    except (ArError, tarfile.TarError, EOFError) as error:
        advice = ". Install zstd, which Ubuntu's packages need" if "unzstd" in str(error) else ""
        raise StageError(f"cannot unpack {file.name} ({error}){advice}") from None


def link_merged_folders(root: Path) -> None:
    """Since Debian 13 and Ubuntu 24.04, packages count on /lib being /usr/lib."""
    for name in ("lib", "lib64"):
        if not (root / name).exists() and (root / "usr" / name).exists():
            (root / name).symlink_to(f"usr/{name}")


def library_folders(root: Path, platform: Platform) -> tuple[Path, ...]:
    """Where unpacked packages keep their libraries. An installation would link BLAS into place."""
    usual = root / "usr/lib" / platform.multiarch
    folders = [root / "lib" / platform.multiarch, usual]
    folders += [*sorted(usual.glob("openblas-*")), usual / "blas", usual / "lapack"]
    return tuple(folder for folder in folders if folder.is_dir())


def loader(root: Path, platform: Platform) -> Path:
    """The tree's own dynamic loader."""
    for folder in library_folders(root, platform):
        for file in folder.glob("ld*.so.[0-9]"):
            return file
    raise StageError(f"{root} has no dynamic loader. Run `manycell clean --cache`")


def bind_programs(root: Path, platform: Platform, launcher: Launcher) -> None:
    """Each program gets the tree's own loader and libraries, so the host's glibc does not matter.

    LD_LIBRARY_PATH would also reach the host's programs that these start.
    """
    for folder, _, names in os.walk(root):
        for file in (Path(folder, name) for name in names):
            if (
                not file.is_symlink()
                and is_binary_for(file, platform)
                and elf.read_interpreter(file)
            ):
                bind(file, root, platform, launcher)


def bind(program: Path, root: Path, platform: Platform, launcher: Launcher) -> None:
    folders = _from_origin(program.parent, root, platform)
    set_loader(program, loader(root, platform), folders, launcher)


def set_loader(program: Path, to: Path, folders: Sequence[str | Path], launcher: Launcher) -> None:
    """An RPATH, unlike a RUNPATH, also serves the libraries of libraries."""
    own = _patch(["--print-rpath", program], launcher).strip().split(":")
    kept = [folder for folder in own if folder.startswith("$ORIGIN")]
    options: Argv = ["--set-interpreter", to, "--force-rpath"]
    _patch([*options, "--set-rpath", ":".join(map(str, [*kept, *folders])), program], launcher)


def bind_libraries(
    files: Sequence[Path], root: Path, platform: Platform, launcher: Launcher
) -> None:
    """Libraries that find those they need, whatever the program that loads them says."""
    search = ":".join(map(str, library_folders(root, platform)))
    _patch(["--set-rpath", search, *files], launcher)


def _from_origin(folder: Path, root: Path, platform: Platform) -> list[str]:
    return [f"$ORIGIN/{os.path.relpath(each, folder)}" for each in library_folders(root, platform)]


def variables(root: Path, platform: Platform) -> dict[str, str]:
    """For a bound program. The C library would load the host's modules for other encodings."""
    modules = root / "usr/lib" / platform.multiarch / "gconv"
    return {"GCONV_PATH": str(modules)} if modules.is_dir() else {}


def _patch(arguments: Argv, launcher: Launcher) -> str:
    what = f"preparing {Path(arguments[-1]).name}"
    return Launcher(launcher.stop).check(what, [_patchelf(), *arguments], env={}, cwd=Path("/"))


def _patchelf() -> str:
    schemes = sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")
    folders = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    return shutil.which("patchelf", path=os.pathsep.join(folders)) or "patchelf"
