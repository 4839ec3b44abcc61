"""What makes a `cpu` cell look like its model, and keeps its programs off the real processor."""

import re
from pathlib import Path

from msgspec import Struct

from manycell.artifacts import elf
from manycell.host import machine
from manycell.platforms.platform import Platform
from manycell.provision.debian import tree
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import namespaces
from manycell.runtimes.qemu import scripts
from manycell.system.files import write_atomic
from manycell.system.keys import compute_sha256
from manycell.system.process import Argv, environment
from manycell.toolchains.base import Compilers

_HERE = Path(__file__).parent
_BARE = ("-O1", "-nostdlib", "-shared", "-fPIC", "-fno-stack-protector", "-Wl,-e,start")
# Linux's name for each bit, from the lowest, of the registers in the order that cpuid.c prints.
_FLAGS = (
    "fpu vme de pse tsc msr pae mce cx8 apic - sep mtrr pge mca cmov pat pse36 pn clflush - dts "
    "acpi mmx fxsr sse sse2 ss ht",
    "pni pclmulqdq - monitor - vmx - - - ssse3 - - fma cx16 - - - pcid - sse4_1 sse4_2 x2apic "
    "movbe popcnt - aes xsave - avx f16c rdrand hypervisor",
    "fsgsbase - - bmi1 hle avx2 - smep bmi2 erms invpcid rtm - - mpx - avx512f avx512dq rdseed adx "
    "smap avx512ifma - clflushopt clwb - avx512pf avx512er avx512cd sha_ni avx512bw avx512vl",
    "- avx512vbmi umip pku - - avx512_vbmi2 - gfni vaes vpclmulqdq",
    "- - - - - - - - - - - syscall - - - - - - - - nx - mmxext - - fxsr_opt pdpe1gb rdtscp - lm "
    "3dnowext 3dnow",
    "lahf_lm - svm - cr8_legacy abm sse4a misalignsse 3dnowprefetch - - xop - - - - fma4",
)


class CpuModel(Struct, frozen=True):
    folder: Path
    plain: Argv
    """QEMU, without the option that shows it the files of this folder."""

    @property
    def cpuinfo(self) -> Path:
        return self.folder / "cpuinfo"

    @property
    def root(self) -> Path:
        """A file in here hides the host's of that name from a program under QEMU."""
        return self.folder / "around/root"

    @property
    def qemu(self) -> list[str | Path]:
        return [*self.plain, "-L", self.root]

    @property
    def interpreter(self) -> str:
        """For the kernel this is enter.c. For QEMU it is the real loader, beside the root."""
        return f"/..{self.folder}/enter"


def prepare(
    qemu: Argv,
    platform: Platform,
    sysroot: Path | None,
    compilers: Compilers,
    provisioner: Provisioner,
) -> CpuModel:
    in_place = namespaces.can_replace_cpuinfo()

    def make(folder: Path) -> None:
        model = CpuModel(folder, qemu)
        env = compilers.added_to(environment.get_basic_variables())

        def run(what: str, *command: str | Path) -> str:
            return provisioner.launcher.check_output(what, command, env=env, cwd=folder)

        model.root.mkdir(parents=True)
        for name in ("lib", "lib64", "usr") if sysroot else ():
            (model.root / name).symlink_to(f"{sysroot}/{name}")
        write_atomic(folder / "handler", scripts.handler(model.qemu), executable=True)
        spelt = ",".join(map(str, bytes(folder / "handler")))
        what = "compiling manycell's helpers for this cpu"
        run(what, compilers.c, *_BARE, f"-DHANDLER={spelt}", _HERE / "enter.c", "-o", "enter")
        run(what, compilers.c, _HERE / "cpuid.c", "-o", "cpuid")
        link = Path(f"{model.root.parent}{folder}/enter")
        link.parent.mkdir(parents=True)
        link.symlink_to(
            tree.find_loader(sysroot, platform)
            if sysroot
            else elf.read_interpreter(folder / "cpuid") or ""
        )
        text = cpuinfo(
            run("asking the cpu for its features", *model.qemu, "./cpuid"), machine.count_cores()
        )
        for file in [model.cpuinfo, *([] if in_place else [model.root / "proc/cpuinfo"])]:
            write_atomic(file, text)

    sources = [compute_sha256(_HERE / name) for name in ("enter.c", "cpuid.c")]
    inputs = (
        qemu,
        sysroot,
        compilers.key,
        in_place,
        machine.count_cores(),
        sources,
        scripts.handler(qemu),
    )
    return CpuModel(provisioner.derive_folder("cpu", inputs, make, version=1), qemu)


def cpuinfo(answer: str, cores: int) -> str:
    """As Linux would write it, from what cpuid.c has printed."""
    vendor, name, numbers = answer.splitlines()[-3:]
    signature, *registers = (int(word, 16) for word in numbers.split())
    flags = [
        flag
        for register, names in zip(registers, _FLAGS, strict=True)
        for bit, flag in enumerate(names.split())
        if register >> bit & 1 and flag != "-"
    ]
    fields = {
        "vendor_id": vendor,
        "cpu family": (signature >> 8 & 15) + (signature >> 20 & 255),
        "model": signature >> 4 & 15 | signature >> 12 & 240,
        "model name": re.sub(" +", " ", name.strip()),
        "stepping": signature & 15,
        "cpu MHz": "2000.000",
        "physical id": 0,
        "siblings": cores,
        "cpu cores": cores,
        "flags": " ".join(flags),
    }
    each = ({"processor": number, **fields, "core id": number} for number in range(cores))
    return "".join(
        "".join(f"{key}\t: {value}\n" for key, value in one.items()) + "\n" for one in each
    )
