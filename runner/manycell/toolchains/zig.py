"""zig, used as a clang that brings the libraries of macOS, and those of C++ for musl."""

from pathlib import Path

from manycell.driver.installation import ToolCommand
from manycell.host import machine
from manycell.provision import pruning
from manycell.provision.bundle import Bundle
from manycell.provision.layout import ensure_client_folder
from manycell.provision.provisioner import Provisioner
from manycell.system.process import Launcher

RELEASES_BY_CLANG = {"18": "0.13", "19": "0.14", "20": "0.15", "21": "0.16"}
"""The releases of zig, by the major version of the clang in them."""
DEFAULT_CLANG_VERSION = 20
_DEFAULT_RELEASE = RELEASES_BY_CLANG[str(DEFAULT_CLANG_VERSION)]
_FILES_OF_UNUSED_TARGETS = (
    "ziglang/lib/libc/include/*windows*",
    "ziglang/lib/libc/include/*bsd*",
    "ziglang/lib/libc/include/*wasi*",
    "ziglang/lib/libc/include/*gnu*",
    "ziglang/lib/libc/include/*glibc*",
    "ziglang/lib/libc/mingw",
    "ziglang/lib/libc/glibc",
    "ziglang/lib/libc/wasi",
    "ziglang/lib/libc/freebsd",
    "ziglang/lib/libc/netbsd",
)


def make_zig_bundle(release: str = _DEFAULT_RELEASE) -> Bundle:
    """Return the bundle of zig's wheel for this host."""
    return Bundle(
        name=f"zig {release}",
        registry="pypi",
        specs=(f"ziglang=={release}.*",),
        platform=str(machine.detect_host()),
        post_unpack=_remove_unused_targets,
    )


def _remove_unused_targets(folder: Path, launcher: Launcher) -> None:
    pruning.prune_folder(folder, _FILES_OF_UNUSED_TARGETS)


def fetch_zig(bundle: Bundle, provisioner: Provisioner) -> ToolCommand:
    """Return the command that starts zig, which then keeps its own cache inside manycell's."""
    cache = str(ensure_client_folder(provisioner.store.cache, "zig"))
    env = {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
    program = provisioner.fetch_bundle(bundle) / "ziglang/zig"
    return ToolCommand(words=(program,), env=env, refuses_linker_files=True)


def list_target_options(target: str) -> list[str]:
    """Return the options with which `zig cc` builds for a target as clang would."""
    # Without -O, zig would turn UBSan on.
    return ["-target", target, "-fno-sanitize=undefined"]
