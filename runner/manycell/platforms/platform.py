"""An OS, a processor family and a width, and what the tools call that combination."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class _Names(NamedTuple):
    processor: str
    linux_triple: str
    debian: str
    qemu: str


_NAMES = {
    ("x86", 64): _Names("x86_64", "x86_64-linux-gnu", "amd64", "x86_64"),
    ("x86", 32): _Names("i686", "i686-linux-gnu", "i386", "i386"),
    ("arm", 64): _Names("aarch64", "aarch64-linux-gnu", "arm64", "aarch64"),
    ("arm", 32): _Names("armv7l", "arm-linux-gnueabihf", "armhf", "arm"),
    ("s390x", 64): _Names("s390x", "s390x-linux-gnu", "s390x", "s390x"),
}


@dataclass(frozen=True)
class Platform:
    os: str
    arch: str
    bits: int

    @classmethod
    def of(cls, axes: Mapping[str, str]) -> "Platform":
        return cls(axes["os"], axes["arch"], int(axes["bits"]))

    def __str__(self) -> str:
        return f"{self.os}-{self.processor}"

    @property
    def _names(self) -> _Names:
        return _NAMES[self.arch, self.bits]

    @property
    def processor(self) -> str:
        return self._names.processor

    @property
    def triple(self) -> str:
        if self.os == "windows":
            return f"{self.processor}-w64-mingw32"
        if self.os == "macos":
            return f"{self.processor}-apple-darwin"
        return self._names.linux_triple

    @property
    def multiarch(self) -> str:
        """The folder under /usr/lib in Debian's packages for this processor."""
        return self._names.linux_triple.replace("i686", "i386")

    @property
    def debian(self) -> str:
        return self._names.debian

    @property
    def qemu(self) -> str:
        return self._names.qemu

    @property
    def conda(self) -> str:
        system = {"linux": "linux", "windows": "win", "macos": "osx"}[self.os]
        if self.arch == "x86":
            return f"{system}-{self.bits}"
        return f"{system}-{self.processor if self.os == 'linux' else 'arm64'}"

    @property
    def byte_order(self) -> str:
        return "big" if self.arch == "s390x" else "little"

    @property
    def binary_format(self) -> str:
        return {"linux": "ELF", "windows": "PE", "macos": "Mach-O"}[self.os]

    @property
    def exe_suffix(self) -> str:
        return ".exe" if self.os == "windows" else ""

    @property
    def library_suffix(self) -> str:
        return {"linux": ".so", "windows": ".dll", "macos": ".dylib"}[self.os]

    @property
    def shell(self) -> str | None:
        """None where the user's own will do."""
        return "cmd" if self.os == "windows" else None

    @property
    def has_fine_cpu_clock(self) -> bool:
        """Windows counts CPU time in ticks of 16 ms."""
        return self.os != "windows"
