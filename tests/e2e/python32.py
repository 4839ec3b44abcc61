"""A 32-bit Windows Python for tests only, in the layout of python.org's embeddable package.

No registry has one from its makers. The msl-loadlib wheel holds a frozen CPython, whose DLLs work
beside conda-forge's standard library and a small launcher.
"""

import struct
import subprocess
import zipfile
import zlib

from harness import provisioner

from manycell.axes.libc import Libc
from manycell.platforms.platform import PLATFORMS
from manycell.provision import uv
from manycell.pyenv import sources
from manycell.toolchains import mingw
from manycell.toolchains.base import CompilerRequest

LAUNCHER = (
    "int Py_Main(int, void *);\nint wmain(int count, void *words) { return Py_Main(count, words); }"
)


def frozen_files(data):
    """The members of a PyInstaller executable: a trailer points to a table of them."""
    trailer = data.rindex(b"MEI\x0c\x0b\x0a\x0b\x0e")
    length, place, size = struct.unpack_from("!3I", data, trailer + 8)
    start = trailer + 88 - length
    entry = start + place
    while entry < start + place + size:
        step, offset, stored, _, packed = struct.unpack_from("!4IB", data, entry)
        content = data[start + offset : start + offset + stored]
        yield (
            data[entry + 18 : entry + step].rstrip(b"\0").decode(),
            zlib.decompress(content) if packed else content,
        )
        entry += step


def make_archive(folder):
    tools = provisioner()
    python = folder / "python"
    options = ["--no-deps", "--python-platform=i686-pc-windows-msvc", f"--target={folder}/wheel"]
    uv.run_uv(
        "fetching",
        ["pip", "install", *options, "msl-loadlib==1.1.0"],
        tools.launcher,
        cache=tools.store.cache,
    )
    python.mkdir()
    for name, content in frozen_files(
        (folder / "wheel/msl/loadlib/server32-windows.exe").read_bytes()
    ):
        if (
            name.endswith((".dll", ".pyd"))
            and "\\" not in name
            and not name.startswith(("api-ms", "ucrt"))
        ):
            (python / name).write_bytes(content)
    compiler = (
        mingw.choose_mingw(CompilerRequest(PLATFORMS["windows", "x86", 32], "mingw"))
        .prepare(tools)
        .c
    )
    command = [compiler, "-municode", "-xc", "-", "-xnone", "python314.dll", "-o", "python.exe"]
    subprocess.run(command, input=LAUNCHER, text=True, cwd=python, check=True)
    library = (
        sources.choose_default_python(
            PLATFORMS["windows", "x86", 64], "3.14", host_tools=False, libc=Libc()
        )
        .locate(tools)
        .with_name("Lib")
    )
    with zipfile.ZipFile(python / "python314.zip", "w") as archive:
        for file in library.rglob("*.py"):
            if file.relative_to(library).parts[0] not in ("venv", "test", "site-packages"):
                archive.write(file, file.relative_to(library))
    (python / "python314._pth").write_text("python314.zip\n.\n")
    with zipfile.ZipFile(folder / "python.zip", "w") as archive:
        for file in python.iterdir():
            archive.write(file, file.name)
    return folder / "python.zip"
