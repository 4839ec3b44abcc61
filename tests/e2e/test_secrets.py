"""Values from `pass_env` reach the tests, and no file or report."""

import pytest
from harness import ANSWER, CMAKE, Project, eventually
from snippets import ANSWER_UNLESS_LEAKED


def test_passed_values_arrive_are_not_recorded_and_do_not_stick(tmp_path):
    test = "import os\ndef test_token():\n    print(os.environ['HF_TOKEN'])\n    assert os.environ['HF_TOKEN'] == ''"
    project = Project(
        tmp_path,
        "pass_env: [HF_*, CFLAGS]",
        ANSWER | {"demo.c": ANSWER_UNLESS_LEAKED, "tests/test_b.py": test},
    )
    ran = project.run(HF_TOKEN="s3cret-value", CFLAGS="-DLEAKED")
    assert ran.outcomes()["test_answer"] == "failed"
    assert ran.tests()["test_token"]["output"] == "[$HF_TOKEN]\n"
    files = [file for file in ran.reports.rglob("*") if file.is_file()]
    assert not [file for file in files if b"s3cret-value" in file.read_bytes()]
    assert project.run(HF_TOKEN="").code == 0


SECRET = "s3cret-va1ue"


def holders(root, text):
    files = (file for file in root.rglob("*") if file.is_file() and not file.is_symlink())
    return [file for file in files if text.encode() in file.read_bytes() or text in file.name]


@pytest.mark.wine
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


def test_hiding_passwords_merges_no_tests(tmp_path):
    test = "import pytest\n@pytest.mark.parametrize('url', ['http://bad@h/', 'http://ok@h/'])\ndef test_a(url): assert 'ok' in url"
    ran = Project(tmp_path, "pass_env: TOKEN", {"test_a.py": test}).run(TOKEN="secret")
    assert list(ran.outcomes().values()) == ["failed", "passed"]


LONG_TOKEN = "ghp_9fK2mQ7xLw4ZbN8vRt1YcH5jD3sA6uE0pGiO"


def test_what_pytest_shortens_is_masked_and_ids_stay_whole(tmp_path):
    test = "import os\ndef test_a(): assert os.environ['TOKEN'] == 'x'"
    project = Project(tmp_path, "pass_env: [TOKEN, DB_PASSWORD]", {"tests/test_a.py": test})
    ran = project.run(TOKEN=LONG_TOKEN, DB_PASSWORD="test")
    assert "'[$TOKEN]...[$TOKEN]' == 'x'" in ran.out
    assert "-- tests/test_a.py::test_a" in ran.out
    assert holders(tmp_path, LONG_TOKEN[:8]) == holders(tmp_path, LONG_TOKEN[-8:]) == []


def test_after_sigkill_the_keeper_deletes_the_files_with_a_secret(tmp_path):
    script = 'touch harmless; while :; do echo "$TOKEN" > leak; touch started; sleep 0.01; done'
    matrix = "pass_env: TOKEN\nsuites: {a: {command: sh leak.sh}}"
    project = Project(tmp_path, matrix, {"leak.sh": script})
    process = project.start("run", TOKEN=LONG_TOKEN)
    eventually(lambda: project.in_copies("started"))
    process.kill()
    project.finish(process)
    eventually(lambda: not list(tmp_path.glob(".manycell/unswept/*")), 30)
    assert holders(tmp_path, LONG_TOKEN) == []
    assert project.in_copies("harmless")
