"""The runtime that starts Linux programs under QEMU's user-mode emulation."""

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
from manycell.runtimes.qemu import scripts
from manycell.runtimes.qemu.cpu_model import CpuModel, prepare_cpu_model
from manycell.system.files import make_empty_folder, write_atomic
from manycell.system.process import Argv, Launcher, MachineView
from manycell.toolchains import sysroot
from manycell.toolchains.base import Compilers

_EMULATED_PROCESSORS = sorted({platform.qemu for platform in PLATFORMS.values() if platform.qemu})
# The shadow memory of these sanitizers would make QEMU take all of the machine's memory.
_REFUSED_FLAGS = tuple(
    (flag, f"{flag} cannot run under QEMU. Leave it out of `cpu` cells")
    for flag in ("-fsanitize=address", "-fsanitize=thread", "-fsanitize=memory")
)


class QemuRuntime(Runtime, frozen=True, kw_only=True):
    """The runtime whose `emulator` starts QEMU."""

    program_store: Path
    """The cell's folder in which the scripts keep the files that QEMU loads."""

    def make_variables(self, env: Mapping[str, str]) -> dict[str, str]:
        return super().make_variables(env) | {scripts.STORE_VARIABLE: str(self.program_store)}


class QemuLoader(Loader, frozen=True):
    """The dynamic loader of a program under QEMU."""

    def _spell_preload(self, names: str) -> dict[str, str]:
        # The shell that starts QEMU must not get the target's libraries.
        return {"QEMU_SET_ENV": f"LD_PRELOAD={names}"}


class QemuCrashSupport(CrashSupport, frozen=True):
    """The support for debugging a program through the gdb server in QEMU."""

    root: Path
    """The folder in which QEMU first looks for a file that a program opens."""
    loader_command: Argv
    """The command for the sysroot's dynamic loader. It is empty if there is no sysroot."""

    def make_gdb_stub(self, program: Path, socket: Path) -> GdbStub:
        # The program's children must not wait for a debugger too.
        env = {"QEMU_GDB": str(socket), "QEMU_UNSET_ENV": "QEMU_GDB"}
        if magic.is_compiled(program):
            return GdbStub(env=env, loaded=program, root=self.root)

        # The program is a Python's script, which has QEMU load another file. With a store, that
        # file would go by /proc/self/fd/N, and gdb would read a pipe of its own.
        env[scripts.STORE_VARIABLE] = ""
        if self.loader_command:
            return GdbStub(env=env, loaded=Path(self.loader_command[0]))
        return GdbStub(env=env, loaded=scripts.read_real_python(program))


class QemuPython(PythonSupport, frozen=True, kw_only=True):
    """The support for a target's Python, which gets a script that starts it under QEMU."""

    platform: Platform
    qemu: Argv
    loader_command: Argv
    """The command for the sysroot's dynamic loader. It is empty if there is no sysroot."""

    def make_startable(self, python: Path, provisioner: Provisioner) -> Path:
        real_python = python.resolve()
        if not is_binary_for(real_python, self.platform):
            return python
        script = scripts.make_python_script(self.qemu, self.loader_command, real_python)
        write_script = partial(write_atomic, data=script, executable=True)
        return make_python_prefix(real_python, write_script, script, provisioner)


