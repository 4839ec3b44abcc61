"""The runtime that starts Windows programs under Wine."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from manycell.driver.orders import ProgramAdapter
from manycell.provision.bundle import Bundle
from manycell.provision.provisioner import Provisioner
from manycell.runtimes import lookalikes, namespaces, native32
from manycell.runtimes.base import PreparedRuntime, Runtime, RuntimeSource
from manycell.runtimes.loader import Loader
from manycell.runtimes.python import PythonSupport
from manycell.runtimes.wine import cell_folder, exec_hook
from manycell.runtimes.wine.crashes import WineCrashSupport
from manycell.runtimes.wine.installation import WineInstallation, make_wine_bundle
from manycell.runtimes.wine.missing_dlls import build_missing_dlls
from manycell.system.errors import StageError
from manycell.system.process import UNCHANGED_VIEW, Launcher, MachineView, environment
from manycell.system.scripts import make_wrapper_script
from manycell.toolchains.base import Compilers
from manycell.toolchains.microsoft_runtime import RUNTIME_BUNDLE, RUNTIME_DLLS

_WINE_FOLDER = "wine"
SYSTEM_FOLDER = Path(_WINE_FOLDER, "prefix/drive_c/windows")
"""The prefix's C:\\windows, relative to the cell's folder."""
_WAKE_TIMEOUT_SECONDS = 120
_WAKE_POLL_SECONDS = 0.02
# Wine 8 aborts in this function, which shutil uses from Python 3.12 on if it is there.
_PYTHON_STARTUP_FIX = "import _winapi; vars(_winapi).pop('CopyFile2', None)"


def spell_for_wine(path: Path) -> str:
    """Return an absolute path of the host as a Windows path on Wine's drive Z."""
    return "Z:" + str(path).replace("/", "\\")


def is_wine_file(file: Path) -> bool:
    """Return whether a path, relative to the cell's folder, is one of Wine's own files.

    Within the prefix, tests write only to the user's folder.
    """
    return file.parts[0] == _WINE_FOLDER and "users" not in file.parts


class WineLoader(Loader, frozen=True):
    """Wine's loader of DLLs."""

    def add_folders(self, env: dict[str, str], folders: Iterable[Path]) -> None:
        environment.prepend_to_search_path(env, "WINEPATH", map(spell_for_wine, folders), ";")

    def has_library(self, name: str) -> bool:
        # Wine has this DLL, and Windows does not.
        if name.lower() == "zlib1.dll":
            return False
        return super().has_library(name)


class WineRuntime(Runtime, frozen=True, kw_only=True):
    """The runtime whose `emulator` starts Wine in the cell's own prefix."""

    folder: Path
    """The cell's folder for Wine, with the prefix and the scripts."""
    first_prefix: Path
    """The prefix in the cache, of which each cell has a clone."""
    build_dll_folders: tuple[Path, ...] = ()
    """The folders with the DLLs that a program needs when the build starts it."""
    hook: Path | None = None
    """The library with which the host's programs start Wine, for want of binfmt_misc."""

    needs_pipes = True
    has_own_programs = True

    def spell_path(self, path: Path) -> str:
        return spell_for_wine(path)

    def make_variables(self, env: Mapping[str, str]) -> dict[str, str]:
        entries = [spell_for_wine(folder) for folder in self.build_dll_folders]
        if env.get("WINEPATH"):
            entries.insert(0, env["WINEPATH"])
        return super().make_variables(env) | {"WINEPATH": ";".join(entries)}

    def make_script_environment(self, env: Mapping[str, str]) -> dict[str, str]:
        script_env = dict(env)
        if self.hook:
            exec_hook.add_hook_variables(script_env, self.hook)
        return script_env

    def reset_home(self) -> None:
        cell_folder.reset_user_files(self.folder / "prefix", self.first_prefix)

    @contextmanager
    def keep_awake(self, launcher: Launcher, env: Mapping[str, str]) -> Iterator[None]:
        ready_file = self.folder / "awake"
        ready_file.unlink(missing_ok=True)
        # From inside one namespace, the server could not reach the processes of another.
        host_launcher = launcher.with_view(UNCHANGED_VIEW)
        with host_launcher.start([self.folder / "stay-awake"], env=env, cwd=self.folder) as process:
            while not ready_file.exists():
                has_ended = process.wait(_WAKE_POLL_SECONDS)
                if has_ended or process.seconds > _WAKE_TIMEOUT_SECONDS:
                    raise StageError("Wine does not start. Try --recreate", process.finish().output)
            yield


