"""Building exec_hook.c, with which the host's programs start Windows programs without binfmt_misc.

The host need not have a compiler of its own, so Debian's TinyCC builds it, which is very small.
"""

import os
from pathlib import Path

from msgspec.structs import replace

from manycell.host import machine
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.debian.bundles import create_host_bundle
from manycell.provision.provisioner import Provisioner
from manycell.system.folders import ensure_folder
from manycell.system.keys import compute_key, compute_sha256
from manycell.system.process import Argv, environment

UNDER_WINE_VARIABLE = "MANYCELL_UNDER_WINE"
"""Where this variable is set, the hook does not pass itself on."""

_SOURCE = Path(__file__).with_name("exec_hook.c")
_LIBRARY_NAME = "libmanycell-exec-hook.so"
_HEADER_PACKAGES = ("libc6-dev", "linux-libc-dev")


def make_compiler_bundle(release: str) -> Bundle:
    """Return the bundle of the compiler that builds the hook."""
    bundle = create_host_bundle("TinyCC", release, "tcc", *_HEADER_PACKAGES)
    return replace(bundle, no_deps=_HEADER_PACKAGES)


def ensure_hook(folder: Path, handler: Path, release: str, provisioner: Provisioner) -> Path:
    """Return the library in `folder` that hands Windows programs to the script `handler`."""
    library = folder / _LIBRARY_NAME
    root = provisioner.fetch_bundle(make_compiler_bundle(release))
    command = _make_compile_command(root, library, handler)

    def compile_hook(folder: Path) -> None:
        provisioner.launcher.check_output(f"compiling {_SOURCE.name}", command, env={}, cwd=folder)
        # Before glibc 2.34, dlsym is in a library that few programs load.
        tree.run_patchelf(["--add-needed", "libdl.so.2", library], provisioner.launcher)
        # TinyCC's libraries would give each program an executable stack.
        tree.run_patchelf(["--clear-execstack", library], provisioner.launcher)

    ensure_folder(folder, compute_key(command, compute_sha256(_SOURCE)), compile_hook)
    return library


def add_hook_variables(env: dict[str, str], library: Path) -> None:
    """Change the variables so that the host's programs load the hook."""
    preload, folder = _spell_for_loader(library)
    environment.prepend_to_search_path(env, "LD_PRELOAD", [preload])
    if folder:
        environment.prepend_to_search_path(env, "LD_LIBRARY_PATH", [folder])


def _spell_for_loader(library: Path) -> tuple[str, str]:
    """Return a library's entry for LD_PRELOAD, and the one for LD_LIBRARY_PATH if it needs one."""
    # The loader splits LD_PRELOAD at spaces.
    if " " in str(library):
        return library.name, str(library.parent)
    return str(library), ""


def _make_compile_command(root: Path, library: Path, handler: Path) -> Argv:
    host = machine.detect_host()
    own_files = root / "usr/lib" / host.multiarch / "tcc"
    includes = [own_files / "include", root / "usr/include" / host.multiarch, root / "usr/include"]
    preload, folder = _spell_for_loader(library)
    macros = {
        "HANDLER": str(handler),
        "PRELOAD": preload,
        "FOLDER": folder,
        "UNDER_WINE": UNDER_WINE_VARIABLE,
    }
    return [
        root / "usr/bin/tcc",
        "-shared",
        "-nostdinc",
        # Without Debian's C library, the hook asks for no version that the host's might lack.
        "-nostdlib",
        *[f"-I{include}" for include in includes],
        *[f"-D{name}={_spell_c_string(text)}" for name, text in macros.items()],
        _SOURCE,
        own_files / "libtcc1.a",
        "-o",
        library,
    ]


def _spell_c_string(text: str) -> str:
    escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(text))
    return f'"{escaped}"'
