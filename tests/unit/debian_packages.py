"""Small .deb files for the mirrors that the tests make."""

import hashlib
import io
import tarfile


def build_tar(files):
    """Return a .tar.xz file. In `files`, bytes are a file's content and text is a link's target."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:xz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type = tarfile.SYMTYPE
                member.linkname = content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def build_ar_member(name, data):
    """Return one member of an `ar` archive, padded to an even length."""
    # The columns are the name, the time, the owner, the group, the mode and the size.
    header = f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n"
    padding = b"\n" if len(data) % 2 else b""
    return header.encode() + data + padding


def build_deb(files):
    """Return a .deb file that installs `files`."""
    return (
        b"!<arch>\n"
        + build_ar_member("debian-binary", b"2.0\n")
        + build_ar_member("control.tar.xz", build_tar({}))
        + build_ar_member("data.tar.xz", build_tar(files))
    )


def write_package(mirror, name, files, depends=None):
    """Write a .deb file into a mirror, and return its stanza for the package list."""
    data = build_deb(files)
    (mirror / f"{name}.deb").write_bytes(data)
    stanza = (
        f"Package: {name}\n"
        "Version: 1\n"
        f"Filename: {name}.deb\n"
        f"Size: {len(data)}\n"
        f"SHA256: {hashlib.sha256(data).hexdigest()}\n"
    )
    if depends:
        stanza += f"Depends: {depends}\n"
    return stanza
