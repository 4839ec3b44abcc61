"""The fingerprints of real binaries."""

import subprocess

import pytest

from manycell.driver.fingerprints import take_fingerprint


@pytest.fixture
def build(tmp_path):
    (tmp_path / "a.c").write_text("const int table[] = {A}; int count = B; int f() { return C; }")

    def build(flags="-DA=1 -DB=1 -DC=1", then="true"):
        script = f"gcc -shared -fPIC {flags} a.c -o liba.so && {then}"
        subprocess.run(script, shell=True, cwd=tmp_path, check=True)
        return take_fingerprint(tmp_path / "liba.so")

    return build


def test_stripping_keeps_the_fingerprint(build):
    assert build() == build(then="strip --strip-all -R .comment liba.so") is not None


@pytest.mark.parametrize("flags", ["-DA=2 -DB=1 -DC=1", "-DA=1 -DB=2 -DC=1", "-DA=1 -DB=1 -DC=2"])
def test_other_code_or_data_has_another_fingerprint(build, flags):
    assert build(flags) != build()


@pytest.mark.parametrize(
    "change",
    [
        "objcopy --only-keep-debug liba.so",
        "truncate -s 0 liba.so",
        "truncate -s 30 liba.so",
        "truncate -s 5000 liba.so",
        r"printf '\377\377\377\377' | dd of=liba.so bs=1 seek=44 conv=notrunc",
        "echo MZ > liba.so",
        "rm liba.so && mkfifo liba.so",
    ],
)
def test_a_file_without_readable_code_has_none(build, change):
    assert build(then=change) is None
