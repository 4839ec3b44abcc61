"""Tests for keeping a cell's copy in order between suites, and from one run to the next."""

import os
import subprocess

import pytest
from msgspec.structs import replace
from samples import commit, git, plan_in, updated_copy, write

from manycell.axes import Cell
from manycell.system.errors import StageError
from manycell.workspace import shared_data
from manycell.workspace.copy import SharedDataWritten

FILES = {"a.c": "int a;", "d/e/b.txt": "b", "go.sh": "", "gone/x": ""}
# This build deletes, adds and changes files, both in the copy and in the build folder.
BUILD = "rm -r gone; echo o > a.o; echo patched > a.c; mkdir made; ln -s ../a.o made/link; echo t > $TREE/t"
# Shell scripts that stand for tests which change the cell's files.
DESTRUCTIVE_SCRIPTS = [
    "echo x > d/e/b.txt",
    "cp -p d/e/b.txt $TREE/../old; echo c > d/e/b.txt; touch -r $TREE/../old d/e/b.txt",
    "rm -r ./* $TREE",
    "echo x >> a.o; echo x >> a.c; chmod +x go.sh; touch $TREE/t",
    "mv d moved; ln -s moved d; rm go.sh; mkdir go.sh; ln -sf /nowhere made/link",
    "chmod 700 d; mkdir $TREE/../results",
    "mkdir -p new/er; echo x > ../above; echo x > ../../higher; mkfifo pipe; chmod 0 new d",
]


def run_script(copy, script):
    """Run a script in the copy. $TREE is the build folder, and $WORK is the cell's folder."""
    env = os.environ | {"TREE": str(copy.folders.build_tree), "WORK": str(copy.folders.work)}
    subprocess.run(["sh", "-ec", script], cwd=copy.folders.project, env=env, check=True)


def read_state(copy):
    """Return what a test could notice of each entry in the copy and in the build folder."""
    state = {}
    for top in (copy.folders.copy_area, copy.folders.work / "build"):
        for path in top.rglob("*"):
            status = path.lstat()
            if path.is_symlink():
                state[path] = os.readlink(path)
            elif path.is_file():
                state[path] = (path.read_bytes(), status.st_mode, status.st_mtime_ns)
            else:
                state[path] = status.st_mode
    return state


def start_run(project, keeps_times=True):
    """Return the cell's copy as a new run has it just before the build."""
    return updated_copy(plan_in(project), keeps_times)


@pytest.mark.parametrize("in_next_run", [False, True])
@pytest.mark.parametrize("script", DESTRUCTIVE_SCRIPTS)
def test_tests_start_from_the_state_that_the_build_left(tmp_path, script, in_next_run):
    write(tmp_path, FILES)
    copy = start_run(tmp_path)
    run_script(copy, BUILD)
    copy.save()
    built = read_state(copy)
    copy.reset_for_tests()
    for _ in range(2):
        run_script(copy, f"sleep 0.01; {script}")
        if in_next_run:
            copy = start_run(tmp_path)
            copy.save()
            assert not copy.edits.names
        else:
            copy.reset_for_tests()
        assert read_state(copy) == built


def test_a_discarded_build_leaves_what_a_first_copy_has(tmp_path):
    write(tmp_path, FILES)
    copy = start_run(tmp_path)
    fresh = read_state(copy)
    run_script(
        copy, f"{BUILD}; rm -r d; ln -s {tmp_path}/d d; rm go.sh; mkdir go.sh; touch go.sh/x"
    )
    copy.save()
    copy = start_run(tmp_path)
    copy.discard_build()
    assert read_state(copy) == fresh


def test_nothing_is_done_through_a_link_that_the_build_has_put_in_a_folders_place(tmp_path):
    outside = write(tmp_path / "outside", {"e/b.txt": "mine"})
    project = write(tmp_path / "project", FILES)
    copy = start_run(project)
    run_script(copy, f"rm -r d; ln -s {outside} d")
    copy.save()
    write(project, {"d/e/b.txt": "edited"})
    copy = start_run(project)
    assert (copy.folders.project / "d/e/b.txt").read_text() == "edited"
    assert (outside / "e/b.txt").read_text() == "mine"


