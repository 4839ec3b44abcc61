"""zig, as a clang that brings the libraries of macOS and of C++ for musl."""

from pathlib import Path

from manycell.host import machine
from manycell.provision import pruning
from manycell.provision.bundle import Bundle
from manycell.provision.layout import ensure_client_folder
from manycell.provision.provisioner import Provisioner

# By the major version of the clang in it.
RELEASES = {"18": "0.13", "19": "0.14", "20": "0.15", "21": "0.16"}
USUAL_CLANG = 20
_OTHER_TARGETS = (
    *(f"ziglang/lib/libc/include/*{name}*" for name in ("windows", "bsd", "wasi", "gnu", "glibc")),
    *(f"ziglang/lib/libc/{name}" for name in ("mingw", "glibc", "wasi", "freebsd", "netbsd")),
)


def bundle(release: str = RELEASES[str(USUAL_CLANG)]) -> Bundle:
    return Bundle(
        f"zig {release}",
        "pypi",
        (f"ziglang=={release}.*",),
        str(machine.detect_host()),
        post_unpack=lambda folder, _: pruning.prune_folder(folder, _OTHER_TARGETS),
    )


def options(target: str) -> list[str]:
    """Without -O, zig would turn UBSan on."""
    return ["-target", target, "-fno-sanitize=undefined"]


def prepare(own: Bundle, provisioner: Provisioner) -> tuple[Path, dict[str, str]]:
    """The program, and its variables."""
    cache = str(ensure_client_folder(provisioner.store.cache, "zig"))
    variables = {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
    return provisioner.fetch_bundle(own) / "ziglang/zig", variables
