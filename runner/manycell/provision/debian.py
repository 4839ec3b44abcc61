"""Debian's packages, through an apt that has private state and installs nothing."""

import os
import re
import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from manycell.host import apt_sources, machine
from manycell.platforms.platform import Platform
from manycell.provision.bundle import Bundle, Package, Progress
from manycell.provision.clients import ATTEMPTS, download_seconds, run_client
from manycell.system.errors import NotInRegistry, StageError, Unavailable
from manycell.system.files import digest, ensure_folder, expire, locked, write_atomic
from manycell.system.process import Argv, Launcher, Process, environment

HELPER = Path("/usr/lib/apt/apt-helper")
INDEX_SECONDS = 3600
# Run as root, apt would switch to a user who cannot write to the cache.
AS_THIS_USER = ("-o", "APT::Sandbox::User=root")
_URI_LINE = re.compile(r"^'(\S+)' (\S+) (\d+) SHA256:(\w+)$", re.MULTILINE)
_ABSENT = re.compile(
    r"Unable to locate|no installation candidate|Couldn't find|unmet dependencies|was not found"
)


def for_host(name: str, *specs: str, fallback: Bundle | None = None) -> Bundle:
    """Programs that run on this host, and so must use its own C and C++ libraries."""
    own = ("libc6", "libgcc-s1", "libstdc++6", "dpkg", "tar")
    return Bundle(name, "debian", specs, machine.host().debian, without=own, fallback=fallback)


def library_folders(root: Path, platform: Platform) -> tuple[Path, ...]:
    """Where unpacked packages keep their libraries. An installation would link BLAS into place."""
    usual = root / "usr/lib" / platform.multiarch
    folders = [root / "lib" / platform.multiarch, usual]
    folders += [*sorted(usual.glob("openblas-*")), usual / "blas", usual / "lapack"]
    return tuple(folder for folder in folders if folder.is_dir())


class Debian:
    def __init__(self, cache: Path) -> None:
        self._cache = cache / "index" / "apt"

    def resolve(self, bundle: Bundle, launcher: Launcher) -> list[Package]:
        if not (machine.program("apt-get") and machine.program("dpkg-deb") and HELPER.exists()):
            raise Unavailable(
                f"{bundle.name} comes from Debian, and this host has no apt; install your "
                f"distribution's apt and dpkg packages, and set {apt_sources.SETTING}"
            )
        sources = apt_sources.lines(bundle.platform)
        state = self._cache / f"{bundle.platform}-{digest(sources)[:8]}"
        with locked(state.with_suffix(".lock"), launcher.stop):
            expire(state, time.time() - INDEX_SECONDS)
            ensure_folder(state, "1", lambda _: self._update(state, bundle, sources, launcher))
            listing = self._list(state, bundle, launcher)
        packages = []
        for url, file, size, checksum in _URI_LINE.findall(listing):
            name, version = unquote(file).split("_")[:2]
            if not any(fnmatchcase(name, pattern) for pattern in bundle.without):
                packages.append(Package(name, version, file, checksum, int(size), url=url))
        return packages

    def _update(self, state: Path, bundle: Bundle, sources: list[str], launcher: Launcher) -> None:
        for folder in ("lists/partial", "cache/archives/partial", "empty"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text("\n".join(sources) + "\n")
        self._apt(state, bundle, launcher, "-o", "APT::Update::Error-Mode=any", "update")

    def _list(self, state: Path, bundle: Bundle, launcher: Launcher) -> str:
        whole = bundle.with_dependencies
        action = ["install", "--no-install-recommends"] if whole else ["download"]
        try:
            return self._apt(state, bundle, launcher, "--print-uris", *action, *bundle.specs)
        except StageError as error:
            if _ABSENT.search(error.output):
                raise NotInRegistry(f"Debian has no {bundle.name} for {bundle.platform}") from None
            raise

    def _apt(self, state: Path, bundle: Bundle, launcher: Launcher, *arguments: str) -> str:
        # The host's hooks would refresh system caches after an update; a file can clear them.
        hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
        cleared = "".join(f"#clear APT::Update::{hook};\n" for hook in hooks)
        write_atomic(state / "apt.conf", cleared + "#clear APT::Architectures;\n")
        settings = {
            "APT::Architecture": bundle.platform,
            "APT::Architectures::": bundle.platform,
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state / "cache",
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Etc::sourcelist": state / "sources.list",
            "Dir::Etc::sourceparts": state / "empty",
            "Dir::Etc::preferencesparts": state / "empty",
            "Debug::NoLocking": 1,
            "Acquire::Languages": "none",
            "Acquire::ForceHash": "SHA256",
            "Acquire::Retries": ATTEMPTS - 1,
            "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled": "false",
            "Acquire::IndexTargets::deb::CNF::DefaultEnabled": "false",
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        command: Argv = ["apt-get", "-qq", "-c", state / "apt.conf", *AS_THIS_USER, *options]
        what = f"looking up {bundle.name} in Debian"
        return run_client(what, [*command, *arguments], launcher, state, {"LC_ALL": "C"})

    def download(self, package: Package, to: Path, launcher: Launcher, progress: Progress) -> None:
        def watch(_: Process) -> None:
            progress(to.stat().st_size if to.exists() else 0)

        finished = launcher.run(
            [HELPER, "-q", "-oAcquire::Retries=0", *AS_THIS_USER, "download-file", package.url, to],
            env=environment.for_registries(),
            cwd=to.parent,
            timeout=download_seconds(),
            watch=watch,
        )
        if not finished.ok:
            raise StageError(finished.limit or finished.output.strip(), finished.output)

    def unpack(
        self, bundle: Bundle, files: Sequence[Path], folder: Path, launcher: Launcher
    ) -> None:
        for file in files:
            run_client(
                f"unpacking {file.name}", ["dpkg-deb", "-x", file, folder], launcher, folder, {}
            )
        _keep_links_inside(folder)


def _keep_links_inside(root: Path) -> None:
    """An absolute link would reach the host's file of that name, which is for another processor."""
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            link = Path(folder, name)
            if link.is_symlink() and (target := os.readlink(link)).startswith("/"):
                link.unlink()
                link.symlink_to(os.path.relpath(f"{root}{target}", folder))
    # Since Debian 13 and Ubuntu 24.04, packages count on /lib being /usr/lib.
    for name in ("lib", "lib64"):
        if not (root / name).exists() and (root / "usr" / name).exists():
            (root / name).symlink_to(f"usr/{name}")