def test_edits_go_by_content_where_times_do_not_matter(tmp_path):
    write(tmp_path, FILES)
    start_run(tmp_path, keeps_times=False).save()
    before = (tmp_path / "a.c").stat()
    write(tmp_path, {"a.c": "int b;", "go.sh": "", "new.h": ""})
    os.utime(tmp_path / "a.c", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "d/e/b.txt").unlink()
    edits = start_run(tmp_path, keeps_times=False).edits
    assert edits.changed == {"a.c"}
    assert edits.added == {"new.h"}
    assert edits.removed == {"d/e/b.txt"}


def test_an_edit_during_the_tests_is_an_edit_in_the_next_run_even_if_it_is_undone(tmp_path):
    write(tmp_path, FILES)
    copy = start_run(tmp_path, keeps_times=False)
    copy.save()
    version = copy.mirror.compute_version()
    run_script(copy, "rm a.c")
    write(tmp_path, {"a.c": "int other;"})
    copy.restore()
    assert copy.mirror.compute_version() != version
    write(tmp_path, FILES)
    copy = start_run(tmp_path, keeps_times=False)
    assert (copy.folders.project / "a.c").read_text() == "int a;"


@pytest.mark.parametrize("mishap", ["killed", "no backup", "damaged record"])
def test_a_state_that_cannot_be_trusted_is_dropped(tmp_path, mishap):
    write(tmp_path, FILES)
    copy = start_run(tmp_path)
    run_script(copy, BUILD)
    copy.save()
    if mishap == "killed":
        start_run(tmp_path)
    elif mishap == "no backup":
        run_script(copy, "rm -r a.o $WORK/backups")
        with pytest.raises(StageError, match="destroyed"):
            copy.restore()
    else:
        run_script(copy, "echo { > $WORK/files.json")
    copy = start_run(tmp_path)
    assert copy.edits.earlier_version == ""
    assert (copy.folders.project / "a.c").read_text() == "int a;"


def test_a_name_that_is_no_utf_8_is_copied_and_remembered(tmp_path):
    name = os.fsdecode(b"caf\xe9.txt")
    commit(tmp_path, {name: "x"})
    start_run(tmp_path).save()
    copy = start_run(tmp_path)
    assert (copy.folders.project / name).read_text() == "x"
    assert not copy.edits.names


def test_a_compiled_file_is_older_than_any_source(tmp_path):
    commit(tmp_path, {"t": "\x7fELF", "t.c": ""})
    folder = start_run(tmp_path).folders.project
    assert (folder / "t").stat().st_mtime == 1
    assert (folder / "t.c").stat().st_mtime == (tmp_path / "t.c").stat().st_mtime


@pytest.mark.parametrize("place", ["project", "build_tree", "work", "copy_area"])
@pytest.mark.parametrize("root", ["..", "."])
def test_git_never_finds_the_users_repository(tmp_path, place, root):
    commit(tmp_path, {"app/a.c": "", "work.txt": "committed"})
    git(tmp_path, "config", "core.worktree", str(tmp_path))
    write(tmp_path, {"work.txt": "edited"})
    copy = updated_copy(plan_in(tmp_path / "app", f"root: {root}"))
    folder = getattr(copy.folders, place)
    for args in (["reset", "--hard"], ["clean", "-xdff"], ["tag", "made"]):
        subprocess.run(["git", *args], cwd=folder, capture_output=True, check=False)
    assert (tmp_path / "work.txt").read_text() == "edited"
    assert git(tmp_path, "tag") == ""


