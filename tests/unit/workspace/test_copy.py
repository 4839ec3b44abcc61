"""A cell's copy from one run to the next."""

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
BUILD = "rm -r gone; echo o > a.o; echo patched > a.c; mkdir made; ln -s ../a.o made/link; echo t > $TREE/t"
MISDEEDS = [
    "echo x > d/e/b.txt",
    "cp -p d/e/b.txt $TREE/../old; echo c > d/e/b.txt; touch -r $TREE/../old d/e/b.txt",
    "rm -r ./* $TREE",
    "echo x >> a.o; echo x >> a.c; chmod +x go.sh; touch $TREE/t",
    "mv d moved; ln -s moved d; rm go.sh; mkdir go.sh; ln -sf /nowhere made/link",
    "chmod 700 d; mkdir $TREE/../results",
    "mkdir -p new/er; echo x > ../above; echo x > ../../higher; mkfifo pipe; chmod 0 new d",
]


def shell(copy, script):
    env = os.environ | {"TREE": str(copy.folders.tree), "WORK": str(copy.folders.work)}
    subprocess.run(["sh", "-ec", script], cwd=copy.folders.project, env=env, check=True)


def look(copy, times=True):
    found = {}
    for top in (copy.folders.copy_area, copy.folders.work / "build"):
        for path in top.rglob("*"):
            status = path.lstat()
            found[path] = os.readlink(path) if path.is_symlink() else status.st_mode
            if path.is_file() and not path.is_symlink():
                found[path] = path.read_bytes(), status.st_mode, times and status.st_mtime_ns
    return found


@pytest.mark.parametrize("in_next_run", [False, True])
@pytest.mark.parametrize("misdeed", MISDEEDS)
def test_tests_start_from_the_state_that_the_build_left(tmp_path, misdeed, in_next_run):
    copy = updated_copy(plan_in(write(tmp_path, FILES)))
    shell(copy, BUILD)
    copy.save()
    built = look(copy)
    copy.reset_for_tests()
    for _ in range(2):
        shell(copy, f"sleep 0.01; {misdeed}")
        if in_next_run:
            copy = updated_copy(plan_in(tmp_path))
            copy.save()
        else:
            copy.reset_for_tests()
        assert (look(copy), copy.edits.names if in_next_run else set()) == (built, set())


def test_a_discarded_build_leaves_what_a_first_copy_has(tmp_path):
    copy = updated_copy(plan_in(write(tmp_path, FILES)))
    fresh = look(copy)
    shell(copy, f"{BUILD}; rm -r d; ln -s {tmp_path}/d d; rm go.sh; mkdir go.sh; touch go.sh/x")
    copy.save()
    copy = updated_copy(plan_in(tmp_path))
    copy.discard_build()
    assert look(copy) == fresh


def test_nothing_is_done_through_a_link_that_the_build_has_put_in_a_folders_place(tmp_path):
    outside = write(tmp_path / "outside", {"e/b.txt": "mine"})
    project = write(tmp_path / "project", FILES)
    copy = updated_copy(plan_in(project))
    shell(copy, f"rm -r d; ln -s {outside} d")
    copy.save()
    copy = updated_copy(plan_in(write(project, {"d/e/b.txt": "edited"})))
    assert (copy.folders.project / "d/e/b.txt").read_text() == "edited"
    assert (outside / "e/b.txt").read_text() == "mine"


def test_edits_go_by_content_where_times_do_not_matter(tmp_path):
    updated_copy(plan_in(write(tmp_path, FILES)), keeps_times=False).save()
    before = (tmp_path / "a.c").stat()
    write(tmp_path, {"a.c": "int b;", "go.sh": "", "new.h": ""})
    os.utime(tmp_path / "a.c", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "d/e/b.txt").unlink()
    edits = updated_copy(plan_in(tmp_path), keeps_times=False).edits
    assert (edits.changed, edits.added, edits.removed) == ({"a.c"}, {"new.h"}, {"d/e/b.txt"})


def test_an_edit_during_the_tests_is_an_edit_in_the_next_run_even_if_it_is_undone(tmp_path):
    copy = updated_copy(plan_in(write(tmp_path, FILES)), keeps_times=False)
    copy.save()
    version = copy.mirror.compute_version()
    shell(copy, "rm a.c")
    write(tmp_path, {"a.c": "int other;"})
    copy.restore()
    assert copy.mirror.compute_version() != version
    copy = updated_copy(plan_in(write(tmp_path, FILES)), keeps_times=False)
    assert (copy.folders.project / "a.c").read_text() == "int a;"


@pytest.mark.parametrize("mishap", ["killed", "no backup", "damaged record"])
def test_a_state_that_cannot_be_trusted_is_dropped(tmp_path, mishap):
    copy = updated_copy(plan_in(write(tmp_path, FILES)))
    shell(copy, BUILD)
    copy.save()
    if mishap == "killed":
        updated_copy(plan_in(tmp_path))
    elif mishap == "no backup":
        shell(copy, "rm -r a.o $WORK/backups")
        with pytest.raises(StageError, match="destroyed"):
            copy.restore()
    else:
        shell(copy, "echo { > $WORK/files.json")
    copy = updated_copy(plan_in(tmp_path))
    assert (copy.edits.earlier_version, (copy.folders.project / "a.c").read_text()) == (
        "",
        "int a;",
    )


