"""Putting a program that stands in for nvcc into a toolkit, and reading what it has refused."""

import sys
from pathlib import Path

from manycell.driver import bypass
from manycell.instruments.clang_as_nvcc.invocation import ToolkitOrders
from manycell.system.errors import Unavailable
from manycell.system.files import read_text, write_atomic
from manycell.system.scripts import make_wrapper_script
from manycell.toolchains.cuda import Toolkit

_SCRIPT = """import sys
sys.path.append({package_parent!a})
from manycell.instruments.clang_as_nvcc.invocation import ToolkitOrders
from {module} import {orders_class}, run_nvcc
run_nvcc({orders!a})
"""


def describe_toolkit(root: Path, real: Toolkit, refusal_file: Path) -> ToolkitOrders:
    """Return the orders for the toolkit in `root`, which has the headers of the `real` one."""
    includes = [folder for folder in (real.headers, real.headers / "cccl") if folder.is_dir()]
    return ToolkitOrders(
        root=str(root),
        real_nvcc=str(real.nvcc),
        version=real.version,
        cuda_includes=list(map(str, includes)),
        refusal_file=str(refusal_file),
    )


def render_script(module: str, orders: object) -> str:
    """Return a Python script that gives the orders to a module's `run_nvcc`."""
    package_parent = str(Path(__file__).parents[3])
    return _SCRIPT.format(
        package_parent=package_parent,
        module=module,
        orders_class=type(orders).__name__,
        orders=orders,
    )


def write_programs(root: Path, real: Toolkit, script: str) -> None:
    """Write nvcc, and link to the real toolkit's other tools, such as bin2c."""
    write_atomic(root / "nvcc.py", script)
    python = [sys.executable, "-I", "-S", "-X", f"pycache_prefix={root / '.pycache'}"]
    nvcc = make_wrapper_script([*python, root / "nvcc.py"], before=bypass.UNSET_VARIABLES)
    write_atomic(root / "bin/nvcc", nvcc, executable=True)
    for name in ("bin2c", "fatbinary", "nvlink", "ptxas"):
        (root / "bin" / name).symlink_to(real.nvcc.with_name(name))
    # CMake knows a toolkit by this folder.
    (root / "nvvm").mkdir()
    (root / "nvvm/libdevice").symlink_to(real.root / "nvvm/libdevice")


def raise_if_refused(refusal_file: Path, compiler: str) -> None:
    """Raise Unavailable if a build has failed at a source that nvcc would have compiled."""
    if refusal_file.exists():
        source, *messages = read_text(refusal_file).split("\n")
        error = next((line for line in messages if "error: " in line), "see the build's log")
        raise Unavailable(f"{compiler} cannot compile {source}, which nvcc accepts: {error}")
