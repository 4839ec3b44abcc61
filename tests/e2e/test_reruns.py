"""A rerun gives what a fresh build would."""

import os
import random
import shutil
from textwrap import dedent

import pytest
from harness import ANSWER, CMAKE, Project, run_shell
from snippets import ANSWER_UNLESS_LEAKED, CMAKE_FOR_T, MAKEFILE_FOR_T

pytestmark = pytest.mark.no_cover

PROGRAM = """
    #include <stdio.h>
    #include "value.h"
    #include "made.h"
    #if %(generated)d
    #include "generated.h"
    #elif __has_include("generated.h")
    #error "a header that is no longer generated"
    #else
    #define GENERATED -1
    #endif
    int main(void) { return !printf("%(number)d %%d %%d %%d %%d %%d\\n", VALUE, OPTION, READ, GENERATED, MADE); }
    """

SCRIPTS = {
    "cmake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(demo C)
            enable_testing()
            option(CHOICE "" %(option)d)
            file(STRINGS read.txt READ)
            add_compile_definitions(OPTION=$<BOOL:${CHOICE}> READ=${READ})
            include_directories(first second ${CMAKE_BINARY_DIR})
            if(%(generated)d)
              configure_file(generated.h.in generated.h)
            endif()
            add_custom_command(OUTPUT made.h COMMAND sh -c "cat ${CMAKE_SOURCE_DIR}/undeclared.inc > made.h" VERBATIM)
            add_custom_target(header DEPENDS made.h)
            foreach(name %(programs)s)
              add_executable(${name} ${name}.c)
              add_dependencies(${name} header)
            endforeach()
            foreach(name %(tested)s)
              add_test(${name} ${name})
            endforeach()
            """
    },
    "meson": {
        "meson_options.txt": "option('choice', type: 'integer', value: %(option)d)",
        "meson.build": """
            project('demo', 'c')
            read = run_command('cat', 'read.txt', check: true).stdout().strip()
            add_project_arguments('-DOPTION=@0@'.format(get_option('choice')), '-DREAD=' + read, language: 'c')
            if %(generated)d == 1
              configure_file(input: 'generated.h.in', output: 'generated.h', copy: true)
            endif
            made = custom_target(output: 'made.h', capture: true, command: ['cat', meson.current_source_dir() + '/undeclared.inc'])
            foreach name : '%(programs)s'.split()
              executable(name, name + '.c', made, include_directories: ['first', 'second'])
            endforeach
            """,
    },
    "command": {
        "Makefile": """
            CFLAGS += -DOPTION=%(option)d -DREAD=$(shell cat read.txt) -Ifirst -Isecond
            everything: headers %(programs)s
            headers: ; cp undeclared.inc made.h; test %(generated)d = 0 || cp generated.h.in generated.h
            """
    },
}


class Model:
    """A small project whose programs print all that went into them."""

    def __init__(self, system, generator):
        self.system = system
        self.random = generator
        self.programs = {"a": 1, "b": 2}
        self.untested = set()
        self.values = dict.fromkeys(
            ("option", "generated", "read", "made", "template", "second"), 1
        )
        self.first = None

    def edit(self):
        kind = self.random.choice(
            [*self.values, "add", "remove", "source", "source", "test", "first"]
        )
        name = self.random.choice("abcd")
        number = self.random.randrange(2, 10)
        if kind in ("option", "generated"):
            self.values[kind] ^= 1
        elif kind in self.values:
            self.values[kind] = number
        elif kind == "first":
            self.first = None if self.first else number
        elif kind == "test":
            self.untested ^= {name} - {"a"}
        elif kind == "remove" and name != "a":
            self.programs.pop(name, None)
        else:
            self.programs[name if kind == "add" else "a"] = number
        return kind

    def files(self):
        tested = " ".join(name for name in self.programs if name not in self.untested)
        values = self.values | {"programs": " ".join(self.programs), "tested": tested}
        files = {name: text % values for name, text in SCRIPTS[self.system].items()}
        files |= {
            f"{name}.c": PROGRAM % (values | {"number": n}) for name, n in self.programs.items()
        }
        files |= {"first/value.h": f"#define VALUE {self.first}"} if self.first else {}
        native = ", native: {kind: ctest}" if self.system == "cmake" else ""
        return files | {
            "first/keep": "",
            "second/value.h": f"#define VALUE {values['second']}",
            "read.txt": f"{values['read']}\n",
            "undeclared.inc": f"#define MADE {values['made']}",
            "generated.h.in": f"#define GENERATED {values['template']}",
            "all.sh": 'cd "$MANYCELL_LIB_DIR"; for name in *; do echo $name $(./$name); done',
            "matrix.yaml": f"suites: {{all: {{command: sh all.sh}}{native}}}",
        }


def restore(root, files, generator):
    """As `cp -p` or `tar` may: with any time, even the one that the file had."""
    for file in [file for file in root.rglob("*.[ch]") if ".manycell" not in file.parts]:
        if file.relative_to(root).as_posix() not in files:
            file.unlink()
    for name, text in files.items():
        file = root / name
        text = dedent(text).lstrip("\n")
        if not file.exists() or file.read_text() != text:
            before = file.stat().st_mtime_ns if file.exists() else None
            Project(root).write({name: text})
            if time := generator.choice([None, 10**9, before]):
                os.utime(file, ns=(time, time))


def seen(ran):
    tests = [
        (test["suite"], test["id"], test["outcome"], test.get("output"))
        for test in ran.cell["tests"]
    ]
    return ran.cell["status"], tests, sorted(binary["name"] for binary in ran.cell["binaries"])


@pytest.mark.parametrize(("system", "seed"), [("cmake", 1), ("meson", 3), ("command", 4)])
def test_after_random_edits_a_rerun_equals_a_fresh_build(tmp_path, system, seed):
    generator = random.Random(seed)
    kept = Project(tmp_path / "kept")
    edits = []
    model = Model(system, generator)
    for _ in range(int(os.environ.get("RERUN_EDITS", 8))):
        restore(kept.root, model.files(), generator)
        shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
        fresh = Project(tmp_path / "fresh", files=model.files()).run()
        again = kept.run(*generator.choice([[], ["--changed"]]))
        assert fresh.code == 0, fresh
        assert seen(again) == seen(fresh), (edits, again)
        edits.append(model.edit())


def objects(project):
    return {
        file.name: file.stat().st_mtime_ns
        for file in project.root.glob(".manycell/cells/*/build/**/demo.dir/*.o")
    }


def test_objects_and_their_warnings_outlast_what_does_not_concern_them(tmp_path):
    lists = (
        CMAKE.replace("demo.c", "demo.c other.c")
        + "configure_file(config.h.in config.h)\ninclude_directories(${CMAKE_BINARY_DIR})\n"
    )
    files = {
        "CMakeLists.txt": lists,
        "config.h.in": "",
        "other.c": '#include "config.h"\n#warning "look here"\n',
    }
    project = Project(tmp_path, "matrix: {n: [1, 2]}", ANSWER | files)
    log = tmp_path / "reports/cells/linux-64-gcc-n_1/build.log"
    assert project.run().code == 0
    before = objects(project)
    for change in ({}, {"data.txt": ""}, {"CMakeLists.txt": lists + "# a comment"}):
        assert project.write(change).run().code == 0
        assert (objects(project), "look here" in log.read_text()) == (before, True), change
    assert list(project.run("n=2").cells) == ["linux-64-gcc-n_2"]
    assert ("look here" in log.read_text(), log.with_name("junit.xml").exists()) == (True, False)
    project.write({"other.c": "int other;"}).run()
    assert "look here" not in log.read_text()


def test_a_warm_make_build_keeps_its_log(tmp_path):
    files = {"Makefile": "a: a.c", "a.c": '#warning "look here"\nint main(void) { return 0; }'}
    project = Project(tmp_path, "suites: {a: {command: a}}", files)
    assert [project.run().code, project.run().code] == [0, 0]
    assert "look here" in (tmp_path / "reports/cells/linux-64-gcc/build.log").read_text()


def test_what_a_test_left_in_the_build_does_not_pass_the_next_run(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.21)
        project(demo C)
        enable_testing()
        add_executable(write write.c)
        add_test(a_write write)
        add_test(b_read cat out.txt)
        """
    source = '#include <stdio.h>\nint main(void) { return !fopen("out.txt", "w"); }'
    project = Project(
        tmp_path, "suites: {a: {kind: ctest}}", {"CMakeLists.txt": lists, "write.c": source}
    )
    assert project.run().code == 0
    project.edit("write.c", "out.txt", "other.txt")
    assert project.run().outcomes() == {"a_write": "passed", "b_read": "failed"}


def test_a_generator_that_failed_half_way_runs_again(tmp_path):
    lists = (
        CMAKE
        + "add_custom_command(OUTPUT made.c COMMAND sh ${CMAKE_SOURCE_DIR}/make.py)\nadd_library(more made.c)"
    )
    project = Project(
        tmp_path, "matrix:", ANSWER | {"CMakeLists.txt": lists, "make.py": "echo > made.c"}
    )
    assert project.run().code == 0
    project.write({"make.py": "echo > made.c; exit 1"})
    assert [project.run().statuses["linux-64-gcc"] for _ in range(2)] == ["failed"] * 2


@pytest.mark.parametrize("in_repository", [False, True])
def test_sources_beside_the_project_are_found_and_followed(tmp_path, in_repository):
    top = Project(
        tmp_path,
        files={
            "common/CMakeLists.txt": "add_library(demo SHARED demo.c)",
            "common/demo.c": ANSWER["demo.c"],
        },
    )
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(demo C)\nadd_subdirectory(../../common common)"
    project = Project(
        tmp_path / "bindings/python",
        "matrix:" if in_repository else "root: ../..",
        {"CMakeLists.txt": lists, "test_a.py": ANSWER["tests/test_answer.py"]},
    )
    if in_repository:
        top.commit()
    assert project.run("--changed").code == 0
    top.edit("common/demo.c", "42", "41")
    os.utime(tmp_path / "common/demo.c", (1, 1))
    assert project.run("--changed").outcomes() == {"test_answer": "failed"}
    ran = top.write({"common/demo.c": "wrong"}) and project.run()
    assert " ../../common/demo.c:1" in ran.cell["reason"], ran


def built(project):
    return {
        file.name: file.stat().st_mtime_ns
        for file in project.root.glob(".manycell/cells/*/build/**/demo.dir/*.o")
    }


def test_exactly_what_depends_on_a_change_is_redone(tmp_path):
    files = ANSWER | {
        "other.c": "int other;",
        "a.txt": "-r deps/b.txt",
        "deps/b.txt": "six==1.16.0",
    }
    files["CMakeLists.txt"] = CMAKE.replace("demo.c", "demo.c other.c")
    project = Project(
        tmp_path, "matrix: {compiler: gcc}\ndeps: [-r a.txt]\nbuild: {cflags: -DA}", files
    )
    assert project.run().code == 0
    before = built(project)
    marker = tmp_path / ".manycell/cells/linux-64-gcc/venv/marker"
    marker.touch()
    project.edit("other.c", "other", "changed")
    project.edit("matrix.yaml", "cflags: -DA", "cflags: -DA, ldflags: -s")
    assert project.run().code == 0
    assert [name for name, time in built(project).items() if time != before[name]] == ["other.c.o"]
    assert marker.exists()
    before = built(project)
    project.edit("deps/b.txt", "1.16.0", "1.17.0")
    assert "six==1.17.0" in project.run().cell["tools"]["packages"]
    assert built(project) == before
    project.edit("matrix.yaml", "-DA", "-DB")
    project.run()
    assert not set(built(project).values()) & set(before.values())
    marker.touch()
    project.run("--recreate")
    assert not marker.exists()


def test_a_changed_compiler_rebuilds(tmp_path):
    project = Project(
        tmp_path,
        "matrix: {compiler: mine}\ncompilers: {mine: ./my cc}",
        ANSWER | {"demo.c": ANSWER_UNLESS_LEAKED},
    )
    for options, code in (("", 0), ("-DLEAKED", 1)):
        project.write({"my cc": f'#!/bin/sh\nexec /usr/bin/gcc {options} "$@"\n'})
        (tmp_path / "my cc").chmod(0o755)
        ran = project.run()
        assert (ran.code, ran.cell["id"]) == (code, "linux-64-mine"), ran


@pytest.mark.parametrize(
    "build",
    [
        {"Makefile": f"LIBS = -lv\n{MAKEFILE_FOR_T}"},
        {"CMakeLists.txt": CMAKE_FOR_T + "target_link_libraries(t v)"},
    ],
    ids=["make", "cmake"],
)
def test_headers_and_libraries_outside_the_project_are_watched(tmp_path, build):
    (outside := tmp_path / "outside").mkdir()
    matrix = f"build: {{cflags: -I{outside}, ldflags: -L{outside}}}\nsuites: {{a: {{command: t}}}}"
    source = "#include <v.h>\nint v(void);\nint main(void) { return V != v(); }"
    project = Project(tmp_path / "project", matrix, {"t.c": source} | build)
    library = "echo 'int v(void) { return %d; }' > v.c && gcc -c v.c && ar r libv.a v.o"
    steps = [f"echo '#define V 0' > v.h && {library % 0}", "echo '#define V 1' > v.h", library % 1]
    codes = []
    for step in steps:
        run_shell(outside, step)
        codes.append(project.run().code)
    assert codes == [0, 1, 0]


def test_another_installation_of_manycell_keeps_the_build(tmp_path):
    project = Project(tmp_path / "project", "matrix:", ANSWER)
    assert project.run().code == 0
    before = built(project)
    elsewhere = Project.copy_of("runner", tmp_path / "runner").root
    assert project.run(PYTHONPATH=elsewhere, COVERAGE_PROCESS_CONFIG="").code == 0
    assert before and built(project) == before