@pytest.mark.parametrize("keeps_times", [False, True])
def test_git_calls_the_copy_clean_when_the_project_is(tmp_path, keeps_times):
    (tmp_path / "link").symlink_to(tmp_path / "a.c")
    commit(tmp_path, FILES | {"t": "\x7fELF", "matrix.yaml": "build: {exclude: d}"})
    copy = start_run(tmp_path, keeps_times)
    copy.save()
    run_script(copy, "git diff-index --quiet HEAD --; rm a.c")
    copy.restore()
    assert git(copy.folders.project, "diff-index", "HEAD", "--") == ""
    write(tmp_path, {"a.c": "edited"})
    copy = start_run(tmp_path, keeps_times)
    assert git(copy.folders.project, "diff-index", "--name-only", "HEAD", "--") == "a.c"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_git_puts_back_no_link_to_the_users_files(tmp_path, is_deleted):
    (tmp_path / "link").symlink_to(tmp_path / "a.c")
    commit(tmp_path, FILES)
    if is_deleted:
        (tmp_path / "link").unlink()
    run_script(start_run(tmp_path), "git reset -q --hard; echo x > link")
    assert (tmp_path / "a.c").read_text() == "int a;"


@pytest.mark.parametrize("setting", ["url", "pushurl"])
def test_a_push_reaches_none_of_the_users_remotes(tmp_path, setting):
    remote = commit(tmp_path / "remote", FILES)
    project = commit(tmp_path / "project", FILES)
    git(project, "config", f"remote.origin.{setting}", str(remote))
    run_script(start_run(project), "! git push origin HEAD:refs/heads/pushed")
    assert git(remote, "branch", "--list", "pushed") == ""


class TestSharedData:
    """Tests for the large files that cells share through hard links."""

    @pytest.fixture
    def copy_for(self, tmp_path, monkeypatch):
        """Return a function that makes a cell's copy, in which `large` and `other` are shared."""
        monkeypatch.setattr(shared_data, "MAX_PRIVATE_BYTES", 100)
        write(tmp_path, {"large": "L" * 200, "other": "O" * 300, "small": "s", "a.c": "c" * 500})

        def copy_for(cell_id, **plan_changes):
            plan = plan_in(tmp_path)
            cell = Cell(cell_id, plan.cell.axes)
            copy = updated_copy(replace(plan, cell=cell, **plan_changes))
            copy.save()
            return copy

        return copy_for

    @staticmethod
    def list_shared_files(one, other):
        """Return the names of the files that two cells have hard links to."""
        names = []
        for name in one.files:
            if (one.folders.project / name).samefile(other.folders.project / name):
                names.append(name)
        return names

    def test_cells_have_one_copy_that_is_not_the_users(self, copy_for, tmp_path):
        one = copy_for("one")
        two = copy_for("two")
        with one.watch_shared_data():
            run_script(two, "cat large; rm other")
            three = copy_for("three")
        assert sorted(self.list_shared_files(one, three)) == ["large", "other"]
        assert (tmp_path / "large").stat().st_nlink == 1
        assert self.list_shared_files(one, copy_for("four", shares_data=False)) == []

    @pytest.mark.parametrize(
        "script",
        ["echo x > large", "chmod +x large", "cp -p large x; echo y > large; cp -p x large"],
    )
    def test_every_cell_that_shares_a_file_learns_of_a_write(self, copy_for, tmp_path, script):
        one = copy_for("one")
        two = copy_for("two")
        run_script(one, f"sleep 0.01; {script}")
        late = copy_for("late")
        two.restore()
        for copy in (one, two):
            with pytest.raises(SharedDataWritten, match="large"), copy.watch_shared_data():
                pass
        with late.watch_shared_data():
            one = copy_for("one")
            two = copy_for("two")
        assert self.list_shared_files(one, two) == self.list_shared_files(one, late) == ["other"]
        for folder in (tmp_path, one.folders.project, two.folders.project, late.folders.project):
            assert (folder / "large").read_text() == "L" * 200

    def test_an_edit_reaches_the_cell_and_the_old_copy_goes(self, copy_for, tmp_path):
        copy_for("one")
        write(tmp_path, {"large": "N" * 200})
        assert (copy_for("one").folders.project / "large").read_text() == "N" * 200
        assert len(list((tmp_path / ".manycell/data/files").iterdir())) == 2
