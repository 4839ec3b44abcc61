"""Safe unpacking of tar files: nothing in an archive may reach outside its folder.

tarfile's extraction filters would do, but Debian 12's Python lacks them.
"""

import os
import shutil
import stat
import tarfile
from pathlib import Path


def extract_safely(archive: tarfile.TarFile, root: Path) -> None:
    """Unpack an archive into `root`, and raise TarError if a member would lie elsewhere.

    The target of an absolute symbolic link is taken to start at `root`.
    """
    root.mkdir(parents=True, exist_ok=True)
    real_root = root.resolve()
    for member in archive:
        _extract_member(archive, member, real_root)


def _extract_member(archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path) -> None:
    path = _resolve_inside(root, member.name)
    is_existing_folder = path.is_dir() and not path.is_symlink()
    if member.isdir() or is_existing_folder:
        # The folder may be a link. Resolving a name below it checks where that link leads.
        folder = _resolve_inside(root, f"{member.name}/any").parent
        folder.mkdir(parents=True, exist_ok=True)
        return

    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if member.issym():
        target = member.linkname
        if target.startswith("/"):
            target = os.path.relpath(f"{root}{target}", path.parent)
        path.symlink_to(target)
    elif member.islnk():
        os.link(_resolve_inside(root, member.linkname), path, follow_symlinks=False)
    elif member.isfile():
        _extract_file(archive, member, path)


def _extract_file(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    content = archive.extractfile(member)
    assert content is not None
    with path.open("xb") as file:
        shutil.copyfileobj(content, file)
    is_executable = member.mode & stat.S_IXUSR
    path.chmod(0o755 if is_executable else 0o644)
    # Python's byte code is valid only while its source keeps the modification time.
    os.utime(path, (member.mtime, member.mtime))


def _resolve_inside(root: Path, name: str) -> Path:
    """Return where a member belongs, and raise TarError if that is outside `root`.

    Links among the member's parent folders are followed, but the member itself is not.
    """
    path = Path(os.path.normpath(f"{root}/{name}"))
    if path == root:
        return root
    real_path = path.parent.resolve() / path.name
    if not real_path.is_relative_to(root):
        raise tarfile.TarError(f"{name} would lie outside the archive's folder")
    return real_path
