"""Taking the debug sections out of a DLL that MinGW has built."""

import subprocess

import lief
from harness import provisioner

from manycell.artifacts import pe
from manycell.platforms.platform import PLATFORMS
from manycell.toolchains import mingw
from manycell.toolchains.base import CompilerRequest


def test_a_dll_loses_its_debug_sections_and_nothing_else(tmp_path):
    request = CompilerRequest(PLATFORMS["windows", "x86", 32], "mingw")
    compiler = mingw.choose_mingw(request).prepare(provisioner()).c
    dll = tmp_path / "a.dll"
    source = b"int answer(void) { return 42; }"
    subprocess.run([compiler, "-g", "-shared", "-xc", "-", "-o", dll], input=source, check=True)
    before = lief.parse(dll)
    size = dll.stat().st_size
    dll.write_bytes(pe.strip_debug_sections(dll.read_bytes()))
    after = lief.parse(dll)
    assert dll.stat().st_size < size / 2
    contents = [[bytes(part.content) for part in each.sections] for each in (before, after)]
    assert contents[1] == contents[0][: len(contents[1])]
    assert list(after.sections)[-1].name == ".reloc"
    assert "_answer" in {symbol.name for symbol in after.symbols}
    assert [entry.name for entry in after.get_export().entries] == ["answer"]