class QemuSource(RuntimeSource, frozen=True):
    """The source of QEMU and, for another platform than the host's, of a sysroot."""

    cpu: str | None
    """The CPU model to emulate, if the cell names one."""
    installed: Path | None
    """The host's QEMU. Without one, Debian's is fetched."""

    name = "qemu"
    slowdown = 10
    is_emulated = True

    @property
    def _needs_sysroot(self) -> bool:
        return self.platform != machine.detect_host()

    @property
    def _could_run_natively(self) -> bool:
        """Whether the real processor would accept the cell's programs.

        Then a rule in binfmt_misc would take the host's programs too, and QEMU itself.
        """
        return bool(self.cpu) and self.platform.arch == machine.detect_host().arch

    def list_bundles(self) -> list[Bundle]:
        bundles = []
        if not self.installed:
            bundles.append(make_qemu_bundle(self.platform.release))
        if self._needs_sysroot:
            bundles.append(sysroot.make_sysroot_bundle(self.platform))
        return bundles

    @property
    def start_description(self) -> str:
        if self._could_run_natively:
            return "a loader that calls QEMU, which they are linked with"
        return namespaces.describe_program_start()

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        platform = self.platform
        bare_qemu = self._fetch_qemu(provisioner)
        root = None
        library_folders: tuple[Path, ...] = ()
        loader_command: Argv = ()
        if self._needs_sysroot:
            root = provisioner.fetch_bundle(sysroot.make_sysroot_bundle(platform))
            library_folders = tree.list_library_folders(root, platform)
            loader_command = native32.make_loader_command(root, platform)

        model = None
        if self.cpu:
            model = prepare_cpu_model(bare_qemu, platform, root, compilers, provisioner)
        qemu_root = model.root if model else root
        assert qemu_root, "a cell of the host's own platform gets QEMU only for a CPU model"
        qemu = [*bare_qemu, "-L", qemu_root]

        # Python goes without -L where it can, which would also redirect files that its tests open.
        qemu_for_python = bare_qemu
        view = MachineView()
        path_scripts = lookalikes.make_uname_scripts(platform)
        if model and namespaces.can_replace_cpuinfo():
            view = MachineView(files=((str(model.cpuinfo), namespaces.CPUINFO_PATH),))
        elif model:
            qemu_for_python = qemu
            path_scripts |= lookalikes.make_cpuinfo_reader_scripts(model.cpuinfo)

        script_texts = {
            "run": scripts.make_emulator_script(qemu, platform),
            "handler": scripts.make_handler_script(qemu),
        }
        script_folder = provisioner.ensure_scripts("run", script_texts)
        program_store = make_empty_folder(work / "programs")
        adapter = None
        if self._could_run_natively or namespaces.explain_missing_binfmt():
            adapter = self._make_adapter(qemu, model, program_store)
        else:
            rule = namespaces.make_binfmt_rule(platform, script_folder / "handler")
            view = view._replace(handlers=(rule,))

        runtime = QemuRuntime(
            loader=QemuLoader(platform=platform, system_folders=library_folders),
            crashes=QemuCrashSupport(root=qemu_root, loader_command=loader_command),
            python=QemuPython(
                platform=platform, qemu=qemu_for_python, loader_command=loader_command
            ),
            emulator=script_folder / "run",
            view=view,
            adapter=adapter,
            program_store=program_store,
        )
        origin = self._describe_origin(provisioner)
        return PreparedRuntime(runtime=runtime, lookalikes=path_scripts, emulator_origin=origin)

    def _fetch_qemu(self, provisioner: Provisioner) -> Argv:
        """Return the command that starts QEMU as the cell's processor."""
        program = self.installed
        if not program:
            folder = provisioner.fetch_bundle(make_qemu_bundle(self.platform.release))
            program = folder / f"usr/bin/qemu-{self.platform.qemu}-static"
        if not self.cpu:
            return [program]
        # With the check on, each start would warn of features that concern only kernels.
        return [program, "-cpu", f"{self.cpu},check=off"]

    def _describe_origin(self, provisioner: Provisioner) -> str:
        if self.installed:
            return "QEMU (host)"
        version = provisioner.get_version(make_qemu_bundle(self.platform.release))
        return f"QEMU {version} (Debian)"

    def _make_adapter(
        self, qemu: Argv, model: CpuModel | None, program_store: Path
    ) -> ProgramAdapter:
        """Write the launch script, and return what makes programs start without binfmt_misc."""
        launch_script = program_store / "launch"
        text = scripts.make_launch_script(qemu, program_store)
        write_atomic(launch_script, text, executable=True)
        return ProgramAdapter(
            loader=model.interpreter if model and self._could_run_natively else "",
            launch_script=str(launch_script),
            refused_flags=_REFUSED_FLAGS if model and self.platform.bits == 64 else (),
        )


def make_qemu_bundle(release: str, package: str = "qemu-user-static") -> Bundle:
    """Return one of Debian's packages of QEMU, for the processors that a cell can have."""
    bundle = create_host_bundle("QEMU", release, package)

    def finish_qemu(folder: Path, launcher: Launcher) -> None:
        _remove_unused_emulators(folder)
        if bundle.post_unpack:
            bundle.post_unpack(folder, launcher)

    return replace(bundle, post_unpack=finish_qemu, revision=" ".join(_EMULATED_PROCESSORS))


def _remove_unused_emulators(folder: Path) -> None:
    """Remove the programs that no platform needs. Each of over thirty processors takes 10 MB."""
    for program in list(folder.glob("usr/bin/qemu-*")):
        processor = program.name.split("-")[1]
        if processor not in _EMULATED_PROCESSORS:
            program.unlink()
