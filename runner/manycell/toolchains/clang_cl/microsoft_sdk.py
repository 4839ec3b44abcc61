"""Microsoft's own headers and libraries, in the folder that the setting `windows_sdk` names.

The user makes that folder, and accepts its licence. manycell only reads it.
"""

import re
from pathlib import Path

from msgspec.structs import replace

from manycell.platforms.platform import Platform
from manycell.provision.provisioner import Provisioner
from manycell.system.errors import StageError, Unavailable
from manycell.system.files import read_text
from manycell.toolchains.clang_cl.sdk import OLDEST_CLANG, Sdk, SdkSource

# The first of each is xwin's layout, and the second is Visual Studio's, which msvc-wine keeps.
# The third is that of conda-forge's `msvc-headers-libs` and `winsdk`.
_MSVC_GLOBS = ("crt", "vc/tools/msvc/*", "msvc-*")
_KIT_GLOBS = ("sdk", "windows kits/10", "kits/10", "winsdk-*")
_KIT_HEADER_PARTS = ("ucrt", "shared", "um", "winrt", "cppwinrt")
_LIBRARY_FOLDER_NAMES = {32: ("x86",), 64: ("x64", "x86_64")}

_MINOR_VERSION = re.compile(r"#define\s+_VC_CRT_MINOR_VERSION\s+(\d+)")
# The STL refuses an older clang with `#if __clang_major__ < 19`, which an error follows.
_OLDEST_CLANG_OF_STL = re.compile(r"#if __clang_major__ < (\d+)\s+(?:_EMIT_STL_ERROR|#error)")


class MicrosoftSdk(SdkSource, frozen=True):
    """An SDK that needs no download."""

    sdk: Sdk
    oldest_clang_of_stl: int

    @property
    def oldest_clang(self) -> int:
        return max(OLDEST_CLANG, self.oldest_clang_of_stl)

    def prepare(self, llvm: Path, provisioner: Provisioner) -> Sdk:
        return self.sdk


def locate_microsoft_sdk(folder: Path, platform: Platform) -> MicrosoftSdk:
    """Return the newest toolset and the newest Windows SDK in a folder."""
    if not folder.is_dir():
        raise StageError(f"there is no folder {folder}. Correct `windows_sdk`, or remove it")
    msvc_headers = _find_headers(folder, _MSVC_GLOBS, "include/vcruntime.h").parent
    ucrt_header = _find_headers(
        folder, _KIT_GLOBS, "include/ucrt/stdio.h", "include/*/ucrt/stdio.h"
    )
    kit_headers = ucrt_header.parents[1]
    header_folders = [msvc_headers]
    for part in _KIT_HEADER_PARTS:
        header_folders += _glob_any_case(kit_headers, part)

    sdk = Sdk(
        platform=platform,
        origin="Microsoft's, from `windows_sdk`",
        header_folders=tuple(header_folders),
        library_folders=_list_library_folders(msvc_headers, kit_headers, platform),
        # Only Visual Studio has the DLLs for it.
        lacks_debug_runtime=True,
    )
    minor_version = _search_header(msvc_headers / "crtversion.h", _MINOR_VERSION)
    if minor_version:
        sdk = replace(sdk, msvc_version=f"19.{minor_version}")
    oldest_clang = _search_header(msvc_headers / "yvals_core.h", _OLDEST_CLANG_OF_STL)
    return MicrosoftSdk(platform=platform, sdk=sdk, oldest_clang_of_stl=oldest_clang)


def _find_headers(folder: Path, globs: tuple[str, ...], *endings: str) -> Path:
    """Return the newest version of a header that shows where the others are."""
    found = []
    for start in globs:
        for ending in endings:
            found += _glob_any_case(folder, f"{start}/{ending}")
    if not found:
        raise StageError(
            f"{folder} has no {Path(endings[0]).name} where xwin or msvc-wine would put it. Set "
            "`windows_sdk` to the folder that was given to `xwin splat --output` or to `--dest`"
        )
    return max(found, key=lambda path: list(map(int, re.findall(r"\d+", str(path)))))


def _list_library_folders(
    msvc_headers: Path, kit_headers: Path, platform: Platform
) -> tuple[Path, ...]:
    kit = kit_headers.parent
    kit_libraries = "lib"
    if kit_headers.name.lower() != "include":
        # Each version of the SDK has a folder of its own.
        kit = kit.parent
        kit_libraries += f"/{kit_headers.name}"
    folders = []
    for top, start in (
        (msvc_headers.parent, "lib"),
        (kit, f"{kit_libraries}/ucrt"),
        (kit, f"{kit_libraries}/um"),
    ):
        found = []
        for name in _LIBRARY_FOLDER_NAMES[platform.bits]:
            found += _glob_any_case(top, f"{start}/{name}")
        if not found:
            raise Unavailable(
                f"`windows_sdk` has no {platform.bits}-bit libraries in {top / start}; make it "
                "again with them, as `xwin --arch x86,x86_64` does"
            )
        folders.append(found[0])
    return tuple(folders)


def _glob_any_case(folder: Path, pattern: str) -> list[Path]:
    """Return the matches of a pattern in lower case, and of those that are one file only one."""
    any_case = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)
    return list({path.resolve(): path for path in sorted(folder.glob(any_case))}.values())


def _search_header(header: Path, pattern: re.Pattern[str]) -> int:
    """Return the number that a pattern finds in a header, or 0."""
    match = pattern.search(read_text(header)) if header.exists() else None
    return int(match[1]) if match else 0
