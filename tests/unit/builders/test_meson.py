from pathlib import Path

import pytest
from samples import plan_in

from manycell.builders import meson
from manycell.builders.environment import BuildEnvironment
from manycell.config.settings import BuildSettings
from manycell.platforms.platform import PLATFORMS
from manycell.provision.native_deps import SearchPaths
from manycell.runtimes.base import Runtime, make_native_runtime
from manycell.runtimes.loader import Loader
from manycell.toolchains import dialects
from manycell.toolchains.base import Compilers

NARROW = PLATFORMS["windows", "x86", 32]


@pytest.mark.parametrize(
    ("runtime", "needed"),
    [
        (make_native_runtime(NARROW), "false"),
        (Runtime(loader=Loader(NARROW), emulator=Path("wine")), "true"),
        (None, "true"),
    ],
)
def test_only_programs_that_the_host_cannot_start_need_a_wrapper(tmp_path, runtime, needed):
    folders = plan_in(tmp_path).folders
    compilers = Compilers({"c": Path("cl")}, "host")
    tools = compilers, dialects._MSVC, None, runtime, SearchPaths()
    option, *_ = meson.arguments(BuildEnvironment(BuildSettings(), NARROW, folders, *tools, {}, {}))
    text = Path(option.removeprefix("--cross-file=")).read_text()
    assert f"needs_exe_wrapper = {needed}\n" in text
