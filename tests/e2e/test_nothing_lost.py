"""What manycell leaves alone, keeps secret and repairs; and projects that are only unusual."""

import json
import os
import subprocess

import pytest
from harness import ANSWER, CMAKE, MANYCELL, Project

SECRET = "s3cret-va1ue"


def holders(root, text):
    files = (file for file in root.rglob("*") if file.is_file() and not file.is_symlink())
    return [file for file in files if text.encode() in file.read_bytes() or text in file.name]


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_no_file_keeps_a_passed_value(tmp_path, system):
    test = """
        import os, pytest
        @pytest.mark.parametrize("token", [os.environ["TOKEN"]])
        def test_a(token, tmp_path, cell):
            print(token)
            (tmp_path / "note").write_text(token)
            cell.agree(token, 1)
        """
    lists = (
        CMAKE
        + 'enable_testing()\nadd_test(NAME a COMMAND sh -c "echo $TOKEN")\nmessage(WARNING $ENV{TOKEN})\nadd_compile_definitions(T="$ENV{TOKEN}")'
    )
    matrix = f"matrix: {{os: {system}}}\npass_env: TOKEN\nsuites: {{a: tests, b: {{kind: ctest}}, c: {{command: env}}}}"
    project = Project(tmp_path, matrix, ANSWER | {"tests/test_a.py": test, "CMakeLists.txt": lists})
    for cached in (False, True):
        ran = project.run("--changed", TOKEN=SECRET)
        assert (ran.code, ran.cell["cached"]) == (0, cached), ran
        assert holders(tmp_path, SECRET) == []
    assert project.run("--changed", TOKEN="another").cell["cached"] is False


def test_a_wheel_with_a_passed_value_in_it_is_not_kept(tmp_path):
    project = Project.copy_of("examples/python", tmp_path).write(
        {"matrix.yaml": "pass_env: CPPFLAGS"}
    )
    project.edit(
        "widths/native.c",
        "#include <Python.h>",
        '#include <Python.h>\n#define TEXT(x) #x\n#define OF(x) TEXT(x)\nconst char *built_in = OF(T) "-DT=" OF(T);',
    )
    for _ in range(2):
        assert project.run(CPPFLAGS="-DT=s3cret").code == 0
        assert (holders(tmp_path, "-DT=s3cret"), list(tmp_path.rglob("*.whl"))) == ([], [])


def test_looking_runs_none_of_the_projects_programs(tmp_path):
    matrix = "matrix: {compiler: mine, cuda: [none, 12.9]}\ncompilers: {mine: bin/cc}\ncuda_root: .\ninterpreter: bin/python\nbuild: {command: bin/make}"
    names = ("cc", "nvcc", "python", "make")
    project = Project(
        tmp_path, matrix, {f"bin/{name}": f"#!/bin/sh\ntouch '{tmp_path}/ran'" for name in names}
    )
    for name in names:
        (tmp_path / "bin" / name).chmod(0o755)
    for words in ("doctor", "list", "ci github", "schema", "clean -n", "init"):
        assert (project.call(*words.split()).code, (tmp_path / "ran").exists()) == (0, False), words
    assert (project.run().code, (tmp_path / "ran").exists()) == (1, True)


def test_a_damaged_cache_is_noticed_and_repaired(tmp_path):
    project = Project.copy_of("examples/meson", tmp_path / "project").write(
        {"matrix.yaml": "matrix:"}
    )
    cache = tmp_path / "cache"
    assert project.run(MANYCELL_CACHE=cache).code == 0
    next(cache.glob("tools/meson-*/mesonbuild/mesonmain.py")).unlink()
    next(cache.glob("derived/packages-*/venv/lib/*/site-packages/_pytest/main.py")).write_text("")
    for said in (2, 0):
        ran = project.run("--offline", MANYCELL_CACHE=cache)
        assert (ran.code, ran.out.count("was damaged")) == (0, said), ran


@pytest.mark.parametrize("build", ["{}", "{command: [sh, -c, '$CC -shared demo.c -o libdemo.so']}"])
def test_loops_of_links_and_much_data_cost_nothing(tmp_path, build):
    project = Project(
        tmp_path, f"build: {build}", ANSWER | {"data/small.txt": "", "more/a.txt": ""}
    )
    for name, target in {
        "self": "self",
        "a": "b",
        "b": "a",
        "data/up": "..",
        "data/above": "../..",
        "gone": "absent",
    }.items():
        (tmp_path / name).symlink_to(target)
    for number in range(40):
        with (tmp_path / f"data/{number}.bin").open("wb") as file:
            file.truncate(2 << 20)
    project.edit("matrix.yaml", "build: {", "build: {exclude: [more], ")
    assert project.run().code == 0
    (copy,) = (file.parent for file in (tmp_path / ".manycell").rglob("demo.c"))
    assert sum(file.stat().st_nlink > 1 for file in copy.glob("data/*.bin")) == 25
    assert ((copy / "data/0.bin").stat().st_size, (copy / "more").exists()) == (2 << 20, False)


