"""Where a cell's instruction counter comes from: a QEMU that loads plugins, and counter.c."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from manycell.host import machine
from manycell.platforms.platform import PLATFORMS, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.runtimes.base import QEMU_VARIABLE
from manycell.runtimes.qemu.runtime import make_qemu_bundle
from manycell.suites.counting import InstructionCounter
from manycell.system.errors import Unavailable
from manycell.system.keys import compute_sha256
from manycell.system.scripts import make_wrapper_script
from manycell.toolchains import for_build
from manycell.toolchains.base import Toolchain

_PLUGIN_SOURCE = Path(__file__).with_name("counter.c")
# With initial-exec, a thread's counter is reached without a call for each block of code.
_PLUGIN_FLAGS = ("-O2", "-std=gnu99", "-shared", "-fPIC", "-ftls-model=initial-exec")
_RELEASE_WITH_PLUGINS = "bookworm"
"""Later releases of Debian link QEMU statically, and it then loads no plugin."""
# With these two features, glibc copies through `rep movsb`, which QEMU counts for each byte.
_NATIVE_X86_MODEL = "max,erms=off,fsrm=off"


class CounterSource(Struct, frozen=True, kw_only=True):
    """A counter that has been chosen for a cell, and not yet fetched."""

    platform: Platform
    is_emulated: bool
    """Whether the cell's programs start under QEMU anyway."""
    host_toolchain: Toolchain
    """What compiles the plugin."""

    def list_bundles(self) -> list[Bundle]:
        """Return what `prepare` will fetch."""
        return [_make_bundle(), *self.host_toolchain.list_bundles()]

    def prepare(self, provisioner: Provisioner) -> InstructionCounter:
        """Fetch QEMU and compile the plugin, or raise Unavailable."""
        resolved = provisioner.store.resolve(_make_bundle(), provisioner.launcher)
        if resolved.bundle.release != _RELEASE_WITH_PLUGINS:
            raise Unavailable(
                f"only the QEMU of Debian {_RELEASE_WITH_PLUGINS} can count, and the mirrors no "
                "longer have it; set MANYCELL_APT_SOURCES to one that does"
            )
        qemu = (
            provisioner.fetch_bundle(_make_bundle())
            / f"usr/bin/qemu-{_name_processor(self.platform)}"
        )
        # QEMU takes a comma for the end of the path, unless it is doubled.
        plugin = str(self._compile_plugin(provisioner)).replace(",", ",,")
        command: list[str | Path] = [qemu, "-plugin", f"file={plugin}"]
        if not self.is_emulated and self.platform.arch == "x86":
            command += ["-cpu", _NATIVE_X86_MODEL]
        # The programs that a benchmark starts keep their real clocks.
        text = make_wrapper_script(command, before=f"unset {QEMU_VARIABLE}")
        script = provisioner.ensure_scripts("count", {"qemu": text}) / "qemu"
        if self.platform.os == "windows":
            return InstructionCounter(variables={QEMU_VARIABLE: str(script)}, is_under_wine=True)
        if self.is_emulated:
            return InstructionCounter(variables={QEMU_VARIABLE: str(script)}, is_usual_runtime=True)
        return InstructionCounter(prefix=(script,))

    def _compile_plugin(self, provisioner: Provisioner) -> Path:
        compilers = provisioner.compute_once(self.host_toolchain, self.host_toolchain.prepare)

        def fill_folder(folder: Path) -> None:
            provisioner.launcher.check_output(
                "compiling the instruction counter",
                [compilers.c, *_PLUGIN_FLAGS, _PLUGIN_SOURCE, "-o", "counter.so"],
                env=compilers.add_to_environment({"PATH": os.defpath}),
                cwd=folder,
            )

        inputs = (compilers.key, _PLUGIN_FLAGS, compute_sha256(_PLUGIN_SOURCE))
        return provisioner.derive_folder("counter", inputs, fill_folder, version=1) / "counter.so"


def choose_counter(platform: Platform, is_emulated: bool, host_tools: bool) -> CounterSource | None:
    """Return the counter for a platform's programs, or None if this host cannot count them."""
    if machine.detect_host().os != "linux":
        return None
    toolchain = for_build.choose_host_toolchain(host_tools, may_fetch=True)
    assert toolchain
    return CounterSource(platform=platform, is_emulated=is_emulated, host_toolchain=toolchain)


def _name_processor(platform: Platform) -> str:
    """Return QEMU's name for a platform's processor. Wine is a Linux program for the same."""
    return PLATFORMS["linux", platform.arch, platform.bits].qemu


def _make_bundle() -> Bundle:
    bundle = make_qemu_bundle(_RELEASE_WITH_PLUGINS, "qemu-user")
    return replace(bundle, name="QEMU for counting")
