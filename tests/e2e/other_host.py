"""Another Linux machine: a bare root file system of a Debian release, entered with bubblewrap.

It has a shell, make and a Python with manycell. It has no compiler, apt, dpkg or gpg, and no apt
settings. Its user is not root.
"""

import os
import shutil
import subprocess
from pathlib import Path

import certifi
from harness import REPOSITORY, from_conda, provisioner
from uv import find_uv_bin

from manycell.host import machine
from manycell.provision import uv
from manycell.provision.bundle import Bundle
from manycell.system.files import link_or_copy
from manycell.system.process import environment

# manylinux wheels, such as CMake's, count on libstdc++.
PACKAGES = ("dash", "coreutils", "grep", "sed", "make", "libstdc++6", "base-files")
CACHE = "/home/user/.cache/manycell"


class OtherHost:
    def __init__(self, release, folder, *more_packages):
        self.root = Path(folder)
        self.python = from_conda("python=3.12")
        specs = PACKAGES + more_packages
        absent = ("dpkg", "apt", "gpg*")
        bundle = Bundle(
            f"a {release} host",
            "debian",
            specs,
            machine.detect_host().debian,
            release,
            excluded=absent,
        )
        shutil.copytree(provisioner().fetch_bundle(bundle), self.root, symlinks=True)
        if not (self.root / "bin").exists():
            (self.root / "bin").symlink_to("usr/bin")
        (self.root / "etc/passwd").write_text("user:x:1000:1000::/home/user:/bin/sh\n")
        shutil.copy(
            os.environ.get("SSL_CERT_FILE") or certifi.where(), self.root / "etc/authorities.pem"
        )
        # Only to save time: each file's hash is checked against an index that this host fetches.
        downloads = machine.get_cache_folder() / "downloads"
        ignored = shutil.ignore_patterns("lock", "partial")
        shutil.copytree(
            downloads, f"{self.root}{CACHE}/downloads", ignore=ignored, copy_function=link_or_copy
        )
        target = [
            "--python-platform=x86_64-manylinux_2_28",
            f"--target={self.root}/opt",
            "--link-mode=copy",
        ]
        install = [
            find_uv_bin(),
            "pip",
            "install",
            "-q",
            "-p",
            self.python / "bin/python3",
            *target,
        ]
        subprocess.run(
            [*install, REPOSITORY],
            check=True,
            env=uv.build_uv_environment(machine.get_cache_folder()),
        )
        venv = self.root / "home/user/venv"
        subprocess.run(
            [self.python / "bin/python3", "-m", "venv", "--without-pip", venv], check=True
        )
        shutil.copytree(self.root / "opt/bin", venv / "bin", dirs_exist_ok=True)
        (venv / "lib/python3.12/site-packages/manycell.pth").write_text("/opt\n")

    def command(self, project, *, namespaces=True):
        """What starts manycell there, in the project's folder."""
        shown = [("--ro-bind", self.python), ("--bind", project.root)]
        shown += [
            ("--ro-bind-try", f"/etc/{name}") for name in ("resolv.conf", "hosts", "pip.conf")
        ]
        env = environment.select_variables(
            [
                "*_proxy",
                "*_PROXY",
                "PIP_INDEX_URL",
                "UV_*INDEX*",
                "CONDA_CHANNEL_ALIAS",
                "MANYCELL_*_CHANNEL",
                "MANYCELL_APT_SOURCES",
            ]
        )
        env |= {
            "PATH": "/usr/bin:/bin",
            "HOME": "/home/user",
            "SSL_CERT_FILE": "/etc/authorities.pem",
        }
        words = [
            from_conda("bubblewrap") / "bin/bwrap",
            "--unshare-user",
            "--uid",
            1000,
            "--gid",
            1000,
        ]
        words += [
            "--bind",
            self.root,
            "/",
            "--bind",
            "/proc",
            "/proc",
            "--dev",
            "/dev",
            "--clearenv",
        ]
        words += [] if namespaces else ["--disable-userns"]
        words += [word for option, path in shown for word in (option, path, path)]
        words += [word for pair in env.items() for word in ("--setenv", *pair)]
        words += [
            "--die-with-parent",
            "--chdir",
            project.root,
            "/home/user/venv/bin/python",
            "-m",
            "manycell",
        ]
        return list(map(str, words))