def test_a_build_that_writes_beside_its_sources_leaves_the_tree_clean(tmp_path):
    lists = (
        CMAKE
        + """
        file(WRITE ${CMAKE_SOURCE_DIR}/written.h "")
        file(APPEND ${CMAKE_SOURCE_DIR}/demo.c "int once = 1;")
        file(RENAME ${CMAKE_SOURCE_DIR}/old.h ${CMAKE_SOURCE_DIR}/old.h.included)
        set_target_properties(demo PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/lib)
        """
    )
    project = Project(tmp_path, "matrix:", ANSWER | {"CMakeLists.txt": lists, "old.h": ""}).commit()
    project.git("rm", "-q", ".gitignore")
    for change in (
        {},
        {},
        {"other.txt": ""},
        {"tests/test_answer.py": ANSWER["tests/test_answer.py"] + "\n"},
    ):
        project.write(change).git("add", *change, "demo.c")
        project.git("commit", "-qm", "more", "--allow-empty")
        ran = project.run()
        assert (ran.code, project.git("status", "--porcelain")) == (0, ""), ran


def test_reports_hide_only_their_own_files_from_git(tmp_path):
    project = Project(tmp_path, "matrix: {os: windows, compiler: msvc}", {"out/mine.txt": ""})
    project.git("init", "-q")
    assert project.run("--reports", "out").code == 3
    assert project.git("status", "--porcelain", "-uall").split() == [
        "??",
        "matrix.yaml",
        "??",
        "out/mine.txt",
    ]


def test_a_read_only_tree_is_built_in_the_cache(tmp_path):
    project = Project(tmp_path / "project", "matrix:", ANSWER)
    subprocess.run(["chmod", "-R", "a-w", project.root], check=True)
    # Root writes anywhere, unless it gives up that privilege.
    drop = (
        ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        if os.geteuid() == 0
        else []
    )
    try:
        for words, code in (
            (["--reports", tmp_path / "out"], 0),
            (["--reports", tmp_path / "out", "--changed"], 0),
            ([], 2),
        ):
            ran = project.finish(project.start("run", *words, program=[*drop, *MANYCELL]))
            assert ran.code == code, ran
        assert "--reports" in ran.out
        assert json.loads((tmp_path / "out/results.json").read_text())["cells"][0]["cached"]
        assert (
            "/work/"
            in project.finish(project.start("clean", program=[*drop, *MANYCELL])).out.splitlines()[
                0
            ]
        )
        assert not (project.root / ".manycell").exists()
    finally:
        subprocess.run(["chmod", "-R", "u+w", project.root], check=True)


@pytest.mark.parametrize("workers", [0, 2])
def test_suites_that_replace_the_file_system_or_have_changing_ids(tmp_path, workers):
    test = """
        import os, uuid, pytest
        from unittest import mock
        def test_fake(fs): assert not os.path.exists(__file__)
        def test_fake_fails(fs): assert os.path.exists(__file__)
        @pytest.fixture(scope="class")
        def faked(fs_class): return fs_class
        class TestFaked:
            def test_one(self, faked): assert faked
            def test_two(self, faked): assert faked
        @pytest.fixture(scope="class")
        def mocked():
            with mock.patch("os.write"), mock.patch("os.getpid"), mock.patch("os.lseek"), mock.patch("os.path.exists"), mock.patch("builtins.open"), mock.patch("json.dumps"):
                yield
        class TestMocked:
            def test_three(self, mocked): assert os.path.exists("absent")
            def test_four(self, mocked): assert os.getpid()
        def test_closes(): os.close(1); os.close(2)
        def test_crashes(): os.abort()
        @pytest.mark.parametrize("name", [uuid.uuid4().hex for _ in range(3)])
        def test_random(name): assert name
        """
    matrix = f"deps: [pyfakefs]\nsuites: {{a: {{workers: {workers}}}}}"
    ran = Project(tmp_path, matrix, {"test_a.py": test}).run()
    outcomes = ran.outcomes()
    assert (outcomes.pop("test_fake_fails"), outcomes.pop("test_crashes")) == (
        "failed",
        "crashed",
    ), ran
    assert list(outcomes.values()) == ["passed"] * 9, ran
    assert ran.tests()["test_fake_fails"]["location"] == "test_a.py:4"
    assert ran.cell["reason"] == "1 test failed, 1 test crashed"
