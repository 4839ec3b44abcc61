"""The files that make a `cpu` cell look like its model, and keep it off the real processor."""

from pathlib import Path

from msgspec import Struct

from manycell.artifacts import elf
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import namespaces
from manycell.runtimes.qemu import scripts
from manycell.runtimes.qemu.cpuinfo import format_cpuinfo
from manycell.system.files import write_atomic
from manycell.system.keys import compute_sha256
from manycell.system.process import Argv, Launcher, environment
from manycell.toolchains.base import Compilers

_ENTER_SOURCE = Path(__file__).with_name("enter.c")
_CPUID_SOURCE = Path(__file__).with_name("cpuid.c")
# enter.c takes the place of a dynamic loader, so it must do without a C library.
_ENTER_FLAGS = ("-O1", "-nostdlib", "-shared", "-fPIC", "-fno-stack-protector", "-Wl,-e,start")


class CpuModel(Struct, frozen=True):
    """A folder of the cache with the files for one CPU model."""

    folder: Path
    bare_qemu: Argv
    """The command for QEMU, without the option that shows it the files of this folder."""

    @property
    def cpuinfo(self) -> Path:
        """The file to show as /proc/cpuinfo."""
        return self.folder / "cpuinfo"

    @property
    def root(self) -> Path:
        """The folder whose files hide the host's of the same name from a program under QEMU."""
        return self.folder / "around/root"

    @property
    def qemu(self) -> list[str | Path]:
        """The command for QEMU with that root."""
        return [*self.bare_qemu, "-L", self.root]

    @property
    def interpreter(self) -> str:
        """The dynamic loader that the cell's programs name, which means two different files.

        The kernel ignores `/..`, and loads enter.c, which starts QEMU. QEMU puts its root before
        the path, and so finds a link to the real loader beside that root.
        """
        return f"/..{self.folder}/enter"


def prepare_cpu_model(
    qemu: Argv,
    platform: Platform,
    sysroot: Path | None,
    compilers: Compilers,
    provisioner: Provisioner,
) -> CpuModel:
    """Return the files for the CPU model that a QEMU command names, and make them if need be."""
    can_mount_cpuinfo = namespaces.can_replace_cpuinfo()
    core_count = machine.count_cores()
    launcher = provisioner.launcher

    def fill_folder(folder: Path) -> None:
        model = CpuModel(folder=folder, bare_qemu=qemu)
        env = compilers.add_to_environment(environment.get_basic_variables())
        _make_root(model, sysroot)
        _compile_helpers(model, compilers.c, env, launcher)
        _link_real_loader(model, platform, sysroot)
        cpuid_output = launcher.check_output(
            "asking the cpu for its features", [*model.qemu, "./cpuid"], env=env, cwd=folder
        )
        cpuinfo = format_cpuinfo(cpuid_output, core_count)
        write_atomic(model.cpuinfo, cpuinfo)
        if not can_mount_cpuinfo:
            write_atomic(model.root / "proc/cpuinfo", cpuinfo)

    inputs = (
        qemu,
        sysroot,
        compilers.key,
        can_mount_cpuinfo,
        core_count,
        [compute_sha256(_ENTER_SOURCE), compute_sha256(_CPUID_SOURCE)],
        scripts.make_handler_script(qemu),
    )
    folder = provisioner.derive_folder("cpu", inputs, fill_folder, version=1)
    return CpuModel(folder=folder, bare_qemu=qemu)


def _make_root(model: CpuModel, sysroot: Path | None) -> None:
    """Make QEMU's root, with links into the sysroot if the cell has one."""
    model.root.mkdir(parents=True)
    if sysroot:
        for name in ("lib", "lib64", "usr"):
            (model.root / name).symlink_to(sysroot / name)


def _compile_helpers(
    model: CpuModel, compiler: Path, env: dict[str, str], launcher: Launcher
) -> None:
    """Make the programs `enter` and `cpuid`, and the script that `enter` starts."""
    handler = model.folder / "handler"
    write_atomic(handler, scripts.make_handler_script(model.qemu), executable=True)
    # As a list of numbers, the path needs no quoting.
    handler_bytes = ",".join(map(str, bytes(handler)))
    commands: list[Argv] = [
        [compiler, *_ENTER_FLAGS, f"-DHANDLER={handler_bytes}", _ENTER_SOURCE, "-o", "enter"],
        [compiler, _CPUID_SOURCE, "-o", "cpuid"],
    ]
    for command in commands:
        launcher.check_output(
            "compiling manycell's helpers for this cpu", command, env=env, cwd=model.folder
        )


def _link_real_loader(model: CpuModel, platform: Platform, sysroot: Path | None) -> None:
    """Put a link to the real dynamic loader where QEMU looks for `model.interpreter`."""
    if sysroot:
        real_loader = str(tree.find_loader(sysroot, platform))
    else:
        real_loader = elf.read_interpreter(model.folder / "cpuid") or ""
    link = Path(f"{model.root.parent}{model.folder}/enter")
    link.parent.mkdir(parents=True)
    link.symlink_to(real_loader)
