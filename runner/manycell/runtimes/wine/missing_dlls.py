"""Building what Windows has and Debian's Wine does not."""

from pathlib import Path

from manycell.artifacts import binaries
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.wine.installation import BUILTIN_MARK, WineInstallation
from manycell.system.files import write_atomic
from manycell.system.keys import compute_sha256
from manycell.system.process import Argv, environment
from manycell.toolchains.base import Compilers

_RANDOM_SOURCE = Path(__file__).with_name("bcryptprimitives.c")
_UCRT_SOURCE = Path(__file__).with_name("ucrtextras.c")
_UCRT = "ucrtbase.dll"
_EXTRA_PREFIX = "extra_"


def build_missing_dlls(
    wine: WineInstallation, compilers: Compilers, mends_ucrt: bool, provisioner: Provisioner
) -> Path:
    """Return a folder of the cache with the DLLs to add to a prefix, or to replace Wine's there."""

    def compile_dll(source: Path, folder: Path, cl_options: list[str]) -> Path:
        dll = folder / f"{source.stem}.dll"
        if compilers.stands_in_for_cl:
            options = ["/LD", "advapi32.lib", "/link", *cl_options]
        else:
            options = ["-shared", "-static-libgcc", "-Wl,--kill-at", "-ladvapi32"]
        command: Argv = [compilers.c, source, "-O1", "-o", dll.name, *options, *compilers.ldflags]
        env = compilers.add_to_environment(environment.get_basic_variables())
        provisioner.launcher.check_output(f"building {dll.name}", command, env=env, cwd=folder)
        return dll

    def fill_folder(folder: Path) -> None:
        if not (wine.dll_folder / f"{_RANDOM_SOURCE.stem}.dll").exists():
            # Otherwise the function's name would end in `@8` at 32 bits.
            compile_dll(_RANDOM_SOURCE, folder, ["/export:ProcessPrng"])
        if mends_ucrt:
            extras = compile_dll(_UCRT_SOURCE, folder, [])
            ucrt = binaries.forward_exports(wine.dll_folder / _UCRT, extras, _EXTRA_PREFIX)
            # With its mark, Wine would load the original in the file's place.
            write_atomic(folder / _UCRT, ucrt.replace(BUILTIN_MARK, bytes(len(BUILTIN_MARK)), 1))

    sources = [compute_sha256(source) for source in (_RANDOM_SOURCE, _UCRT_SOURCE)]
    inputs = (wine, compilers.key, mends_ucrt, sources)
    return provisioner.derive_folder("dlls", inputs, fill_folder, version=2)