def test_a_name_that_is_no_utf_8_is_copied_and_remembered(tmp_path):
    name = os.fsdecode(b"caf\xe9.txt")
    updated_copy(plan_in(commit(tmp_path, {name: "x"}))).save()
    copy = updated_copy(plan_in(tmp_path))
    assert ((copy.folders.project / name).read_text(), copy.edits.names) == ("x", set())


def test_a_compiled_file_is_older_than_any_source(tmp_path):
    folder = updated_copy(plan_in(commit(tmp_path, {"t": "\x7fELF", "t.c": ""}))).folders.project
    times = [(folder / name).stat().st_mtime for name in ("t", "t.c")]
    assert times == [1, (tmp_path / "t.c").stat().st_mtime]


@pytest.mark.parametrize("place", ["project", "tree", "work", "copy_area"])
@pytest.mark.parametrize("root", ["..", "."])
def test_git_never_finds_the_users_repository(tmp_path, place, root):
    commit(tmp_path, {"app/a.c": "", "work.txt": "committed"})
    git(tmp_path, "config", "core.worktree", str(tmp_path))
    write(tmp_path, {"work.txt": "edited"})
    folder = getattr(updated_copy(plan_in(tmp_path / "app", f"root: {root}")).folders, place)
    for words in (["reset", "--hard"], ["clean", "-xdff"], ["tag", "made"]):
        subprocess.run(["git", *words], cwd=folder, capture_output=True, check=False)
    assert ((tmp_path / "work.txt").read_text(), git(tmp_path, "tag")) == ("edited", "")


@pytest.mark.parametrize("keeps_times", [False, True])
def test_git_calls_the_copy_clean_when_the_project_is(tmp_path, keeps_times):
    (tmp_path / "link").symlink_to(tmp_path / "a.c")
    commit(tmp_path, FILES | {"t": "\x7fELF", "matrix.yaml": "build: {exclude: d}"})
    copy = updated_copy(plan_in(tmp_path), keeps_times)
    copy.save()
    shell(copy, "git diff-index --quiet HEAD --; rm a.c")
    copy.restore()
    assert git(copy.folders.project, "diff-index", "HEAD", "--") == ""
    copy = updated_copy(plan_in(write(tmp_path, {"a.c": "edited"})), keeps_times)
    assert git(copy.folders.project, "diff-index", "--name-only", "HEAD", "--") == "a.c"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_git_puts_back_no_link_to_the_users_files(tmp_path, is_deleted):
    (tmp_path / "link").symlink_to(tmp_path / "a.c")
    commit(tmp_path, FILES)
    if is_deleted:
        (tmp_path / "link").unlink()
    shell(updated_copy(plan_in(tmp_path)), "git reset -q --hard; echo x > link")
    assert (tmp_path / "a.c").read_text() == "int a;"


@pytest.mark.parametrize("setting", ["url", "pushurl"])
def test_a_push_reaches_none_of_the_users_remotes(tmp_path, setting):
    remote = commit(tmp_path / "remote", FILES)
    project = commit(tmp_path / "project", FILES)
    git(project, "config", f"remote.origin.{setting}", str(remote))
    shell(updated_copy(plan_in(project)), "! git push origin HEAD:refs/heads/pushed")
    assert git(remote, "branch", "--list", "pushed") == ""


class TestSharedData:
    @pytest.fixture
    def copy_for(self, tmp_path, monkeypatch):
        monkeypatch.setattr(shared_data, "MOST_PRIVATE_BYTES", 100)
        write(tmp_path, {"large": "L" * 200, "other": "O" * 300, "small": "s", "a.c": "c" * 500})

        def copy_for(name, **changes):
            plan = plan_in(tmp_path)
            copy = updated_copy(replace(plan, cell=Cell(name, plan.cell.axes), **changes))
            copy.save()
            return copy

        return copy_for

    @staticmethod
    def shared_by(one, other):
        folders = one.folders.project, other.folders.project
        return [name for name in one.files if (folders[0] / name).samefile(folders[1] / name)]

    def test_cells_have_one_copy_that_is_not_the_users(self, copy_for, tmp_path):
        one = copy_for("one")
        two = copy_for("two")
        with one.watching_shared_data():
            shell(two, "cat large; rm other")
            three = copy_for("three")
        assert sorted(self.shared_by(one, three)) == ["large", "other"]
        assert (tmp_path / "large").stat().st_nlink == 1
        assert self.shared_by(one, copy_for("four", shares_data=False)) == []

    @pytest.mark.parametrize(
        "misdeed",
        ["echo x > large", "chmod +x large", "cp -p large x; echo y > large; cp -p x large"],
    )
    def test_every_cell_that_shares_a_file_learns_of_a_write(self, copy_for, tmp_path, misdeed):
        one = copy_for("one")
        two = copy_for("two")
        shell(one, f"sleep 0.01; {misdeed}")
        late = copy_for("late")
        two.restore()
        for copy in (one, two):
            with pytest.raises(SharedDataWritten, match="large"), copy.watching_shared_data():
                pass
        with late.watching_shared_data():
            one = copy_for("one")
            two = copy_for("two")
        assert self.shared_by(one, two) == self.shared_by(one, late) == ["other"]
        for folder in (tmp_path, one.folders.project, two.folders.project, late.folders.project):
            assert (folder / "large").read_text() == "L" * 200

    def test_an_edit_reaches_the_cell_and_the_old_copy_goes(self, copy_for, tmp_path):
        copy_for("one")
        write(tmp_path, {"large": "N" * 200})
        assert (copy_for("one").folders.project / "large").read_text() == "N" * 200
        assert len(list((tmp_path / ".manycell/data/files").iterdir())) == 2