class WineSource(RuntimeSource, frozen=True):
    """The source of Wine, which is always Debian's and never the host's."""

    name = "wine"
    slowdown = 3
    required_host_programs = ("sleep",)

    @property
    def _has_microsofts_runtime(self) -> bool:
        return self.platform.conda == RUNTIME_BUNDLE.platform

    def list_bundles(self) -> list[Bundle]:
        bundles = [make_wine_bundle(self.platform)]
        if self._has_microsofts_runtime:
            bundles.append(RUNTIME_BUNDLE)
        if namespaces.explain_missing_binfmt():
            bundles.append(exec_hook.make_compiler_bundle(self.platform.release))
        return bundles

    @property
    def start_description(self) -> str:
        return namespaces.describe_program_start()

    def prepare(
        self, provisioner: Provisioner, work: Path, compilers: Compilers
    ) -> PreparedRuntime:
        platform = self.platform
        bundle = make_wine_bundle(platform)
        wine = WineInstallation(root=provisioner.fetch_bundle(bundle), bits=platform.bits)
        if platform.bits == 32:
            native32.check_kernel_runs_32_bit(wine.dynamic_loader)
        first_prefix = _ensure_first_prefix(wine, provisioner)
        extra_dlls = build_missing_dlls(
            wine, compilers.without_cell_changes, not self._has_microsofts_runtime, provisioner
        )
        system_dlls = sorted(extra_dlls.glob("*.dll"))
        system_folders = [wine.dll_folder, extra_dlls]
        ucrt_origin = "Wine"
        if self._has_microsofts_runtime:
            microsoft_folder = provisioner.fetch_bundle(RUNTIME_BUNDLE)
            system_dlls += [microsoft_folder / f"{name}.dll" for name in RUNTIME_DLLS]
            system_folders.append(microsoft_folder)
            ucrt_origin = "Microsoft"
        folder = work / _WINE_FOLDER
        cell_folder.ensure_cell_folder(folder, platform, wine, first_prefix, system_dlls)

        emulator = folder / "run"
        handler = folder / "handler"
        cell_dlls = work / "dlls"
        view = UNCHANGED_VIEW
        hook = None
        if namespaces.explain_missing_binfmt():
            # The loader would split the project's path at a colon.
            link = provisioner.link_folder(folder, owner=(work, _WINE_FOLDER))
            hook = exec_hook.ensure_hook(link / "hook", handler, platform.release, provisioner)
        else:
            view = MachineView(handlers=(namespaces.make_binfmt_rule(platform, handler),))
        adapter = ProgramAdapter(wine_script=str(handler), dll_folder=str(cell_dlls))
        runtime = WineRuntime(
            loader=WineLoader(platform=platform, system_folders=tuple(system_folders)),
            crashes=WineCrashSupport(),
            python=PythonSupport(startup_fix=_PYTHON_STARTUP_FIX),
            emulator=emulator,
            view=view,
            adapter=adapter,
            folder=folder,
            first_prefix=first_prefix,
            build_dll_folders=(cell_dlls, *compilers.libraries),
            hook=hook,
        )
        return PreparedRuntime(
            runtime=runtime,
            lookalikes=lookalikes.make_uname_scripts(platform) | _make_wine_commands(emulator),
            emulator_origin=f"Wine {provisioner.get_version(bundle)} (Debian)",
            ucrt_origin=ucrt_origin,
        )


def _ensure_first_prefix(wine: WineInstallation, provisioner: Provisioner) -> Path:
    """Return the prefix in the cache that each cell clones, and have Wine make it if need be."""
    create_prefix = partial(wine.create_prefix, launcher=provisioner.launcher)
    return provisioner.derive_folder("wine", wine, create_prefix, version=1) / "prefix"


def _make_wine_commands(emulator: Path) -> dict[str, str]:
    """Return scripts for the commands that projects which know of cross builds look for on PATH."""
    return {
        "wine": make_wrapper_script([emulator]),
        "wine64": make_wrapper_script([emulator]),
        "winepath": make_wrapper_script([emulator, "winepath"]),
    }
