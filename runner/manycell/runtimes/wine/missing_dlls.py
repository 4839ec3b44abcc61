"""Building what Windows has and Debian's Wine does not."""

from pathlib import Path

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
        if compilers.takes_cl_flags:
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
            write_atomic(folder / _UCRT, _forward_to_extras(wine.dll_folder / _UCRT, extras))

    sources = [compute_sha256(source) for source in (_RANDOM_SOURCE, _UCRT_SOURCE)]
    inputs = (wine, compilers.key, mends_ucrt, sources)
    return provisioner.derive_folder("dlls", inputs, fill_folder, version=2)


def _forward_to_extras(ucrt: Path, extras: Path) -> bytes:
    """Return Wine's UCRT, changed so that each function which `extras` has is taken from there."""
    import lief

    library = lief.PE.parse(ucrt)
    extras_library = lief.PE.parse(extras)
    assert library and extras_library
    replaced = {str(function.name) for function in extras_library.exported_functions}
    exports = library.get_export()
    assert exports
    for entry in exports.entries:
        if f"{_EXTRA_PREFIX}{entry.name!s}" in replaced:
            entry.set_forward_info(extras.stem, f"{_EXTRA_PREFIX}{entry.name!s}")
    settings = lief.PE.Builder.config_t()
    settings.exports = True
    # With its mark, Wine would load the original in the file's place.
    return library.write_to_bytes(settings).replace(BUILTIN_MARK, bytes(len(BUILTIN_MARK)), 1)
