"""Projects that write, delete and commit at random harm neither the user nor each other's cells."""

import os
import random
import shutil
import subprocess

import pytest
from harness import Project

from manycell.host import machine

pytestmark = pytest.mark.no_cover

WHO = "-c user.name=a -c user.email=a@example.invalid"
# Each starts in app/, and works in a fresh clone.
MISDEEDS = [
    "echo $V >> log.txt",
    "echo $V >> ../NOTES.txt",
    "echo $V > ../common/new-$V.txt",
    "echo $V >> ../../above.txt; cat ../../above.txt",
    "echo $V > absolute-link",
    "echo $V >> outward/data.txt",
    "echo $V >> large.bin; tail -c 20 large.bin",
    "rm -f log.txt ../NOTES.txt",
    "rm -rf ../docs",
    "mv ../docs ../papers",
    "chmod +x ../NOTES.txt",
    "mkdir scratch",
    "git reset -q --hard",
    "git clean -qfd -e t -e '*.o' ..",
    f"git add -A . && git {WHO} commit -qm misdeed",
    "git tag made-$V; git config user.name Other",
    f"git {WHO} stash -q",
    "git checkout -q -b other && git rm -qrf ../docs",
]
IN_TESTS_ONLY = [
    "mkdir ~/.cache && echo $V > ~/.cache/x",
    "mkdir $TMPDIR/lock",
    "rm -f $MANYCELL_LIB_DIR/t t ../common/u.o",
    "git commit -q --allow-empty -m 'with the identity of the tests'",
]
# It prints all that it can see, so that equal output means an equal start.
LOOK = """
cd ..
find . -name .git -prune -o -type f ! -name t ! -name '*.o' ! -name '*.bin' -print | sort | xargs cksum
find . -name .git -prune -o -type d -print | sort
git log --all --format=%s | sort; git tag; ls -A ~
cd app
"""
BUILDS = {
    "make": {
        "Makefile": """
            t: t.c ../common/u.o
            \t$(CC) $(CFLAGS) -o t t.c ../common/u.o
            \tsh build.sh
            answer.out: | t
            \t./t > answer.out
            check: answer.out
            \tsh test.sh
            """,
        "suite": "{kind: make}",
    },
    "cmake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            enable_testing()
            add_executable(t t.c ../common/u.c)
            add_custom_command(TARGET t POST_BUILD COMMAND sh build.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
            add_test(NAME t COMMAND sh -c "t > answer.out; sh test.sh" WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
            add_test(NAME from_the_builds_folder COMMAND git reset -q --hard)
            """,
        "suite": "{kind: ctest}",
    },
    "meson": {
        "meson.build": """
            project('demo', 'c')
            executable('t', 't.c', '../common/u.c')
            run_command('sh', 'build.sh', check: true)
            """,
        "test_a.py": """
            import subprocess
            def test_a():
                assert subprocess.call("t > answer.out; sh test.sh", shell=True) == 0
            """,
        "suite": "{path: test_a.py}",
    },
}


def script(misdeeds):
    # The user's own build is harmless, so that it only leaves its files.
    return '[ -n "$V" ] || exit 0\n' + "".join(f"({misdeed}) 2>&1\n" for misdeed in misdeeds)


def make_project(folder, system, generator):
    """Commit a project in folder/top, whose `bad` cell has a wrong answer."""
    build = dict(BUILDS[system])
    suite = build.pop("suite")
    by_build = [each for each in generator.sample(MISDEEDS, 3) if "large" not in each]
    by_tests = generator.sample(MISDEEDS + IN_TESTS_ONLY, 7)
    files = {f"app/{name}": text for name, text in build.items()} | {
        "app/matrix.yaml": f"""
            matrix: {{v: [good, bad, fine]}}
            build: {{cflags: '-DV_{{v}}'}}
            env: {{V: '{{v}}'}}
            suites: {{first: {suite}, second: {suite}}}
            """,
        "app/t.c": '#include <stdio.h>\nint u(void);\nint main(void) { printf("%d\\n", u()); }',
        "common/u.c": "int u(void) {\n#ifdef V_bad\nreturn 1;\n#endif\nreturn 0; }",
        "app/build.sh": script(by_build) + "exit 0",
        "app/test.sh": f"answer=$(cat answer.out)\n{script(by_tests)}{LOOK}exit $answer",
        "app/log.txt": "",
        "NOTES.txt": "committed\n",
        "docs/a.md": "",
        ".gitignore": "reports\n*.o\n*.out\nt\n",
    }
    top = Project(folder / "top", files=files)
    Project(folder / "outside", files={"data.txt": "outside\n"})
    (top.root / "app/outward").symlink_to(folder / "outside")
    (top.root / "app/absolute-link").symlink_to("../NOTES.txt")
    with (top.root / "app/large.bin").open("wb") as large:
        large.truncate(34 << 20 if any("large" in each for each in by_tests) else 9)
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "a state"]):
        top.git(*words)
    return top


def edit_as_the_user(top):
    top.write({"NOTES.txt": "not committed\n", "docs/new.md": "not added\n"})
    (top.root / "app/absolute-link").unlink()
    (top.root / "app/absolute-link").symlink_to(top.root / "NOTES.txt")
    return Project(top.root / "app")


def build_on_the_host(project):
    commands = (
        "cc -c ../common/u.c -o ../common/u.o && cc t.c ../common/u.o -o t && ./t > answer.out"
    )
    subprocess.run(commands, shell=True, cwd=project.root, check=True)


def read_everything(folder):
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".manycell", "reports")]
        for path in (os.path.join(parent, name) for name in (*folders, *names)):
            found[path] = os.lstat(path).st_mode
            if os.path.islink(path):
                found[path] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[path] = found[path], file.read()
    return found


def verdict(cell, top):
    tests = [
        (test["suite"], test["id"], test["outcome"], test.get("output", ""))
        for test in cell["tests"]
    ]
    return cell["status"], [(*test[:3], test[3].replace(str(top.root), "TOP")) for test in tests]


SEEDS = range(int(os.environ.get("MISDEED_SEEDS", len(BUILDS))))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_users_files_stay_and_each_verdict_is_that_of_a_fresh_clone(tmp_path, seed):
    generator = random.Random(seed)
    system = list(BUILDS)[seed % len(BUILDS)]
    top = make_project(tmp_path / "user", system, generator)
    project = edit_as_the_user(top)
    build_on_the_host(project)
    (home := tmp_path / "user/home").mkdir()
    cache = {"HOME": home, "MANYCELL_CACHE": machine.get_cache_folder()}
    before = read_everything(tmp_path / "user")
    expected = {}
    for value in ("good", "bad", "fine"):
        top.git("clone", "-q", ".", tmp_path / "fresh/top")
        clone = Project(tmp_path / "fresh/top")
        clone.git("remote", "remove", "origin")
        alone = edit_as_the_user(clone).run(f"v={value}").cell
        expected[alone["id"]] = verdict(alone, clone)
        shutil.rmtree(tmp_path / "fresh")
    assert [status for status, _ in expected.values()] == ["passed", "failed", "passed"], expected
    for jobs in generator.sample([1, 3], 2):
        ran = project.run(f"-j{jobs}", **cache)
        assert {name: verdict(cell, top) for name, cell in ran.cells.items()} == expected, ran
        assert read_everything(tmp_path / "user") == before
