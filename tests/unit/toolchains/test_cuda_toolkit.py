"""Finding and asking a CUDA toolkit, with a stand-in for nvcc."""

import pytest
from samples import write

from manycell.host import machine
from manycell.model.failures import DiagnosedError
from manycell.system.errors import StageError
from manycell.toolchains import cuda

NVCC = """#!/bin/sh
case $1 in
  --version) echo 'Cuda compilation tools, release 12.9, V12.9.86' ;;
  --list-gpu-code) printf 'sm_100\\nsm_75\\n' ;;
  --dryrun) echo "#$ _HERE_=${0%/*}" ;;
esac
"""


@pytest.fixture
def root(tmp_path):
    """The folder of a toolkit 12.9."""
    root = write(tmp_path / "cuda", {"bin/nvcc": NVCC, "bin/nvcc.profile": ""})
    (root / "bin/nvcc").chmod(0o755)
    return root


def prepare_toolkit(version, cuda_root):
    return cuda.choose_toolkit(version, machine.detect_host(), cuda_root, True).prepare(
        provisioner=None
    )


def test_a_wrapper_script_leads_to_the_real_toolkit(root, tmp_path, monkeypatch):
    write(tmp_path, {"usr/bin/nvcc": f'#!/bin/sh\nexec {root}/bin/nvcc "$@"'})
    (tmp_path / "usr/bin/nvcc").chmod(0o755)
    monkeypatch.setenv("CUDA_ROOT", str(tmp_path / "usr"))
    toolkit = prepare_toolkit("12.9", None)
    assert (toolkit.root, toolkit.version, toolkit.origin) == (root, "12.9.86", "host")


def test_a_cuda_root_of_another_release_is_refused(root):
    with pytest.raises(StageError, match=r"holds CUDA 12\.9\.86, and the cell needs 12\.4"):
        prepare_toolkit("12.4", root)


def test_an_architecture_that_nvcc_does_not_know_is_refused(root):
    toolkit = prepare_toolkit("12.9", root)
    toolkit.check_architectures(("75-real", "native"))
    with pytest.raises(DiagnosedError, match=r"for sm_35.* choose from: 75, 100"):
        toolkit.check_architectures(("35",))


def test_architectures_become_the_flags_that_cmake_would_give():
    assert cuda.Toolkit.list_architecture_flags(("75", "80-real", "90-virtual", "all-major")) == [
        "-gencode=arch=compute_75,code=sm_75",
        "-gencode=arch=compute_75,code=compute_75",
        "-gencode=arch=compute_80,code=sm_80",
        "-gencode=arch=compute_90,code=compute_90",
        "-arch=all-major",
    ]


@pytest.mark.parametrize(("version", "has_fallback"), [("12.9", False), ("13.0", True)])
def test_wheels_are_a_fallback_only_where_they_have_nvcc(version, has_fallback):
    (bundle,) = cuda.ToolkitSource(version).list_bundles()
    assert (bundle.fallback is not None) == has_fallback
