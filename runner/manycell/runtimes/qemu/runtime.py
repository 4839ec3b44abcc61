"""Linux programs for another processor, or for an older model of the host's, under QEMU."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from manycell.artifacts import magic
from manycell.artifacts.headers import is_binary_for
from manycell.driver.orders import ProgramAdapter
from manycell.host import machine
from manycell.platforms.platform import PLATFORMS, Platform
from manycell.provision.bundle import Bundle
from manycell.provision.debian import tree
from manycell.provision.debian.bundles import create_host_bundle
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import lookalikes, namespaces, native32
from manycell.runtimes.base import PreparedRuntime, Runtime, RuntimeSource
from manycell.runtimes.crashes import CrashSupport, GdbStub
from manycell.runtimes.loader import Loader
from manycell.runtimes.python import PythonSupport, make_python_prefix
from manycell.runtimes.qemu import cpu_model, scripts
from manycell.system.files import make_empty_folder, write_atomic
from manycell.system.process import Argv, Launcher, MachineView
from manycell.toolchains import sysroot
from manycell.toolchains.base import Compilers

_PROCESSORS = sorted({platform.qemu for platform in PLATFORMS.values() if platform.qemu})
# Their shadow memory would make QEMU take all of the machine's.
_REFUSED_FLAGS = tuple(
    (flag, f"{flag} cannot run under QEMU. Leave it out of `cpu` cells")
    for flag in ("-fsanitize=address", "-fsanitize=thread", "-fsanitize=memory")
)


class QemuRuntime(Runtime, frozen=True, kw_only=True):
    store: Path

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        return super().variables(env) | {scripts.PROGRAMS: str(self.store)}


class QemuLoader(Loader, frozen=True):
    def _spell_preload(self, names: str) -> dict[str, str]:
        """The shell that starts QEMU must not get them."""
        return {"QEMU_SET_ENV": f"LD_PRELOAD={names}"}


class QemuCrashSupport(CrashSupport, frozen=True):
    root: Path
    """Where QEMU looks first for a file that a program opens."""
    loader: Argv

    def make_gdb_stub(self, program: Path, socket: Path) -> GdbStub:
        """Its children must not wait too. A Python is a script that has QEMU load a file."""
        env = {"QEMU_GDB": str(socket), "QEMU_UNSET_ENV": "QEMU_GDB"}
        if magic.is_compiled(program):
            return GdbStub(env, program, self.root)
        # Otherwise the loader would go by /proc/self/fd/N, and gdb would read a pipe of its own.
        env[scripts.PROGRAMS] = ""
        return GdbStub(env, Path(self.loader[0]) if self.loader else scripts.python_in(program))


class QemuPython(PythonSupport, frozen=True, kw_only=True):
    platform: Platform
    qemu: Argv
    loader: Argv

    def make_startable(self, python: Path, provisioner: Provisioner) -> Path:
        if not is_binary_for(real := python.resolve(), self.platform):
            return python
        script = scripts.python(self.qemu, self.loader, real)
        write = partial(write_atomic, data=script, executable=True)
        return make_python_prefix(real, write, script, provisioner)


class Qemu(RuntimeSource, frozen=True):
    cpu: str | None
    installed: Path | None
    name = "qemu"
    slowdown = 10
    emulated = True

    @property
    def _fetched(self) -> Bundle:
        bundle = create_host_bundle("QEMU", self.platform.release, "qemu-user-static")
        return replace(bundle, post_unpack=partial(_finish, bundle), revision=" ".join(_PROCESSORS))

    @property
    def _host_could_run_them(self) -> bool:
        """Then a handler for the cell's programs would take the host's too, and QEMU itself."""
        return self.platform.arch == machine.detect_host().arch and bool(self.cpu)

    def bundles(self) -> list[Bundle]:
        root = [sysroot.bundle(self.platform)] if self.platform != machine.detect_host() else []
        return root if self.installed else [self._fetched, *root]

    @property
    def start(self) -> str:
        if self._host_could_run_them:
            return "a loader that calls QEMU, which they are linked with"
        return namespaces.way_to_start()

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        platform = self.platform
        (qemu, origin) = self._program(provisioner)
        root = (
            provisioner.fetch_bundle(sysroot.bundle(platform))
            if platform != machine.detect_host()
            else None
        )
        # Python goes without -L where it can, which would also redirect files that its tests open.
        for_python = qemu
        for_programs = [*qemu, "-L", root or ""]
        view = MachineView()
        shims = lookalikes.uname(platform)
        interpreter = ""
        if self.cpu:
            model = cpu_model.prepare(qemu, platform, root, compilers, provisioner)
            for_programs = model.qemu
            interpreter = model.interpreter if self._host_could_run_them else ""
            if namespaces.can_replace_cpuinfo():
                view = MachineView(files=((str(model.cpuinfo), namespaces.CPUINFO),))
            else:
                for_python = model.qemu
                shims = shims | lookalikes.cpuinfo_readers(model.cpuinfo)
        texts = {
            "run": scripts.run(for_programs, platform),
            "handler": scripts.handler(for_programs),
        }
        folder = provisioner.ensure_scripts("run", texts)
        store = make_empty_folder(work / "programs")
        adapter = None
        if interpreter or namespaces.why_no_binfmt():
            write_atomic(store / "launch", scripts.launch(for_programs, store), executable=True)
            adapter = ProgramAdapter(
                loader=interpreter,
                launch_script=str(store / "launch"),
                refused_flags=_REFUSED_FLAGS if self.cpu and platform.bits == 64 else (),
            )
        else:
            view = view._replace(handlers=(namespaces.handler(platform, folder / "handler"),))
        folders = tree.list_library_folders(root, platform) if root else ()
        loader = native32.through_loader(root, platform) if root else ()
        runtime = QemuRuntime(
            loader=QemuLoader(platform, folders),
            crashes=QemuCrashSupport(Path(for_programs[-1]), loader),
            python=QemuPython(platform=platform, qemu=for_python, loader=loader),
            emulator=folder / "run",
            view=view,
            adapter=adapter,
            store=store,
        )
        return PreparedRuntime(runtime, shims, origin)

    def _program(self, provisioner: Provisioner) -> tuple[Argv, str]:
        # With the check on, each start would warn of features that concern only kernels.
        options = ["-cpu", f"{self.cpu},check=off"] if self.cpu else []
        if self.installed:
            return [self.installed, *options], "QEMU (host)"
        program = (
            provisioner.fetch_bundle(self._fetched) / f"usr/bin/qemu-{self.platform.qemu}-static"
        )
        return [program, *options], f"QEMU {provisioner.get_version(self._fetched)} (Debian)"


def _finish(bundle: Bundle, folder: Path, launcher: Launcher) -> None:
    """The package has 10 MB for each of over thirty processors."""
    for program in list(folder.glob("usr/bin/qemu-*")):
        if program.name.split("-")[1] not in _PROCESSORS:
            program.unlink()
    if bundle.post_unpack:
        bundle.post_unpack(folder, launcher)
