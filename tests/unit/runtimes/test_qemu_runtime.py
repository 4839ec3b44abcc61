"""Setting QEMU up for a cell, with and without the kernel's namespaces."""

from pathlib import Path

import pytest

from manycell.host import machine
from manycell.platforms.platform import PLATFORMS
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.runtimes import namespaces
from manycell.runtimes.qemu import runtime as qemu_runtime
from manycell.runtimes.qemu import scripts
from manycell.runtimes.qemu.cpu_model import CpuModel
from manycell.runtimes.qemu.runtime import QemuCrashSupport, QemuSource
from manycell.system.process import Launcher

LINUX = PLATFORMS["linux", "x86", 64]
LINUX_32 = PLATFORMS["linux", "x86", 32]
S390X = PLATFORMS["linux", "s390x", 64]
QEMU = Path("/qemu")
NEHALEM = [QEMU, "-cpu", "Nehalem,check=off"]


@pytest.fixture
def prepare(monkeypatch, tmp_path):
    """A function that prepares a runtime whose sysroot is /sysroot and whose CPU model is /model."""
    monkeypatch.setattr(machine, "detect_host", lambda: LINUX)
    monkeypatch.setattr(Provisioner, "fetch_bundle", lambda self, bundle: Path("/sysroot"))
    monkeypatch.setattr(tree, "list_library_folders", lambda root, platform: (root / "lib",))
    monkeypatch.setattr(tree, "find_loader", lambda root, platform: root / "ld.so")
    monkeypatch.setattr(
        qemu_runtime, "prepare_cpu_model", lambda qemu, *_: CpuModel(Path("/model"), qemu)
    )

    def prepare_runtime(platform, cpu=None, has_namespaces=True):
        refusal = None if has_namespaces else "the kernel refuses"
        monkeypatch.setattr(namespaces, "_explain_refusal", lambda view: refusal)
        source = QemuSource(platform=platform, cpu=cpu, installed=QEMU)
        provisioner = Provisioner(Store(tmp_path / "cache"), Launcher())
        return source.prepare(provisioner, tmp_path / "work", compilers=None)

    return prepare_runtime


def test_with_binfmt_misc_the_kernel_starts_foreign_programs(prepare):
    prepared = prepare(S390X)
    runtime = prepared.runtime
    handler = runtime.emulator.with_name("handler")
    assert runtime.view.handlers == (namespaces.make_binfmt_rule(S390X, handler),)
    assert runtime.adapter is None
    assert ':-/qemu}\nexec "$mc_qemu" -L /sysroot -0 ' in handler.read_text()
    assert runtime.loader.system_folders == (Path("/sysroot/lib"),)
    assert set(prepared.lookalikes) == {"uname", "arch"}
    assert prepared.emulator_origin == "QEMU (host)"


def test_without_binfmt_misc_foreign_programs_become_launchers(prepare, tmp_path):
    runtime = prepare(S390X, has_namespaces=False).runtime
    assert runtime.view.handlers == ()
    assert runtime.adapter.launch_script == str(tmp_path / "work/programs/launch")
    assert runtime.adapter.loader == ""
    assert runtime.make_variables({})["MANYCELL_PROGRAMS"] == str(tmp_path / "work/programs")


def test_a_cpu_cell_names_the_loader_that_starts_qemu_and_is_shown_its_cpuinfo(prepare):
    prepared = prepare(LINUX, "Nehalem")
    runtime = prepared.runtime
    assert runtime.adapter.loader == "/../model/enter"
    assert runtime.view.handlers == ()
    assert runtime.view.files == (("/model/cpuinfo", "/proc/cpuinfo"),)
    assert runtime.python.qemu == NEHALEM
    assert prepared.lookalikes == {}


def test_without_namespaces_qemu_and_the_text_tools_show_the_cpuinfo(prepare):
    prepared = prepare(LINUX, "Nehalem", has_namespaces=False)
    assert prepared.runtime.view.files == ()
    assert prepared.runtime.python.qemu == [*NEHALEM, "-L", Path("/model/around/root")]
    assert "/model/cpuinfo" in prepared.lookalikes["grep"]


@pytest.mark.parametrize(("platform", "is_refused"), [(LINUX, True), (LINUX_32, False)])
def test_only_a_64_bit_cpu_cell_refuses_the_address_sanitizer(prepare, platform, is_refused):
    refused = dict(prepare(platform, "Nehalem").runtime.adapter.refused_flags)
    assert ("-fsanitize=address" in refused) == is_refused


@pytest.mark.parametrize(("loader_command", "loaded"), [([], "/python"), (["/ld.so"], "/ld.so")])
def test_gdb_is_told_the_file_that_a_pythons_script_loads(tmp_path, loader_command, loaded):
    script = tmp_path / "python3"
    script.write_text(scripts.make_python_script([QEMU], loader_command, Path("/python")))
    crashes = QemuCrashSupport(root=Path("/sysroot"), loader_command=loader_command)
    stub = crashes.make_gdb_stub(script, Path("/socket"))
    assert stub.loaded == Path(loaded)
    assert stub.env == {
        "QEMU_GDB": "/socket",
        "QEMU_UNSET_ENV": "QEMU_GDB",
        "MANYCELL_PROGRAMS": "",
    }
