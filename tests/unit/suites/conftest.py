import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from samples import LINUX, matrix, plan_in, updated_copy, write

from manycell import plugin
from manycell.builders.base import BuildOutput
from manycell.config.settings import SuiteSettings
from manycell.provision.provisioner import Provisioner
from manycell.provision.store import Store
from manycell.runtimes.base import make_native_runtime
from manycell.suites import loop
from manycell.suites.context import SuiteContext
from manycell.suites.supervisor.setup import PLUGIN_PACKAGE
from manycell.suites.testbed import Testbed
from manycell.system.process import Launcher


class ThisPython:
    """In the place of a cell's virtualenv. It has pytest already."""

    python = SimpleNamespace(traits=SimpleNamespace(low_heap=False))

    def __init__(self, site_packages):
        self.site_packages = site_packages
        shutil.copytree(Path(plugin.__file__).parent, site_packages / PLUGIN_PACKAGE)

    def make_command(self, *arguments):
        return [sys.executable, *arguments]

    def activate(self, env):
        return env | {"PYTHONPATH": str(self.site_packages), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.fixture
def run_suite(tmp_path):
    """Runs one suite on these files. It gives the conclusion, and the last record of each test.

    Its attribute `benchmarks` then has the figures.
    """

    def run(files, executables=(), **settings):
        project = write(tmp_path / "project", files)
        for name in executables:
            (project / name).chmod(0o755)
        plan = plan_in(project)
        tests = {}
        updated_copy(plan)
        # In the machine's own folder, a pytest that exits deletes what earlier runs have left.
        plan.folders.tmp.mkdir(parents=True, exist_ok=True)
        testbed = Testbed(
            folders=plan.folders,
            runtime=make_native_runtime(LINUX),
            provisioner=Provisioner(Store(tmp_path / "cache"), Launcher()),
            env={
                "PATH": os.defpath,
                "TMPDIR": str(plan.folders.tmp),
                "MANYCELL_ID": "c",
                "MANYCELL_SEED": "1",
                "MANYCELL_LIB_DIR": ".",
            },
            venv=ThisPython(tmp_path / "site"),
        )

        run.benchmarks = {}

        def report(new, benchmarks=()):
            run.benchmarks.update({benchmark.id: benchmark for benchmark in benchmarks})
            tests.update({test.id.rpartition("::")[2]: test for test in new})

        context = SuiteContext(
            name="s",
            suite=SuiteSettings(**settings),
            cell=matrix("matrix:").cells[0],
            testbed=testbed,
            build_output=BuildOutput([]),
            report=report,
        )
        return loop.run_suite(context), tests

    return run
